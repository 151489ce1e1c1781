package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.coordinator.FakeTable;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;

/** A coordinator with a topic "t" of four partitions, and the words to script group "g". */
final class Stage {
  static final int SESSION = 10_000;
  static final int REBALANCE = 60_000;

  final FakeContext cluster = new FakeContext();
  final FakeTable table = new FakeTable();
  CoordinatorRuntime coordinator = GroupCoordinator.create(cluster, new NoDeliveries());
  private boolean held;

  Stage() {
    cluster.appliedIndex = () -> table.writes;
    cluster.set("group.initial.rebalance.delay.ms", 0);
    cluster.createTopic("t", 4);
    table.loadInto(coordinator);
  }

  <Q extends Message, R extends Message> Answer<R> call(Operation<Q, R> operation, Q request) {
    Answer<R> answer = new Answer<>();
    coordinator.handle(operation, request, answer);
    settle();
    return answer;
  }

  void holdTable() {
    held = true;
  }

  void releaseTable() {
    held = false;
    settle();
  }

  void pass(long millis) {
    for (long end = cluster.now + millis; cluster.now < end; ) {
      cluster.now = Math.min(end, cluster.now + 100);
      coordinator.tick();
      settle();
    }
  }

  /** Lets time pass while these members keep their sessions alive. */
  void passWith(long millis, Client... alive) {
    for (long left = millis; left > 0; left -= 1_000) {
      List.of(alive).forEach(Client::heartbeat);
      pass(Math.min(left, 1_000));
    }
  }

  /** Another replica takes over. Writes that were held are lost. */
  void failOver() {
    table.refuseAll(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    coordinator.resign();
    held = false;
    coordinator = GroupCoordinator.create(cluster, new NoDeliveries());
    table.loadInto(coordinator);
  }

  Client client(String name) {
    return new Client(name);
  }

  /** Brings the clients into one stable generation, led by the first. */
  void form(Client... clients) {
    for (int count = 1; count <= clients.length; count++) {
      for (int index = count - 1; index >= 0; index--) {
        clients[index].join();
      }
    }
    List.of(clients).forEach(client -> client.sync().get());
  }

  Answer<DescribeGroupResponse> describe() {
    return call(
        GroupOperations.DESCRIBE_GROUP, DescribeGroupRequest.newBuilder().setGroup("g").build());
  }

  String state() {
    return describe().get().getState();
  }

  List<String> groups() {
    return call(PeerOperations.LIST_HOSTED_GROUPS, ListHostedGroupsRequest.getDefaultInstance())
        .get()
        .getGroupsList()
        .stream()
        .map(GroupSummary::getGroup)
        .toList();
  }

  static CommittedOffset.Builder at(String topic, int partition, long offset) {
    return CommittedOffset.newBuilder().setTopic(topic).setPartition(partition).setOffset(offset);
  }

  /** A commit from outside the group. */
  Answer<CommitOffsetsResponse> commit(String group, CommittedOffset.Builder... offsets) {
    CommitOffsetsRequest.Builder commit = CommitOffsetsRequest.newBuilder().setGroup(group);
    List.of(offsets).forEach(commit::addOffsets);
    return call(GroupOperations.COMMIT_OFFSETS, commit.build());
  }

  Answer<FetchOffsetsResponse> fetch(String group, String topic, int partition) {
    return call(
        GroupOperations.FETCH_OFFSETS,
        FetchOffsetsRequest.newBuilder()
            .setGroup(group)
            .addPartitions(TopicPartition.newBuilder().setTopic(topic).setPartition(partition))
            .build());
  }

  long offset(String group, String topic, int partition) {
    return fetch(group, topic, partition).get().getOffsets(0).getOffset();
  }

  private void settle() {
    boolean more = !held;
    while (more) {
      more = table.finishOne();
    }
  }

  /** A consumer that remembers its last answer to a join, as a real one does. */
  final class Client {
    final JoinGroupRequest.Builder request;
    private Answer<JoinGroupResponse> joining = new Answer<>();
    private JoinGroupResponse joined = JoinGroupResponse.getDefaultInstance();

    private Client(String name) {
      request =
          JoinGroupRequest.newBuilder()
              .setGroup("g")
              .setClientId(name)
              .setProtocolType(ConsumerProtocol.TYPE)
              .setSessionTimeoutMs(SESSION)
              .setRebalanceTimeoutMs(REBALANCE);
      offering("range");
    }

    Client asInstance(String instanceId) {
      request.setInstanceId(instanceId);
      return this;
    }

    Client offering(String... protocols) {
      request.clearProtocols();
      for (String protocol : protocols) {
        request.addProtocols(GroupProtocol.newBuilder().setName(protocol));
      }
      return reading("t");
    }

    Client reading(String... topics) {
      ByteString metadata = ConsumerProtocol.encode(Subscription.of(List.of(topics)));
      request.getProtocolsBuilderList().forEach(protocol -> protocol.setMetadata(metadata));
      return this;
    }

    JoinGroupResponse joined() {
      if (!joining.isPending() && joining.error() == ErrorCode.NONE) {
        joined = joining.get();
      }
      return joined;
    }

    MemberIdentity identity() {
      MemberIdentity.Builder identity =
          MemberIdentity.newBuilder()
              .setMemberId(joined().getMemberId())
              .setGeneration(joined().getGeneration());
      if (request.hasInstanceId()) {
        identity.setInstanceId(request.getInstanceId());
      }
      return identity.build();
    }

    Answer<JoinGroupResponse> join() {
      joining =
          call(GroupOperations.JOIN_GROUP, request.setMemberId(joined().getMemberId()).build());
      return joining;
    }

    /** The leader gives each member the text "CLIENT@GENERATION". */
    Answer<SyncGroupResponse> sync() {
      SyncGroupRequest.Builder sync =
          SyncGroupRequest.newBuilder().setGroup("g").setMember(identity());
      for (var member : joined().getMembersList()) {
        sync.putAssignments(
            member.getMemberId(),
            ByteString.copyFromUtf8(member.getClientId() + "@" + joined().getGeneration()));
      }
      return call(GroupOperations.SYNC_GROUP, sync.build());
    }

    String assignment() {
      return sync().get().getAssignment().toStringUtf8();
    }

    Answer<HeartbeatResponse> heartbeat() {
      return call(
          GroupOperations.HEARTBEAT,
          HeartbeatRequest.newBuilder().setGroup("g").setMember(identity()).build());
    }

    Answer<CommitOffsetsResponse> commit(long offset) {
      return commit(at("t", 0, offset));
    }

    Answer<CommitOffsetsResponse> commit(CommittedOffset.Builder offset) {
      return call(
          GroupOperations.COMMIT_OFFSETS,
          CommitOffsetsRequest.newBuilder()
              .setGroup("g")
              .setMember(identity())
              .addOffsets(offset)
              .build());
    }

    ErrorCode leave() {
      return remove(identity());
    }
  }

  ErrorCode remove(MemberIdentity member) {
    LeaveGroupRequest leave =
        LeaveGroupRequest.newBuilder().setGroup("g").addMembers(member).build();
    return call(GroupOperations.LEAVE_GROUP, leave).get().getResults(0).getCode();
  }
}
