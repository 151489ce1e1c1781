package dev.quorumlog.store.directory;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreRefusedException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text file that says whose a data directory is. In every format, its first line gives the
 * format and its last line the checksum of those before.
 *
 * @param format covers everything in the data directory
 * @param created false until the database exists, so that a crash during the first start is not
 *     taken for a lost database
 */
public record IdentityFile(int format, Identity identity, boolean created) {
  /** What a new directory has, until its cluster is known to have no older release. */
  public static final int FIRST_FORMAT = 2;

  public static final int LATEST_FORMAT = 3;

  private static final int MAX_BYTES = 64 << 10;
  private static final Pattern CHECKSUMMED =
      Pattern.compile("(.*)crc32c=([0-9a-f]{8})\n", Pattern.DOTALL);
  private static final Pattern FIRST_LINE = Pattern.compile("format=(\\d{1,9})\n");
  private static final Pattern FIELDS =
      Pattern.compile(
          "format=(\\d+)\ncluster\\.id=([^\n]*)\nbroker\\.id=(-?\\d+)\nincarnation=(\\d+)\n"
              + "created=(true|false)\n");

  public IdentityFile {
    checkArgument(identity.clusterId().indexOf('\n') < 0, "A cluster id must be one line");
  }

  /**
   * Reads and checks the file.
   *
   * @throws StoreRefusedException if it is of another format
   * @throws StoreDamagedException if it is not as it was written
   */
  public static IdentityFile read(Path file) throws IOException {
    String text = new String(DurableFiles.readStart(file, MAX_BYTES), UTF_8);
    Matcher whole = CHECKSUMMED.matcher(text);
    boolean hasChecksum = whole.matches();
    boolean isIntact = hasChecksum && checksum(whole.group(1)).equals(whole.group(2));
    // With no checksum to ask, a refusal changes nothing, and healing would.
    Matcher format = FIRST_LINE.matcher(text);
    if ((isIntact || !hasChecksum)
        && format.lookingAt()
        && !isKnown(Integer.parseInt(format.group(1)))) {
      throw new StoreRefusedException(
          ("The data directory %s has format %s, but this release reads only formats %d and %d."
                  + " Run the release that wrote it.")
              .formatted(file.getParent(), format.group(1), FIRST_FORMAT, LATEST_FORMAT));
    }
    if (isIntact) {
      Matcher fields = FIELDS.matcher(whole.group(1));
      if (fields.matches()) {
        return new IdentityFile(
            Integer.parseInt(fields.group(1)),
            new Identity(
                fields.group(2),
                Integer.parseInt(fields.group(3)),
                Long.parseLong(fields.group(4))),
            Boolean.parseBoolean(fields.group(5)));
      }
    }
    throw new StoreDamagedException("The file " + file + " fails its checksum.", null);
  }

  public IdentityFile with(Identity changed) {
    return new IdentityFile(format, changed, created);
  }

  private static boolean isKnown(int format) {
    return format >= FIRST_FORMAT && format <= LATEST_FORMAT;
  }

  public byte[] encode() {
    String body =
        String.join(
            "\n",
            "format=" + format,
            "cluster.id=" + identity.clusterId(),
            "broker.id=" + identity.brokerId(),
            "incarnation=" + identity.incarnation(),
            "created=" + created,
            "");
    return (body + "crc32c=" + checksum(body) + "\n").getBytes(UTF_8);
  }

  private static String checksum(String body) {
    return "%08x".formatted(Hashing.crc32c().hashString(body, UTF_8).asInt());
  }
}
