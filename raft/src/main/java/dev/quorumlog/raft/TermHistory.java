package dev.quorumlog.raft;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Where each term begins in a log, oldest first. It outlives the entries that it describes. */
public record TermHistory(ImmutableList<Start> starts) {
  public static final TermHistory EMPTY = new TermHistory(ImmutableList.of());

  /** How many terms before the log's base are remembered. */
  private static final int MAX_OLD_TERMS = 64;

  private static final int START_BYTES = 3 * Long.BYTES;

  /** The first entry of a term, and the offset at which the term's records begin. */
  public record Start(long term, long index, long offset) {}

  /** The start of the term that holds an index, if it is remembered. */
  public @Nullable Start startOf(long index) {
    for (int i = starts.size() - 1; i >= 0; i--) {
      if (starts.get(i).index() <= index) {
        return starts.get(i);
      }
    }
    return null;
  }

  /** The term at an index that is not past the log's end; 0 if it is not remembered. */
  public long termAt(long index) {
    Start start = startOf(index);
    return start == null ? 0 : start.term();
  }

  /** The start of the first term above the given one. */
  public @Nullable Start firstAfter(long term) {
    return starts.stream().filter(start -> start.term() > term).findFirst().orElse(null);
  }

  /** The highest index up to {@code limit} whose term is at most {@code term}. */
  public long lastIndexUpTo(long term, long limit) {
    Start after = firstAfter(term);
    return after == null ? limit : Math.min(limit, after.index() - 1);
  }

  /** The last index at which two logs are known to hold the same entry. */
  public long commonIndex(long lastIndex, TermHistory other, long otherLastIndex) {
    for (Start start : starts.reverse()) {
      if (other.starts.contains(start)) {
        return Math.min(
            lastIndexUpTo(start.term(), lastIndex),
            other.lastIndexUpTo(start.term(), otherLastIndex));
      }
    }
    return 0;
  }

  TermHistory plus(Start start) {
    return new TermHistory(ImmutableList.<Start>builder().addAll(starts).add(start).build());
  }

  /** The history of the log cut after an index. */
  public TermHistory through(long index) {
    return new TermHistory(
        starts.stream()
            .filter(start -> start.index() <= index)
            .collect(ImmutableList.toImmutableList()));
  }

  /** Forgets the oldest of the terms that ended before an index. */
  TermHistory trimmedBefore(long index) {
    int old = through(index).starts.size();
    return old <= MAX_OLD_TERMS
        ? this
        : new TermHistory(ImmutableList.copyOf(starts.subList(old - MAX_OLD_TERMS, starts.size())));
  }

  /** The form that is stored and sent. */
  public ByteString encode() {
    ByteBuffer out = ByteBuffer.allocate(starts.size() * START_BYTES);
    for (Start start : starts) {
      out.putLong(start.term()).putLong(start.index()).putLong(start.offset());
    }
    return ByteString.copyFrom(out.array());
  }

  /** The reverse of {@link #encode}. */
  public static TermHistory decode(ByteString bytes) {
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    ImmutableList.Builder<Start> starts = ImmutableList.builder();
    while (in.hasRemaining()) {
      starts.add(new Start(in.getLong(), in.getLong(), in.getLong()));
    }
    return new TermHistory(starts.build());
  }
}
