package dev.quorumlog.broker.contract.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.base.Utf8;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reads a Java properties file, however an editor saved it. */
public final class SettingsFile {
  private static final int MAX_BYTES = 1 << 20;

  /** Other formats have these, but here the words would become part of a path or a password. */
  private static final Pattern END_OF_LINE_COMMENT = Pattern.compile("\\s#[^\"]*$");

  private static final Pattern COMMENT = Pattern.compile("[ \\t\\f]*[#!]");

  /** A value, and the line on which it starts. */
  record Line(int number, String key, String value) {}

  private SettingsFile() {}

  /** Keys come in lower case. Throws {@link InvalidSettingException}. */
  public static Map<String, String> read(Path file, List<String> warnings) {
    return Maps.transformValues(lines(file, warnings::add), Line::value);
  }

  static Map<String, Line> lines(Path file, Consumer<String> warn) {
    var lines = new TreeMap<String, Line>();
    for (Line line : parse(file)) {
      String name = Text.key(line.key());
      String where = file + ":" + line.number() + ": " + Text.quote(name);
      Line earlier = name.isEmpty() ? null : lines.put(name, line);
      if (earlier != null && !earlier.value().equals(line.value())) {
        warn.accept(where + " is set more than once; the last one counts.");
      }
      if (END_OF_LINE_COMMENT.matcher(line.value()).find()) {
        warn.accept(where + " has a # in its value. A comment needs a line of its own.");
      }
    }
    return lines;
  }

  /** The value of one key, whose letter case counts. */
  static String property(Path file, String key) {
    return Lists.reverse(parse(file)).stream()
        .filter(line -> line.key().equals(key))
        .findFirst()
        .orElseThrow(() -> unreadable(file, "it has no such key"))
        .value();
  }

  static String text(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw unreadable(file, "it is larger than 1 MiB");
      }
      return decode(bytes).replace("\uFEFF", "");
    } catch (NoSuchFileException e) {
      throw unreadable(file, "there is no such file");
    } catch (AccessDeniedException e) {
      throw unreadable(file, "permission denied");
    } catch (IOException e) {
      throw unreadable(file, String.valueOf(e.getMessage()));
    }
  }

  /** Properties tells neither lines nor repeated keys, so it is given one entry at a time. */
  private static List<Line> parse(Path file) {
    List<String> text = text(file).lines().toList();
    List<Line> lines = new ArrayList<>();
    int next = 0;
    while (next < text.size()) {
      int first = next++;
      boolean comment = COMMENT.matcher(text.get(first)).lookingAt();
      while (!comment && next < text.size() && isContinued(text.get(next - 1))) {
        next++;
      }
      var entry = new Properties();
      try {
        entry.load(new StringReader(String.join("\n", text.subList(first, next))));
      } catch (IOException | IllegalArgumentException e) {
        throw unreadable(
            file,
            "in line %s, a backslash before a u starts an escape; write a backslash as \\\\"
                .formatted(first + 1));
      }
      for (String key : entry.stringPropertyNames()) {
        lines.add(new Line(first + 1, key, entry.getProperty(key, "")));
      }
    }
    return lines;
  }

  private static boolean isContinued(String line) {
    return (line.length() - CharMatcher.is('\\').trimTrailingFrom(line).length()) % 2 == 1;
  }

  /** A value without the padding and quotes that a node's settings may have too. */
  public static String unquoted(String value) {
    return Text.value(value);
  }

  /** A warning, if every user of the machine can read a file that holds a secret. */
  static Optional<String> exposure(Path file) {
    try {
      return Files.getPosixFilePermissions(file).contains(PosixFilePermission.OTHERS_READ)
          ? Optional.of(
              file
                  + " holds a password or a key, and its mode lets anybody read it. Run: chmod o-r "
                  + file)
          : Optional.empty();
    } catch (IOException | UnsupportedOperationException unknown) {
      // Whatever reads the file says what is wrong with it.
      return Optional.empty();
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
