package dev.quorumlog.broker.contract.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a Java properties file, however an editor saved it. */
public final class SettingsFile {
  private static final int MAX_BYTES = 1 << 20;

  /** Other formats have these, but here the words would become part of a path or a password. */
  private static final Pattern END_OF_LINE_COMMENT = Pattern.compile("\\s#[^\"]*$");

  private SettingsFile() {}

  /** Keys come in lower case. Throws {@link InvalidSettingException}. */
  public static Map<String, String> read(Path file, List<String> warnings) {
    var values = new TreeMap<String, String>();
    // Properties reports a repeated key to nobody, so its entries are caught on their way in.
    var parser =
        new Properties() {
          @Override
          public synchronized @Nullable Object put(Object key, Object value) {
            String name = Text.key((String) key);
            String earlier = name.isEmpty() ? null : values.put(name, (String) value);
            if (earlier != null && !earlier.equals(value)) {
              warnings.add(
                  Text.quote(name)
                      + " is set more than once in "
                      + file
                      + "; the last one counts.");
            }
            if (END_OF_LINE_COMMENT.matcher((String) value).find()) {
              warnings.add(
                  Text.quote(name)
                      + " in "
                      + file
                      + " has a # in its value. A comment needs a line of its own.");
            }
            return earlier;
          }
        };
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw unreadable(file, "it is larger than 1 MiB");
      }
      parser.load(new StringReader(decode(bytes).replace("\uFEFF", "")));
    } catch (NoSuchFileException e) {
      throw unreadable(file, "there is no such file");
    } catch (AccessDeniedException e) {
      throw unreadable(file, "permission denied");
    } catch (IOException e) {
      throw unreadable(file, String.valueOf(e.getMessage()));
    } catch (IllegalArgumentException e) {
      throw unreadable(file, "a backslash before a u starts an escape; write a backslash as \\\\");
    }
    return values;
  }

  /** A value without the padding and quotes that a node's settings may have too. */
  public static String unquoted(String value) {
    return Text.value(value);
  }

  /** Warns if every user of the machine can read a file that holds a secret. */
  static void warnIfExposed(Path file, List<String> warnings) {
    try {
      if (Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)) {
        warnings.add(
            file
                + " holds a password or a key, and its mode lets anybody read it. Run: chmod o-r "
                + file);
      }
    } catch (IOException | UnsupportedOperationException unknown) {
      // Whatever reads the file says what is wrong with it.
    }
  }

  private static String decode(byte[] bytes) {
    // The first character is a byte order mark or ASCII, so UTF-16 shows in the first two bytes.
    if (bytes.length >= 2 && (bytes[0] == 0 || bytes[0] == (byte) 0xFE)) {
      return new String(bytes, UTF_16BE);
    }
    if (bytes.length >= 2 && (bytes[1] == 0 || bytes[0] == (byte) 0xFF)) {
      return new String(bytes, UTF_16LE);
    }
    // Latin-1 is what the properties format means when a file is not UTF-8.
    return new String(bytes, Utf8.isWellFormed(bytes) ? UTF_8 : ISO_8859_1);
  }

  private static InvalidSettingException unreadable(Path file, String reason) {
    return new InvalidSettingException(
        "Cannot read the settings file " + file + ": " + reason + ".");
  }
}
