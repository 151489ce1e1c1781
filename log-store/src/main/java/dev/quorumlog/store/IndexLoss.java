package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * What a store could not save when both copies of a part of its index were damaged. It takes a new
 * incarnation, and leaves this in the row {@link #ROW} of slot 0, which its user removes once it
 * has dealt with the slots.
 */
public record IndexLoss(List<IndexLoss.Part> parts) {
  public static final String ROW = "~index-loss";

  /** Stands for an index where a slot's rows, and so all of it, may be incomplete. */
  public static final long EVERYTHING = 0;

  private static final int PART_BYTES = 3 * Long.BYTES;

  /** Slots in which entries from {@code firstIndex} on may be missing, or stale. */
  public record Part(long firstSlot, long lastSlot, long firstIndex) {}

  /** Reads the row. An empty one stands for no loss. */
  public static IndexLoss decode(ByteString row) {
    List<Part> parts = new ArrayList<>();
    for (ByteBuffer in = row.asReadOnlyByteBuffer(); in.hasRemaining(); ) {
      parts.add(new Part(in.getLong(), in.getLong(), in.getLong()));
    }
    return new IndexLoss(parts);
  }

  public ByteString encode() {
    ByteBuffer out = ByteBuffer.allocate(PART_BYTES * parts.size());
    parts.forEach(
        part -> out.putLong(part.firstSlot()).putLong(part.lastSlot()).putLong(part.firstIndex()));
    return ByteString.copyFrom(out.array());
  }

  /** From where a slot cannot be trusted; empty if it is whole. */
  public OptionalLong firstLostIndex(long slot) {
    return parts.stream()
        .filter(part -> part.firstSlot() <= slot && slot <= part.lastSlot())
        .mapToLong(Part::firstIndex)
        .min();
  }
}
