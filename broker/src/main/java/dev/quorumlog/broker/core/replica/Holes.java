package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.DamagedRange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Puts damage into the terms of the public API. A hole is a committed batch with no good copy. */
public final class Holes {
  private Holes() {}

  /** The holes among these entries, with neighbours joined. */
  public static List<DamagedRange> of(ClusterMetadata metadata, List<Damage> entries) {
    List<DamagedRange> ranges = new ArrayList<>();
    for (Damage damage : entries) {
      Topic topic = metadata.topic(damage.group().topic());
      if (topic != null && damage.isHole()) {
        ranges.add(
            DamagedRange.newBuilder()
                .setTopic(topic.name())
                .setPartition(damage.group().partition())
                .setFirstOffset(damage.firstOffset())
                .setLastOffset(damage.endOffset() - 1)
                .setState(
                    damage.state() == Damage.State.LOST
                        ? DamagedRange.State.LOST
                        : DamagedRange.State.WAITING)
                .addAllAwaitedBrokers(damage.awaited())
                .build());
      }
    }
    return joined(ranges);
  }

  /** In order, with ranges that touch or overlap and are otherwise alike made one. */
  public static List<DamagedRange> joined(List<DamagedRange> ranges) {
    List<DamagedRange> sorted = new ArrayList<>(ranges);
    sorted.sort(
        Comparator.comparing(DamagedRange::getTopic)
            .thenComparingInt(DamagedRange::getPartition)
            .thenComparingLong(DamagedRange::getFirstOffset));
    List<DamagedRange> joined = new ArrayList<>();
    for (DamagedRange next : sorted) {
      DamagedRange last = joined.isEmpty() ? null : joined.get(joined.size() - 1);
      if (last != null
          && next.getFirstOffset() <= last.getLastOffset() + 1
          && withoutOffsets(last).equals(withoutOffsets(next))) {
        long end = Math.max(last.getLastOffset(), next.getLastOffset());
        joined.set(joined.size() - 1, last.toBuilder().setLastOffset(end).build());
      } else {
        joined.add(next);
      }
    }
    return joined;
  }

  private static DamagedRange withoutOffsets(DamagedRange range) {
    return range.toBuilder().clearFirstOffset().clearLastOffset().build();
  }
}
