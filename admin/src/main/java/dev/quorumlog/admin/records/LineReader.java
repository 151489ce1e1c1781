package dev.quorumlog.admin.records;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits bytes into lines at LF or CRLF without decoding them, and drops a leading UTF-8 BOM. */
final class LineReader {
  private static final ByteString UTF_8_BOM = ByteString.copyFromUtf8("\uFEFF");

  /** A byte order mark and then Latin letters or a line's end, or else ASCII padded with zeros. */
  private static final Pattern UTF_16_START =
      Pattern.compile(
          "\\xFF\\xFE(([^\\x00]\\x00){2}|(?:..)*?\\n\\x00)"
              + "|\\xFE\\xFF((\\x00[^\\x00]){2}|(?:..)*?\\x00\\n)"
              + "|\\x00?([\\s\\p{Print}]\\x00){4}",
          Pattern.DOTALL);

  /** One line. Its bytes are absent if it was over the limit. */
  record Line(long number, Optional<ByteString> bytes) {}

  private final InputStream in;
  private final int maxLineBytes;
  private final byte[] buffer = new byte[1 << 16];
  private int position;
  private int limit;
  private long number;
  private boolean ended;

  LineReader(InputStream in, int maxLineBytes) {
    this.in = in;
    this.maxLineBytes = maxLineBytes;
  }

  /** The next line as soon as it is whole, or null at the end of the input. */
  @Nullable Line next() throws IOException {
    ByteString line = ByteString.EMPTY;
    long sizeBytes = 0;
    boolean terminated = false;
    while (!terminated && fill()) {
      int start = position;
      while (position < limit && buffer[position] != '\n') {
        position++;
      }
      if (number == 0 && sizeBytes == 0) {
        refuseUtf16();
      }
      sizeBytes += position - start;
      if (sizeBytes <= maxLineBytes) {
        line = line.concat(ByteString.copyFrom(buffer, start, position - start));
      }
      if (position < limit) {
        position++;
        terminated = true;
      }
    }
    if (number == 0 && line.startsWith(UTF_8_BOM)) {
      line = line.substring(UTF_8_BOM.size());
    }
    if (sizeBytes > maxLineBytes) {
      return new Line(++number, Optional.empty());
    }
    if (!terminated && line.isEmpty()) {
      return null;
    }
    if (!terminated && number == 0 && line.isValidUtf8() && line.toStringUtf8().contains("\r")) {
      throw new CommandFailedException(
          "The input's lines end in CR alone, so nothing was sent. Convert it first: tr '\\r' '\\n'");
    }
    if (terminated && !line.isEmpty() && line.byteAt(line.size() - 1) == '\r') {
      line = line.substring(0, line.size() - 1);
    }
    return new Line(++number, Optional.of(line));
  }

  private boolean fill() throws IOException {
    if (position == limit && !ended) {
      int count = in.read(buffer);
      ended = count < 0;
      position = 0;
      limit = Math.max(count, 0);
    }
    return position < limit;
  }

  /** Splitting UTF-16 at LF bytes would store records that are text in no encoding. */
  private void refuseUtf16() {
    if (UTF_16_START.matcher(new String(buffer, 0, limit, ISO_8859_1)).lookingAt()) {
      throw new CommandFailedException(
          "The input is UTF-16, so nothing was sent. Convert it first: iconv -f %s -t UTF-8",
          buffer[0] < 0 ? "UTF-16" : buffer[0] == 0 ? "UTF-16BE" : "UTF-16LE");
    }
  }
}
