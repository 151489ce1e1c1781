package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.TOPIC;
import static dev.quorumlog.client.Outcomes.assertFails;
import static dev.quorumlog.client.Outcomes.pollUntil;
import static dev.quorumlog.client.Outcomes.read;
import static dev.quorumlog.client.Outcomes.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(120)
class GroupMemberTest implements RebalanceListener {
  private static final TopicPartition FIRST = new TopicPartition(TOPIC, 0);

  @RegisterExtension final FakeCluster cluster = new FakeCluster();

  private final FakeGroups group = cluster.groups;
  private final List<String> events = new ArrayList<>();

  @BeforeEach
  void write() {
    cluster.partition(0).add("a", "b", "c");
  }

  @Test
  void closingCommitsWhatWasReturnedAndNotWhatWasPrefetched() {
    try (Consumer consumer = subscribed(builder())) {
      assertThat(read(consumer, 1)).containsExactly("a");
    }
    assertThat(group.member).isEmpty();
    assertThat(group.offsets.get(0).getLeaderEpoch()).isEqualTo(1);

    try (Consumer consumer = subscribed(builder())) {
      assertThat(read(consumer, 2)).containsExactly("b", "c");
    }
  }

  @Test
  void pollingCommitsNowAndThen() {
    try (Consumer consumer = subscribed(builder().autoCommitInterval(Duration.ofMillis(20)))) {
      pollUntil(consumer, () -> group.committed(0) == 3);

      assertThat(consumer.committed(List.of(FIRST)).get(FIRST)).isEqualTo(new Position(3, 1, ""));
    }
  }

  @Test
  void aRebalanceCommitsAndRevokesBeforeItAssigns() {
    try (Consumer consumer = subscribed(builder())) {
      read(consumer, 3);
      group.heartbeatError = ErrorCode.REBALANCE_IN_PROGRESS;
      pollUntil(consumer, () -> events.size() == 3);
      cluster.partition(0).add("d");

      assertThat(events).containsExactly("assigned 3", "revoked at 3", "assigned 3");
      assertThat(read(consumer, 1)).containsExactly("d");
    }
  }

  @Test
  void onlyThePartitionsThatMoveAreGivenUpAndOnlyInsideAPoll() {
    group.assigned = List.of(0, 1, 2);
    try (Consumer consumer = subscribed(builder().autoCommit(false))) {
      assertThat(read(consumer, 1)).containsExactly("a");
      until(() -> group.owned.size() == 3);

      group.assigned = List.of(0);
      int seen = group.heartbeats.get();
      until(() -> group.heartbeats.get() > seen + 3);
      assertThat(group.owned).hasSize(3);

      assertThat(read(consumer, 1)).as("nothing was committed").containsExactly("b");
      until(() -> group.owned.equals(List.of(0)));
      group.assigned = List.of(0, 2);
      pollUntil(consumer, () -> consumer.assignment().size() == 2);
      assertThat(events).containsExactly("assigned 3", "revoked at -1", "assigned 0", "assigned 1");
    }
    assertThat(group.member).isEmpty();
  }

  @Test
  void aMemberThatWaitsForAllItsPartitionsHasNoAssignmentYet() {
    group.assigned = List.of();
    group.awaitsPartitions = true;
    try (Consumer consumer = subscribed(builder())) {
      pollUntil(consumer, () -> group.heartbeats.get() > 3);
      assertThat(events).isEmpty();

      group.assigned = List.of(0);
      read(consumer, 1);
      group.member = "";
      pollUntil(consumer, () -> events.size() == 3);
      assertThat(events).containsExactly("assigned 1", "lost 1", "assigned 1");
    }
  }

  @Test
  void aClassicMemberChangesProtocolAtTheFirstRebalanceAfterAnUpgrade() {
    try (Consumer consumer = subscribed(builder())) {
      read(consumer, 1);
      group.assigned = List.of(0);
      group.heartbeatError = ErrorCode.REBALANCE_IN_PROGRESS;
      pollUntil(consumer, () -> group.owned.equals(List.of(0)));

      assertThat(events).hasSize(3).endsWith("assigned 1");
    }
  }

  @Test
  void anEvictedMemberCannotCommitAndJoinsAnew() {
    try (Consumer consumer = subscribed(builder())) {
      read(consumer, 3);
      group.member = "";

      assertFails(consumer::commit, ErrorCode.UNKNOWN_MEMBER_ID);
      assertThat(read(consumer, 1)).containsExactly("a");
      assertThat(events).containsExactly("assigned 3", "lost 3", "assigned 3");
    }
  }

  @Test
  void aMemberThatStopsPollingLeaves() {
    try (Consumer consumer = subscribed(builder().maxPollInterval(Duration.ofMillis(500)))) {
      read(consumer, 1);
      until(() -> group.member.isEmpty());

      assertThat(read(consumer, 1)).containsExactly("a");
      assertThat(events).contains("lost 3");
    }
  }

  @Test
  void aStaticMemberStaysInTheGroupWhenItCloses() {
    try (Consumer consumer = subscribed(builder().groupInstanceId("one").autoCommit(false))) {
      read(consumer, 1);
    }
    assertThat(group.member).isNotEmpty();
    assertThat(group.offsets).isEmpty();
  }

  @Test
  void aFencedStaticMemberDoesNotFightBack() {
    try (Consumer consumer = subscribed(builder().groupInstanceId("one"))) {
      read(consumer, 3);
      group.heartbeatError = ErrorCode.FENCED_INSTANCE_ID;

      assertFails(() -> consumer.poll(Duration.ofHours(1)), ErrorCode.FENCED_INSTANCE_ID);
      assertFails(() -> consumer.poll(Duration.ofHours(1)), ErrorCode.FENCED_INSTANCE_ID);
      assertThat(group.generation).isEqualTo(1);
    }
  }

  @Test
  void aJoinRidesOutAFailoverButNotARefusal() {
    group.joinFailures.addAll(List.of(ErrorCode.NOT_COORDINATOR, ErrorCode.GROUP_MAX_SIZE_REACHED));
    try (Consumer consumer = subscribed(builder())) {
      assertFails(() -> consumer.poll(Duration.ofHours(1)), ErrorCode.GROUP_MAX_SIZE_REACHED);

      assertThat(read(consumer, 1)).containsExactly("a");
    }
  }

  @Test
  void aRetriedCommitDoesNotUndoALaterOne() {
    group.commitFailures.addAll(List.of(ErrorCode.NOT_COORDINATOR, ErrorCode.NOT_COORDINATOR));
    try (Consumer consumer = builder().build()) {
      var first = consumer.commitAsync(Map.of(FIRST, Position.at(1)));
      consumer.commitAsync(Map.of(FIRST, Position.at(2)));
      consumer.commit(Map.of(FIRST, Position.at(3)));
      first.join();

      assertThat(group.committed(0)).isEqualTo(3);
    }
  }

  @Override
  public void onAssigned(Set<TopicPartition> partitions) {
    events.add("assigned " + partitions.size());
  }

  @Override
  public void onRevoked(Set<TopicPartition> partitions) {
    events.add("revoked at " + group.committed(0));
  }

  @Override
  public void onLost(Set<TopicPartition> partitions) {
    events.add("lost " + partitions.size());
  }

  @Test
  void aCommitFromOutsideTheGroupNamesTheRevisionThatItWasTold() {
    group.revision = 7;
    try (Consumer consumer = builder().autoCommit(false).build()) {
      consumer.assign(List.of(FIRST));
      consumer.commit(Map.of(FIRST, new Position(2, 1, "")));
    }
    assertThat(group.committed(0)).isEqualTo(2);
    assertThat(group.lastRevision).isEqualTo(7);

    group.revision = 9;
    var reset = CommitOffsetsRequest.newBuilder().setGroup("g");
    reset.addOffsetsBuilder().setTopic(TOPIC).setOffset(1);
    try (Admin admin = Admin.create(cluster.connection())) {
      admin.commitOffsets(reset.build());
    }
    assertThat(group.committed(0)).isEqualTo(1);
    assertThat(group.lastRevision).isEqualTo(9);
  }

  private Consumer.Builder builder() {
    return Consumer.builder(cluster.connection())
        .group("g")
        .autoOffsetReset(OffsetReset.EARLIEST)
        .autoCommitInterval(Duration.ofHours(1))
        .maxPollRecords(1);
  }

  private Consumer subscribed(Consumer.Builder builder) {
    Consumer consumer = builder.build();
    consumer.subscribe(List.of(TOPIC), this);
    return consumer;
  }
}
