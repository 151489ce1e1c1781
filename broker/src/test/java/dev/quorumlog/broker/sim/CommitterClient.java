package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Commits a reader's position for one group, as its member or from outside, and fetches it back
 * from any broker. Each commit carries a serial number, so that a fetch shows which one it returns.
 */
final class CommitterClient extends Client {
  private static final int SESSION_MILLIS = 3000;
  private static final int REBALANCE_MILLIS = 1000;

  private final String group;
  private final SimTopic topic;
  private final int partition;
  private final ReaderClient reader;
  private final int pauseMillis;

  /** The last record read at each commit, by serial number. */
  private final List<Written> commits = new ArrayList<>();

  /** Commits with no answer. Any of them may yet take effect, until a later one has. */
  private final Set<Integer> uncertain = new TreeSet<>();

  private final boolean joins;
  private MemberIdentity member;
  private String memberId = "";
  private int syncedGeneration;
  private int current = -1;

  CommitterClient(
      SimCluster cluster, Dice dice, String group, SimPartition of, ReaderClient reader) {
    super(cluster, dice, group);
    this.group = group;
    this.topic = of.topic();
    this.partition = of.number();
    this.reader = reader;
    pauseMillis = dice.spread(100, 1500);
    joins = dice.percent(50);
  }

  @Override
  void start() {
    Runnable step = dice.percent(50) ? this::commit : this::fetch;
    later(dice.between(1, 2 * pauseMillis), joins && member == null ? this::join : step);
  }

  /**
   * Whether, with all faults over, the committed offset is right and skips no record written since
   * an override.
   */
  boolean isSettled() {
    if (topic.mayBeDeleted) {
      return true;
    }
    CommittedOffset fetched =
        cluster.call(GroupOperations.FETCH_OFFSETS, fetchRequest()).getOffsets(0);
    Written read = check(fetched);
    Ledger ledger = cluster.invariants.history(topic.group(partition)).latest();
    Written shared = read;
    while (shared != null && !ledger.holds(shared)) {
      shared = shared.previous;
    }
    return read == null
        || fetched.getOffset()
            <= Math.max(shared == null ? 0 : shared.endOffset(), topic.highestStart(partition));
  }

  boolean hasOffset() {
    return current >= 0;
  }

  private void commit() {
    Written read = reader.lastRead();
    if (read == null) {
      start();
      return;
    }
    int serial = commits.size();
    commits.add(read);
    uncertain.add(serial);
    CommittedOffset.Builder offset =
        CommittedOffset.newBuilder()
            .setTopic(topic.name)
            .setPartition(partition)
            .setOffset(read.endOffset())
            .setLeaderEpoch((int) read.term())
            .setMetadata(Integer.toString(serial));
    CommitOffsetsRequest.Builder request =
        CommitOffsetsRequest.newBuilder()
            .setGroup(group)
            .addOffsets(offset)
            .setCommitter(1)
            .setSequence(serial);
    connection.call(
        anyBroker(),
        GroupOperations.COMMIT_OFFSETS,
        (joins ? request.setMember(member) : request).build(),
        Reply.of(
            response -> committed(serial, response.getResults(0)),
            refusal -> committed(serial, refusal)));
  }

  private void committed(int serial, Refusal result) {
    if (result.getCode() == ErrorCode.NONE) {
      current = serial;
      uncertain.removeIf(earlier -> earlier < serial);
    }
    if (!result.getMayHaveBeenWritten()) {
      uncertain.remove(serial);
    }
    goOnAfter(result);
  }

  private void join() {
    connection.call(
        anyBroker(),
        GroupOperations.JOIN_GROUP,
        JoinGroupRequest.newBuilder()
            .setGroup(group)
            .setMemberId(memberId)
            .setSessionTimeoutMs(SESSION_MILLIS)
            .setRebalanceTimeoutMs(REBALANCE_MILLIS)
            .setProtocolType("simulated")
            .addProtocols(GroupProtocol.newBuilder().setName("all"))
            .build(),
        Reply.of(this::sync, this::goOnAfter));
  }

  private void sync(JoinGroupResponse joined) {
    memberId = joined.getMemberId();
    MemberIdentity identity =
        MemberIdentity.newBuilder()
            .setMemberId(memberId)
            .setGeneration(joined.getGeneration())
            .build();
    connection.call(
        anyBroker(),
        GroupOperations.SYNC_GROUP,
        SyncGroupRequest.newBuilder().setGroup(group).setMember(identity).build(),
        Reply.of(synced -> synced(identity), this::goOnAfter));
  }

  private void synced(MemberIdentity identity) {
    if (identity.getGeneration() < syncedGeneration
        && !cluster.mayBeRecovered()
        && !topic.mayBeDeleted) {
      throw new Violation(
          "a group's generation never goes back",
          this + " had " + syncedGeneration + " before " + Trace.text(identity));
    }
    // A group with no members and no offsets is forgotten, and starts again.
    syncedGeneration = current >= 0 ? identity.getGeneration() : 0;
    member = identity;
    start();
  }

  private void goOnAfter(Refusal result) {
    switch (result.getCode()) {
      case UNKNOWN_MEMBER_ID -> {
        memberId = "";
        member = null;
      }
      case ILLEGAL_GENERATION, REBALANCE_IN_PROGRESS -> member = null;
      default -> {}
    }
    start();
  }

  private void fetch() {
    connection.call(
        anyBroker(),
        GroupOperations.FETCH_OFFSETS,
        fetchRequest(),
        Reply.of(
            response -> {
              check(response.getOffsets(0));
              start();
            },
            refusal -> start()));
  }

  private FetchOffsetsRequest fetchRequest() {
    return FetchOffsetsRequest.newBuilder()
        .setGroup(group)
        .addPartitions(TopicPartition.newBuilder().setTopic(topic.name).setPartition(partition))
        .build();
  }

  /** Returns the last record that was read when the fetched offset was committed. */
  private Written check(CommittedOffset fetched) {
    if (topic.mayBeDeleted || cluster.mayBeRecovered()) {
      return null;
    }
    int serial = fetched.getOffset() < 0 ? -1 : Integer.parseInt(fetched.getMetadata());
    if (serial != current && !uncertain.remove(serial)) {
      throw new Violation(
          "a committed offset is never stale",
          "%s got commit %d, not %d or one of %s".formatted(group, serial, current, uncertain));
    }
    current = serial;
    Written read = serial < 0 ? null : commits.get(serial);
    boolean cut =
        read != null
            && cluster.mayBeOverridden(read.history.group)
            && fetched.getOffset() < read.endOffset();
    if (read != null && fetched.getOffset() != read.endOffset() && !cut) {
      throw new Violation(
          "a committed offset moves only to a cut", Trace.text(fetched) + " was " + read);
    }
    return read;
  }

  @Override
  public String toString() {
    return group + " on " + topic + "/" + partition;
  }
}
