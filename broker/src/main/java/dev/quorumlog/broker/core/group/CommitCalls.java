package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.group.CoordinatorContext.Cut;
import dev.quorumlog.broker.core.group.CoordinatorContext.Topic;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Stores a group's offsets, in the order in which its commits arrive. */
final class CommitCalls {
  /** The longest string that Kafka's protocol carries. */
  private static final int MAX_METADATA_BYTES = Short.MAX_VALUE;

  private static final Refusal FULL =
      Refusals.of(
          ErrorCode.INVALID_COMMIT_OFFSET_SIZE,
          ("This offsets partition holds its limit of %d bytes. Delete unused groups, or set"
                  + " offsets.retention.minutes.")
              .formatted(Limits.OFFSET_BYTES));

  private static final Refusal SUPERSEDED =
      Refusals.of(
          ErrorCode.INVALID_REQUEST,
          "This committer has already committed the partition with a higher sequence.");

  private final CoordinatorContext context;
  private final GroupRows rows;
  private final Ledger ledger;
  private final LiveGroups groups;
  private final HeldChanges held;

  CommitCalls(
      CoordinatorContext context,
      GroupRows rows,
      Ledger ledger,
      LiveGroups groups,
      HeldChanges held) {
    this.context = context;
    this.rows = rows;
    this.ledger = ledger;
    this.groups = groups;
    this.held = held;
  }

  void commit(CommitOffsetsRequest commit, Reply<CommitOffsetsResponse> reply) {
    String group = commit.getGroup();
    Limits.checkGroupId(group);
    Limits.checkCount("offsets in the call", commit.getOffsetsCount(), Limits.PARTITIONS_IN_CALL);
    if (!held.hasAny(group) && knowsAll(commit)) {
      store(commit, reply);
      return;
    }
    held.hold(
        group,
        commit.getSerializedSize(),
        reply,
        current -> {
          if (current || knowsAll(commit)) {
            store(commit, reply);
          } else {
            reply.refuse(MetadataCatchUp.LAGGING);
          }
        });
  }

  private void store(CommitOffsetsRequest commit, Reply<CommitOffsetsResponse> reply) {
    try {
      checkCommitter(commit);
    } catch (RefusedException e) {
      ledger.refuseConfirmed(e.refusal(), reply);
      return;
    }
    CommitOffsetsResponse.Builder answer = CommitOffsetsResponse.newBuilder();
    SortedMap<Slot, StoredOffset> accepted = new TreeMap<>();
    long room = Limits.OFFSET_BYTES - rows.offsetBytes();
    for (CommittedOffset offset : commit.getOffsetsList()) {
      Topic topic = topicOf(offset);
      Refusal refusal = topic == null ? unknown(offset) : check(offset);
      if (topic != null && refusal.getCode() == ErrorCode.NONE) {
        Slot slot = new Slot(commit.getGroup(), topic.id(), offset.getPartition());
        StoredOffset stored = stored(slot, offset, commit);
        // A full partition still takes commits that need no more room, so that groups carry on.
        long growth = GroupRows.sizeOf(slot, stored) - GroupRows.sizeOf(slot, rows.offset(slot));
        if (supersedes(rows.offset(slot), commit) || supersedes(ledger.latestPut(slot), commit)) {
          refusal = SUPERSEDED;
        } else if (growth > Math.max(room, 0)) {
          refusal = FULL;
        } else {
          room -= Math.max(growth, 0);
          accepted.put(slot, stored);
        }
      }
      answer.addResults(refusal);
    }
    ledger.putOffsets(accepted, reply.after(index -> reply.done(answer.build())));
  }

  /** A try that was held up on its way may arrive after its retry, and after later commits. */
  private static boolean supersedes(@Nullable StoredOffset known, CommitOffsetsRequest commit) {
    return known != null
        && commit.getCommitter() != 0
        && known.getCommitter() == commit.getCommitter()
        && known.getSequence() > commit.getSequence();
  }

  private void checkCommitter(CommitOffsetsRequest commit) {
    Group group = groups.find(commit.getGroup());
    MemberIdentity identity = commit.getMember();
    boolean outsider = !commit.hasMember() || identity.getGeneration() < 0;
    if (outsider && (group == null || group.state() == GroupState.EMPTY)) {
      return;
    }
    if (group == null) {
      throw new RefusedException(
          ErrorCode.ILLEGAL_GENERATION,
          "Group %s has no generation %d. Join again."
              .formatted(quote(commit.getGroup()), identity.getGeneration()));
    }
    if (outsider && identity.getMemberId().isEmpty()) {
      throw new RefusedException(
          ErrorCode.UNKNOWN_MEMBER_ID,
          "Group %s has members, and only they may commit. Stop them first."
              .formatted(quote(commit.getGroup())));
    }
    Member member = group.require(identity);
    if (group.state() == GroupState.COMPLETING) {
      throw new RefusedException(Group.REBALANCING);
    }
    member.heardAt(context.nowMillis());
  }

  private Refusal check(CommittedOffset offset) {
    int limit = context.settings().offsetMetadataMaxBytes();
    // Whatever its name says, Kafka holds the setting against characters.
    int characters = offset.getMetadata().length();
    int bytes = offset.getMetadataBytes().size();
    return characters <= limit && bytes <= MAX_METADATA_BYTES
        ? Refusal.getDefaultInstance()
        : Refusals.of(
            ErrorCode.OFFSET_METADATA_TOO_LARGE,
            "The offset's metadata has %d characters in %d bytes; offset.metadata.max.bytes allows %d characters, in at most %d bytes."
                .formatted(characters, bytes, limit, MAX_METADATA_BYTES));
  }

  private Refusal unknown(CommittedOffset offset) {
    return context.topic(offset.getTopic()) == null
        ? Refusals.unknownTopic(offset.getTopic())
        : Refusals.of(
            ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
            "Topic %s has no partition %d."
                .formatted(quote(offset.getTopic()), offset.getPartition()));
  }

  private StoredOffset stored(Slot slot, CommittedOffset offset, CommitOffsetsRequest commit) {
    List<Cut> cuts = context.cuts(slot.topicId(), slot.partition());
    StoredOffset.Builder stored =
        StoredOffset.newBuilder()
            .setVersion(GroupRows.VERSION)
            .setOffset(offset.getOffset())
            .setMetadata(offset.getMetadata())
            .setCommitter(commit.getCommitter())
            .setSequence(commit.getSequence())
            .setCommittedMs(context.stampMillis())
            .setLogGeneration(cuts.isEmpty() ? 0 : cuts.get(cuts.size() - 1).generation());
    if (offset.hasLeaderEpoch() && offset.getLeaderEpoch() >= 0) {
      stored.setLeaderEpoch(offset.getLeaderEpoch());
    }
    return stored.build();
  }

  private boolean knowsAll(CommitOffsetsRequest commit) {
    return commit.getOffsetsList().stream().allMatch(offset -> topicOf(offset) != null);
  }

  /** The offset's topic, if it has the partition. */
  private @Nullable Topic topicOf(CommittedOffset offset) {
    Topic topic = context.topic(offset.getTopic());
    int partition = offset.getPartition();
    return topic != null && partition >= 0 && partition < topic.partitions() ? topic : null;
  }
}
