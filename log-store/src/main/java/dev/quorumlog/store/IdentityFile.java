package dev.quorumlog.store;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text file that says whose a data directory is. In every format, its first line gives the
 * format and its last line the checksum of those before.
 *
 * @param created false until the database exists, so that a crash during the first start is not
 *     taken for a lost database
 */
record IdentityFile(Identity identity, boolean created) {
  /** Covers everything in the data directory. */
  static final int FORMAT = 2;

  private static final int MAX_BYTES = 64 << 10;
  private static final Pattern CHECKSUMMED =
      Pattern.compile("(.*)crc32c=([0-9a-f]{8})\n", Pattern.DOTALL);
  private static final Pattern FIRST_LINE = Pattern.compile("format=(\\d{1,9})\n");
  private static final Pattern FIELDS =
      Pattern.compile(
          "format=2\ncluster\\.id=([^\n]*)\nbroker\\.id=(-?\\d+)\nincarnation=(\\d+)\n"
              + "created=(true|false)\n");

  IdentityFile {
    checkArgument(identity.clusterId().indexOf('\n') < 0, "A cluster id must be one line");
  }

  /**
   * Reads and checks the file.
   *
   * @throws StoreRefusedException if it is of another format
   * @throws StoreDamagedException if it is not as it was written
   */
  static IdentityFile read(Path file) throws IOException {
    String text;
    try (InputStream in = Files.newInputStream(file)) {
      text = new String(in.readNBytes(MAX_BYTES), UTF_8);
    }
    // Before the checksum: when in doubt, a refusal changes nothing, and healing would.
    Matcher format = FIRST_LINE.matcher(text);
    if (format.lookingAt() && Integer.parseInt(format.group(1)) != FORMAT) {
      throw new StoreRefusedException(
          ("The data directory %s has format %s, but this release reads only format %d."
                  + " Run the release that wrote it.")
              .formatted(file.getParent(), format.group(1), FORMAT));
    }
    Matcher whole = CHECKSUMMED.matcher(text);
    if (whole.matches() && checksum(whole.group(1)).equals(whole.group(2))) {
      Matcher fields = FIELDS.matcher(whole.group(1));
      if (fields.matches()) {
        return new IdentityFile(
            new Identity(
                fields.group(1),
                Integer.parseInt(fields.group(2)),
                Long.parseLong(fields.group(3))),
            Boolean.parseBoolean(fields.group(4)));
      }
    }
    throw new StoreDamagedException("The file " + file + " fails its checksum.", null);
  }

  void write(Path file) throws IOException {
    String body =
        String.join(
            "\n",
            "format=" + FORMAT,
            "cluster.id=" + identity.clusterId(),
            "broker.id=" + identity.brokerId(),
            "incarnation=" + identity.incarnation(),
            "created=" + created,
            "");
    DurableFiles.replace(file, (body + "crc32c=" + checksum(body) + "\n").getBytes(UTF_8));
  }

  private static String checksum(String body) {
    return "%08x".formatted(Hashing.crc32c().hashString(body, UTF_8).asInt());
  }
}
