package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.TopicNames;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** A member of a stage's group "g" that speaks the consumer protocol, as Kafka's clients do. */
final class NewMember {
  final MemberHeartbeatRequest.Builder joinRequest;
  int epoch;
  int intervalMillis;

  /** What it reads. */
  SortedSet<Part> owned = new TreeSet<>();

  /** What it was last told to read. */
  SortedSet<Part> told = new TreeSet<>();

  private final Stage stage;
  private boolean mustReport;

  NewMember(Stage stage, String id) {
    this.stage = stage;
    joinRequest =
        MemberHeartbeatRequest.newBuilder()
            .setGroup("g")
            .setType(GroupType.GROUP_TYPE_CONSUMER)
            .setMember(MemberIdentity.newBuilder().setMemberId(id))
            .setRebalanceTimeoutMs(Stage.REBALANCE)
            .setTopics(TopicNames.newBuilder().addNames("t"));
  }

  NewMember asInstance(String instanceId) {
    joinRequest.getMemberBuilder().setInstanceId(instanceId);
    return this;
  }

  /** Lets members heartbeat and obey until nothing is left to do. */
  static void settle(NewMember... members) {
    for (int round = 0; round < 4; round++) {
      List.of(members).forEach(NewMember::follow);
    }
  }

  MemberHeartbeatRequest.Builder request() {
    if (epoch == MemberEpochs.JOIN) {
      return joinRequest.clone();
    }
    MemberHeartbeatRequest.Builder request =
        MemberHeartbeatRequest.newBuilder()
            .setGroup("g")
            .setType(joinRequest.getType())
            .setMember(identity(epoch));
    return mustReport ? request.setOwned(Part.encode(owned)) : request;
  }

  Answer<MemberHeartbeatResponse> send(MemberHeartbeatRequest.Builder request) {
    return stage.call(GroupOperations.MEMBER_HEARTBEAT, request.build());
  }

  /** One heartbeat, whose answer it hears but does not act on. */
  MemberHeartbeatResponse heartbeat() {
    return hear(send(request()).get());
  }

  MemberHeartbeatResponse hear(MemberHeartbeatResponse answer) {
    mustReport = false;
    epoch = answer.getMemberEpoch();
    intervalMillis = answer.getHeartbeatIntervalMs();
    if (answer.hasAssignment()) {
      told = new TreeSet<>(Part.decode(answer.getAssignment()));
    }
    return answer;
  }

  void obey() {
    mustReport |= !owned.equals(told);
    owned = told;
  }

  void follow() {
    heartbeat();
    obey();
  }

  Answer<MemberHeartbeatResponse> leave(int withEpoch) {
    return send(request().setMember(identity(withEpoch)));
  }

  List<Integer> indexes() {
    return owned.stream().map(Part::index).toList();
  }

  Answer<CommitOffsetsResponse> commit(int atEpoch, int partition, long offset) {
    return stage.call(
        GroupOperations.COMMIT_OFFSETS,
        CommitOffsetsRequest.newBuilder()
            .setGroup("g")
            .setMember(identity(atEpoch))
            .addOffsets(Stage.at("t", partition, offset))
            .build());
  }

  private MemberIdentity identity(int atEpoch) {
    return joinRequest.getMember().toBuilder().setGeneration(atEpoch).build();
  }
}
