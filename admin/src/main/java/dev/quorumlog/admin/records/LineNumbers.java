package dev.quorumlog.admin.records;

import java.util.BitSet;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** A set of line numbers that takes a bit a line, however they are scattered. */
public final class LineNumbers {
  private static final int BLOCK_LINES = 1 << 16;

  private final Map<Long, BitSet> blocks = new TreeMap<>();
  private long count;

  /** The line must be new to the set. */
  public void add(long line) {
    blocks.computeIfAbsent(line / BLOCK_LINES, key -> new BitSet()).set((int) (line % BLOCK_LINES));
    count++;
  }

  long count() {
    return count;
  }

  /** Such as "2,5-9". */
  @Override
  public String toString() {
    var ranges = new StringJoiner(",");
    long first = -1;
    long end = -1;
    for (Map.Entry<Long, BitSet> block : blocks.entrySet()) {
      long base = block.getKey() * BLOCK_LINES;
      BitSet bits = block.getValue();
      int at = bits.nextSetBit(0);
      while (at >= 0) {
        if (base + at != end) {
          addRange(ranges, first, end);
          first = base + at;
        }
        int after = bits.nextClearBit(at);
        end = base + after;
        at = bits.nextSetBit(after);
      }
    }
    addRange(ranges, first, end);
    return ranges.toString();
  }

  private static void addRange(StringJoiner ranges, long first, long end) {
    if (first < end) {
      ranges.add(first == end - 1 ? Long.toString(first) : first + "-" + (end - 1));
    }
  }
}
