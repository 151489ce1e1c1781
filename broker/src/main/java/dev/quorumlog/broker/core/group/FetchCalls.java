package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.group.CoordinatorContext.Topic;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a group's offsets. Old metadata would give the offsets of a deleted topic to its namesake,
 * or miss a cut, so a fetch catches up on metadata as well as on the table.
 */
final class FetchCalls {
  private static final long NO_OFFSET = -1;

  private final CoordinatorContext context;
  private final GroupRows rows;
  private final Ledger ledger;
  private final MetadataCatchUp catchUp;
  private final Rewinds rewinds;

  FetchCalls(
      CoordinatorContext context,
      GroupRows rows,
      Ledger ledger,
      MetadataCatchUp catchUp,
      Rewinds rewinds) {
    this.context = context;
    this.rows = rows;
    this.ledger = ledger;
    this.catchUp = catchUp;
    this.rewinds = rewinds;
  }

  void fetch(FetchOffsetsRequest fetch, Reply<FetchOffsetsResponse> reply) {
    Limits.checkGroupId(fetch.getGroup());
    Limits.checkCount(
        "partitions in the call", fetch.getPartitionsCount(), Limits.PARTITIONS_IN_CALL);
    if (catchUp.isFull()) {
      throw new RefusedException(Ledger.BUSY);
    }
    catchUp.then(current -> ledger.confirm(reply.after(index -> answer(fetch, current, reply))));
  }

  private void answer(
      FetchOffsetsRequest fetch, boolean current, Reply<FetchOffsetsResponse> reply) {
    String group = fetch.getGroup();
    boolean everything = fetch.getPartitionsCount() == 0;
    List<CommittedOffset> offsets =
        everything
            ? all(group)
            : fetch.getPartitionsList().stream().map(each -> one(group, each)).toList();
    boolean reportsAbsence =
        everything || offsets.stream().anyMatch(offset -> offset.getOffset() == NO_OFFSET);
    if (!current && reportsAbsence && hasUnknownTopic(group)) {
      reply.refuse(MetadataCatchUp.LAGGING);
    } else {
      reply.done(FetchOffsetsResponse.newBuilder().addAllOffsets(offsets).build());
    }
  }

  private boolean hasUnknownTopic(String group) {
    return rows.offsetsOf(group).keySet().stream()
        .anyMatch(slot -> context.topic(slot.topicId()) == null);
  }

  private List<CommittedOffset> all(String group) {
    List<CommittedOffset> offsets = new ArrayList<>();
    for (Slot slot : rows.offsetsOf(group).keySet()) {
      Topic topic = context.topic(slot.topicId());
      if (topic != null) {
        offsets.add(committed(topic.name(), slot.partition(), slot));
      }
    }
    offsets.sort(
        Comparator.comparing(CommittedOffset::getTopic)
            .thenComparingInt(CommittedOffset::getPartition));
    return offsets;
  }

  private CommittedOffset one(String group, TopicPartition asked) {
    Topic topic = context.topic(asked.getTopic());
    Slot slot = topic == null ? null : new Slot(group, topic.id(), asked.getPartition());
    return committed(asked.getTopic(), asked.getPartition(), slot);
  }

  private CommittedOffset committed(String topic, int partition, @Nullable Slot slot) {
    CommittedOffset.Builder committed =
        CommittedOffset.newBuilder().setTopic(topic).setPartition(partition).setOffset(NO_OFFSET);
    StoredOffset stored = slot == null ? null : rows.offset(slot);
    if (slot != null && stored != null) {
      StoredOffset offset = rewinds.current(slot, stored);
      committed.setOffset(offset.getOffset()).setMetadata(offset.getMetadata());
      if (offset.hasLeaderEpoch()) {
        committed.setLeaderEpoch(offset.getLeaderEpoch());
      }
    }
    return committed.build();
  }
}
