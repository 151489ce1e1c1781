package dev.quorumlog.admin.backup;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of one partition's batches, which lie end to end in a file. The file never changes, so
 * later backups can share it.
 *
 * @param number names the file; it rises within a partition
 * @param records those that could be read when it was written
 * @param times null in format 1
 */
record Part(
    int number,
    long endOffset,
    long records,
    long sizeBytes,
    String sha256,
    @Nullable Times times) {
  /** A file with an {@link AppendTime} for each batch. */
  record Times(long sizeBytes, String sha256) {}

  /** Where one partition's files are. */
  record Place(Path directory, int topic, int partition) {
    Path batches(int number) {
      return file(number, ".batches");
    }

    Path times(int number) {
      return file(number, ".times");
    }

    private Path file(int number, String ending) {
      return directory.resolve(
          topic + "-" + partition + (number == 0 ? "" : "." + number) + ending);
    }
  }

  interface Visitor {
    /** The time is absent in format 1. */
    void visit(ByteString batch, @Nullable AppendTime time);
  }

  void forEach(Place place, Visitor visitor) throws IOException {
    try (var in = new BufferedInputStream(Files.newInputStream(place.batches(number)), 1 << 16);
        DataInputStream timesIn = times == null ? null : AppendTime.open(place.times(number))) {
      for (byte[] head = in.readNBytes(BatchHeader.SIZE);
          head.length > 0;
          head = in.readNBytes(BatchHeader.SIZE)) {
        ByteString header = ByteString.copyFrom(head);
        byte[] rest = in.readNBytes(BatchHeader.of(header).sizeBytes() - BatchHeader.SIZE);
        visitor.visit(
            header.concat(UnsafeByteOperations.unsafeWrap(rest)),
            timesIn == null ? null : AppendTime.readFrom(timesIn));
      }
    }
  }

  /** Reads its files, and says what is wrong with the first that is not as it was written. */
  @Nullable String fault(Place place, Object holds) throws IOException {
    String fault = fault(place.batches(number), holds, sizeBytes, sha256);
    return fault != null || times == null
        ? fault
        : fault(place.times(number), holds, times.sizeBytes(), times.sha256());
  }

  static @Nullable String fault(Path file, Object holds, long sizeBytes, String sha256)
      throws IOException {
    String which = "%s, which holds %s,".formatted(file.getFileName(), holds);
    if (!Files.isRegularFile(file)) {
      return which + " is missing";
    }
    if (Files.size(file) != sizeBytes) {
      return "%s has %s bytes instead of %s".formatted(which, Files.size(file), sizeBytes);
    }
    return MoreFiles.asByteSource(file).hash(Hashing.sha256()).toString().equals(sha256)
        ? null
        : which + " is damaged";
  }

  /** How many records of a batch a consumer can be given from that offset on. */
  static int readable(ByteString batch, long startOffset) {
    BatchHeader header = BatchHeader.of(batch);
    if (header.isMarker() || header.lastOffset() < startOffset) {
      return 0;
    }
    return header.baseOffset() >= startOffset
        ? header.recordCount()
        : (int) Batches.records(batch).stream().filter(r -> r.offset() >= startOffset).count();
  }
}
