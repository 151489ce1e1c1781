package dev.quorumlog.store;

import static dev.quorumlog.store.LogBlocks.WAL_HEADER_BYTES;
import static dev.quorumlog.store.Stamp.NO_WRITE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a WAL file holds: an unbroken run of whole writes, then a tail of anything.
 *
 * @param firstWrite the first of the run, or {@link Stamp#NO_WRITE} if it is empty
 * @param lastWrite the last of the run, or {@link Stamp#NO_WRITE}
 * @param intactBytes where the run ends
 * @param highestBegun the highest write whose stamp is anywhere in the file
 */
record WalFile(
    Path path, long number, long firstWrite, long lastWrite, long intactBytes, long highestBegun) {
  private static final Pattern NAME = Pattern.compile("(\\d{1,18})\\.log");

  /** Reads every WAL of a database, and returns them oldest first. */
  static List<WalFile> readAll(Path database, Stamp stamp) throws IOException {
    List<WalFile> wals = new ArrayList<>();
    try (Stream<Path> files = Files.list(database)) {
      for (Path file : files.toList()) {
        Matcher name = NAME.matcher(String.valueOf(file.getFileName()));
        if (name.matches()) {
          wals.add(new Scan(Long.parseLong(name.group(1)), stamp).read(file));
        }
      }
    }
    wals.sort(Comparator.comparingLong(WalFile::number));
    return wals;
  }

  /** Cuts off whatever follows the last whole write. */
  void trim() throws IOException {
    if (Files.size(path) > intactBytes) {
      try (FileChannel channel = FileChannel.open(path, WRITE)) {
        channel.truncate(intactBytes).force(true);
      }
    }
  }

  private static final class Scan {
    // The types of fragment in a WAL that may be used again.
    private static final int WHOLE = 5;
    private static final int FIRST = 6;
    private static final int MIDDLE = 7;
    private static final int LAST = 8;

    /** After a write batch's sequence number and count, and the tag and length of its log data. */
    private static final int STAMP_AT = Long.BYTES + Integer.BYTES + 2;

    private final long number;
    private final Stamp stamp;

    /** The start of the write that is being read, which may lie in two blocks. */
    private final ByteBuffer opening = ByteBuffer.allocate(STAMP_AT + Stamp.BYTES);

    private boolean isInWrite;
    private long firstWrite = NO_WRITE;
    private long lastWrite = NO_WRITE;
    private long intactBytes;

    Scan(long number, Stamp stamp) {
      this.number = number;
      this.stamp = stamp;
    }

    WalFile read(Path file) throws IOException {
      long highestInTail = NO_WRITE;
      boolean isBroken = false;
      try (LogBlocks blocks = new LogBlocks(file, WAL_HEADER_BYTES)) {
        while (blocks.next()) {
          int at = 0;
          while (!isBroken && blocks.hasHeader(at)) {
            if (accept(blocks, at)) {
              at = blocks.end(at);
            } else {
              isBroken = true;
            }
          }
          if (isBroken) {
            highestInTail = Math.max(highestInTail, highestStamp(blocks.block(), at));
          }
        }
      }
      return new WalFile(
          file, number, firstWrite, lastWrite, intactBytes, Math.max(lastWrite, highestInTail));
    }

    private boolean accept(LogBlocks blocks, int at) {
      int type = blocks.type(at);
      boolean isInOrder =
          isInWrite ? type == MIDDLE || type == LAST : type == WHOLE || type == FIRST;
      if (!isInOrder || blocks.walNumber(at) != (int) number || !blocks.isIntact(at)) {
        return false;
      }
      if (!isInWrite) {
        opening.clear();
      }
      int data = at + WAL_HEADER_BYTES;
      opening.put(
          blocks.block().array(), data, Math.min(opening.remaining(), blocks.end(at) - data));
      isInWrite = type == FIRST || type == MIDDLE;
      return isInWrite || endWrite(blocks.filePosition(blocks.end(at)));
    }

    private boolean endWrite(long end) {
      long write = stamp.decode(opening.flip(), STAMP_AT);
      if (write == NO_WRITE || (lastWrite != NO_WRITE && write != lastWrite + 1)) {
        return false;
      }
      if (firstWrite == NO_WRITE) {
        firstWrite = write;
      }
      lastWrite = write;
      intactBytes = end;
      return true;
    }

    private long highestStamp(ByteBuffer block, int from) {
      byte[] bytes = block.array();
      byte lead = stamp.encode(NO_WRITE)[0];
      int limit = block.limit();
      long highest = NO_WRITE;
      for (int at = from; at < limit; at++) {
        if (bytes[at] == lead) {
          highest = Math.max(highest, stamp.decode(block, at));
        }
      }
      return highest;
    }
  }
}
