package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.GroupContext.Cut;
import dev.quorumlog.broker.core.group.GroupContext.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Stores a group's offsets, in the order in which its commits arrive. */
record CommitCalls(GroupContext context, GroupRows rows, Term term, LiveGroups groups) {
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

  private static final Refusal OVERTAKEN =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "Another client has committed one of these partitions since that revision. Try again.");

  /** Gives the row in which an offset waits for the end of its transaction. */
  interface Staging extends BiFunction<OffsetKey, StoredOffset, Row> {}

  boolean namesUnknownPartition(CommitOffsetsRequest commit) {
    return commit.getOffsetsList().stream().anyMatch(offset -> topicOf(offset) == null);
  }

  Result<CommitOffsetsResponse> commit(CommitOffsetsRequest commit, boolean current) {
    return commit(commit, current, null);
  }

  Result<CommitOffsetsResponse> commit(
      CommitOffsetsRequest commit, boolean current, @Nullable Staging staging) {
    Limits.checkGroupId(commit.getGroup());
    Limits.checkCount("offsets in the call", commit.getOffsetsCount(), Limits.PARTITIONS_IN_CALL);
    if (!current && namesUnknownPartition(commit)) {
      throw new RefusedException(MetadataCatchUp.LAGGING);
    }
    boolean onlyAsks = commit.hasRevision() && commit.getOffsetsCount() == 0;
    StoredMember member = onlyAsks ? null : checkCommitter(commit, staging != null);
    CommitOffsetsResponse.Builder answer = CommitOffsetsResponse.newBuilder();
    if (commit.hasRevision() && context.hasFormat(2)) {
      answer.setRevision(context.appliedIndex());
      if (commit.getOffsetsList().stream().anyMatch(offset -> isOvertaken(commit, offset))) {
        answer.addAllResults(Collections.nCopies(commit.getOffsetsCount(), OVERTAKEN));
        return new Result<>(List.of(), answer.build());
      }
    }
    SortedMap<OffsetKey, Row> accepted = new TreeMap<>();
    long room = Limits.OFFSET_BYTES - rows.offsetBytes();
    for (CommittedOffset offset : commit.getOffsetsList()) {
      Topic topic = topicOf(offset);
      Refusal refusal = topic == null ? unknown(offset) : check(offset);
      if (topic != null && refusal.getCode() == ErrorCode.NONE) {
        OffsetKey key = new OffsetKey(commit.getGroup(), topic.id(), offset.getPartition());
        StoredOffset stored = stored(key, offset, commit, logGeneration(key, member));
        // A full partition still takes commits that need no more room, so that groups carry on.
        long growth = GroupRows.sizeOf(key, stored) - GroupRows.sizeOf(key, rows.offset(key));
        if (known(key).anyMatch(known -> supersedes(known, commit))) {
          refusal = SUPERSEDED;
        } else if (growth > Math.max(room, 0)) {
          refusal = FULL;
        } else {
          room -= Math.max(growth, 0);
          accepted.put(key, staging == null ? key.put(stored) : staging.apply(key, stored));
        }
      }
      answer.addResults(refusal);
    }
    return new Result<>(List.copyOf(accepted.values()), answer.build());
  }

  /** The applied offset, and the one that is about to replace it. */
  Stream<StoredOffset> known(OffsetKey key) {
    Row row = term.pending(key.encode());
    return Stream.concat(
        Stream.ofNullable(rows.offset(key)),
        Stream.ofNullable(
            row == null ? null : Stored.parseNullable(StoredOffset.parser(), row.value())));
  }

  /** Whether another committer has stored the offset since this one was told its revision. */
  private boolean isOvertaken(CommitOffsetsRequest commit, CommittedOffset offset) {
    Topic topic = topicOf(offset);
    return topic != null
        && known(new OffsetKey(commit.getGroup(), topic.id(), offset.getPartition()))
            .filter(known -> !isOwn(known, commit))
            .anyMatch(known -> known.hasRevision() && known.getRevision() >= commit.getRevision());
  }

  /** A try that was held up on its way may arrive after its retry, and after later commits. */
  private static boolean supersedes(StoredOffset known, CommitOffsetsRequest commit) {
    return isOwn(known, commit) && known.getSequence() > commit.getSequence();
  }

  private static boolean isOwn(StoredOffset known, CommitOffsetsRequest commit) {
    return commit.getCommitter() != 0 && known.getCommitter() == commit.getCommitter();
  }

  /** Returns the member that commits, or null for a commit from outside the group. */
  private @Nullable StoredMember checkCommitter(
      CommitOffsetsRequest commit, boolean transactional) {
    LiveGroup group = groups.find(commit.getGroup());
    MemberIdentity identity = commit.getMember();
    boolean outsider = !commit.hasMember() || identity.getGeneration() < 0;
    if (group != null && group.type() == GroupType.GROUP_TYPE_SHARE) {
      throw LiveGroups.otherType(ErrorCode.GROUP_ID_NOT_FOUND, group.name(), group.type());
    }
    // A producer need not say whose offsets its transaction has.
    boolean anonymous =
        transactional && identity.getMemberId().isEmpty() && !identity.hasInstanceId();
    if (outsider && (group == null || group.size() == 0 || anonymous)) {
      return null;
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
    return group.checkCommit(identity, commit.getOffsetsList(), transactional);
  }

  /**
   * The last cut that a commit is sure to be from after. A member that joined before a cut may not
   * have heard of it, unless the group has already gone past it in the new history.
   */
  private int logGeneration(OffsetKey key, @Nullable StoredMember member) {
    StoredOffset last = rows.offset(key);
    int generation = 0;
    for (Cut cut : context.cuts(key.topicId(), key.partition())) {
      boolean passed = last != null && !cut.isAfter(last) && last.getOffset() > cut.offset();
      if (member == null || !cut.isAfter(member) || passed) {
        generation = cut.generation();
      }
    }
    return generation;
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

  private StoredOffset stored(
      OffsetKey key, CommittedOffset offset, CommitOffsetsRequest commit, int logGeneration) {
    StoredOffset.Builder stored =
        StoredOffset.newBuilder()
            .setVersion(GroupRows.VERSION)
            .setOffset(offset.getOffset())
            .setMetadata(offset.getMetadata())
            .setCommitter(commit.getCommitter())
            .setSequence(commit.getSequence())
            .setCommittedMs(context.stampMillis())
            .setRank(rows.staged().rankAfter(key))
            .setLogGeneration(logGeneration);
    if (context.hasFormat(2)) {
      stored.setRevision(context.appliedIndex());
    }
    if (offset.hasLeaderEpoch() && offset.getLeaderEpoch() >= 0) {
      stored.setLeaderEpoch(offset.getLeaderEpoch());
    }
    return stored.build();
  }

  /** The offset's topic, if it has the partition. */
  private @Nullable Topic topicOf(CommittedOffset offset) {
    Topic topic = context.topic(offset.getTopic());
    int partition = offset.getPartition();
    return topic != null && partition >= 0 && partition < topic.partitions() ? topic : null;
  }
}
