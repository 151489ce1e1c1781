package dev.quorumlog.store;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Entries whose every byte follows from their index, term and size. */
final class Samples {
  /** Segments of 256 KiB, so that little data makes many files. */
  static final StoreOptions SMALL = new StoreOptions(StoreOptions.MIN_MEMORY_BYTES);

  private Samples() {}

  static Entry entry(long index, long term, int sizeBytes) {
    byte[] payload = new byte[sizeBytes];
    new SplittableRandom(index * 1_000_003 + term).nextBytes(payload);
    Position position = new Position(10 * index, 100 * index, index / 3, 1000 + index);
    Entry.Kind kind = Entry.Kind.values()[(int) (index % Entry.Kind.values().length)];
    return new Entry(index, term, kind, position, UnsafeByteOperations.unsafeWrap(payload));
  }

  static List<Entry> entries(long firstIndex, long lastIndex, int sizeBytes) {
    return LongStream.rangeClosed(firstIndex, lastIndex)
        .mapToObj(index -> entry(index, 1, sizeBytes))
        .toList();
  }

  static List<Change> puts(long slot, long firstIndex, long lastIndex, int sizeBytes) {
    return entries(firstIndex, lastIndex, sizeBytes).stream()
        .<Change>map(entry -> new Change.PutEntry(slot, entry))
        .toList();
  }

  static Change row(long slot, String key, String value) {
    return new Change.PutRow(slot, key, ByteString.copyFromUtf8(value));
  }

  static List<Entry> all(StoreReader store, long slot) {
    Entries read = store.entries(slot, 0, Long.MAX_VALUE, Integer.MAX_VALUE);
    assertThat(read.damaged()).isNull();
    return read.intact();
  }
}
