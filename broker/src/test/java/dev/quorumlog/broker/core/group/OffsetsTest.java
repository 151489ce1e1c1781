package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.Stage.at;
import static dev.quorumlog.v1.ErrorCode.COORDINATOR_NOT_AVAILABLE;
import static dev.quorumlog.v1.ErrorCode.GROUP_ID_NOT_FOUND;
import static dev.quorumlog.v1.ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC;
import static dev.quorumlog.v1.ErrorCode.INVALID_COMMIT_OFFSET_SIZE;
import static dev.quorumlog.v1.ErrorCode.INVALID_REQUEST;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.NON_EMPTY_GROUP;
import static dev.quorumlog.v1.ErrorCode.OFFSET_METADATA_TOO_LARGE;
import static dev.quorumlog.v1.ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.FakeContext.Controller;
import dev.quorumlog.broker.core.group.Stage.Client;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;
import org.junit.jupiter.api.Test;

class OffsetsTest {
  private final Stage stage = new Stage();

  @Test
  void aCommitIsAnsweredOnlyOnceItIsStored() {
    stage.holdTable();
    var commit = stage.commit("a/b/1", at("t", 1, 7).setLeaderEpoch(3).setMetadata("m"));
    assertThat(commit.isPending()).isTrue();

    stage.releaseTable();
    assertThat(commit.get().getResults(0).getCode()).isEqualTo(NONE);
    stage.failOver();
    assertThat(stage.fetch("a/b/1", "t", 1).get().getOffsets(0))
        .isEqualTo(at("t", 1, 7).setLeaderEpoch(3).setMetadata("m").build());
    assertThat(stage.offset("a/b/1", "t", 0)).isEqualTo(-1);
    assertThat(stage.groups()).containsExactly("a/b/1");
  }

  @Test
  void aDelayedTryNeverReplacesALaterCommitOfItsCommitter() {
    numbered(7, 1, 10);
    stage.holdTable();
    numbered(7, 2, 20);
    var whileWritten = numbered(7, 1, 10);
    stage.releaseTable();
    stage.failOver();
    var afterFailover = numbered(7, 1, 10);

    assertThat(whileWritten.get().getResults(0).getCode()).isEqualTo(INVALID_REQUEST);
    assertThat(afterFailover.get().getResults(0).getCode()).isEqualTo(INVALID_REQUEST);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(20);
  }

  @Test
  void aCommitDoesNotOvertakeADeleteThatWaitsForMetadata() {
    stage.commit("g", at("t", 0, 1));
    stage.cluster.controller = Controller.SILENT;
    var delete =
        DeleteOffsetsRequest.newBuilder()
            .setGroup("g")
            .addPartitions(TopicPartition.newBuilder().setTopic("t"));
    stage.call(GroupOperations.DELETE_OFFSETS, delete.build());

    stage.commit("g", at("t", 0, 2));
    stage.pass(MetadataCatchUp.PATIENCE_MILLIS);

    stage.cluster.controller = Controller.ANSWERS;
    stage.cluster.unanswered.remove(0).done(0L);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(2);
  }

  @Test
  void aGroupsDeletionDoesNotOvertakeACommitThatWaitsForMetadata() {
    stage.commit("g", at("t", 0, 1));
    stage.cluster.lagging = true;
    stage.cluster.controller = Controller.SILENT;
    stage.cluster.createTopic("new", 1);
    stage.commit("g", at("new", 0, 1));

    var deleted =
        stage.call(
            GroupOperations.DELETE_GROUP, DeleteGroupRequest.newBuilder().setGroup("g").build());
    stage.cluster.catchUp();
    stage.pass(MetadataCatchUp.PATIENCE_MILLIS);

    assertThat(deleted.error()).isEqualTo(NONE);
    assertThat(stage.table.rows).isEmpty();
  }

  @Test
  void aRetryARewindAndAnotherCommitterAreAllStored() {
    numbered(7, 5, 50);

    assertThat(numbered(7, 5, 50).get().getResults(0).getCode()).isEqualTo(NONE);
    numbered(7, 6, 3);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(3);
    numbered(9, 1, 2);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(2);
  }

  @Test
  void aTryThatWasGivenUpOnNeverReplacesWhatAnotherHasCommittedSince() {
    long revision = since(0, at("t", 1, 1)).get().getRevision();
    stage.holdTable();
    stage.commit("g", at("t", 0, 20));
    var whileWritten = since(revision, at("t", 0, 10));
    stage.releaseTable();
    stage.failOver();
    var afterFailover = since(revision, at("t", 1, 2), at("t", 0, 10)).get();

    assertThat(whileWritten.get().getResults(0).getCode()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
    assertThat(afterFailover.getResultsList())
        .extracting(Refusal::getCode)
        .containsExactly(COORDINATOR_NOT_AVAILABLE, COORDINATOR_NOT_AVAILABLE);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(20);
    since(afterFailover.getRevision(), at("t", 0, 10));
    assertThat(stage.offset("g", "t", 0)).as("a client that still waits").isEqualTo(10);
    since(0, at("t", 0, 11));
    assertThat(stage.offset("g", "t", 0)).as("its own commits are no obstacle").isEqualTo(11);
  }

  @Test
  void formatOneNeitherStoresNorChecksARevision() throws Exception {
    stage.cluster.format = 1;
    stage.commit("g", at("t", 0, 20));

    assertThat(since(0, at("t", 0, 10)).get().hasRevision()).isFalse();
    var stored = StoredOffset.parseFrom(stage.table.rows.get(stage.table.rows.firstKey()));
    assertThat(stored.getOffset()).isEqualTo(10);
    assertThat(stored.hasRevision()).isFalse();
  }

  private Answer<CommitOffsetsResponse> since(long revision, CommittedOffset.Builder... offsets) {
    var commit =
        CommitOffsetsRequest.newBuilder().setGroup("g").setCommitter(7).setRevision(revision);
    List.of(offsets).forEach(commit::addOffsets);
    return stage.call(GroupOperations.COMMIT_OFFSETS, commit.build());
  }

  private Answer<CommitOffsetsResponse> numbered(long committer, long sequence, long offset) {
    return stage.call(
        GroupOperations.COMMIT_OFFSETS,
        CommitOffsetsRequest.newBuilder()
            .setGroup("g")
            .setCommitter(committer)
            .setSequence(sequence)
            .addOffsets(at("t", 0, offset))
            .build());
  }

  @Test
  void eachOffsetOfACommitHasItsOwnResult() {
    stage.cluster.createTopic("s", 1);
    var commit =
        stage.commit(
            "g",
            at("t", 0, 1),
            at("t", 4, 1),
            at("x", 0, 1),
            at("t", 1, 1).setMetadata("m".repeat(5_000)),
            at("s", 0, 2));

    assertThat(commit.get().getResultsList())
        .extracting(Refusal::getCode)
        .containsExactly(
            NONE,
            UNKNOWN_TOPIC_OR_PARTITION,
            UNKNOWN_TOPIC_OR_PARTITION,
            OFFSET_METADATA_TOO_LARGE,
            NONE);
    var all = FetchOffsetsRequest.newBuilder().setGroup("g").build();
    assertThat(stage.call(GroupOperations.FETCH_OFFSETS, all).get().getOffsetsList())
        .containsExactly(at("s", 0, 2).build(), at("t", 0, 1).build());
  }

  @Test
  void metadataIsMeasuredInCharacters() {
    var commit =
        stage.commit(
            "g",
            at("t", 0, 1).setMetadata("é".repeat(4096)),
            at("t", 1, 1).setMetadata("é".repeat(4097)));

    assertThat(commit.get().getResultsList())
        .extracting(Refusal::getCode)
        .containsExactly(NONE, OFFSET_METADATA_TOO_LARGE);
  }

  @Test
  void aCommitForATopicThatIsNewToThisNodeWaitsAndIsNotOvertaken() {
    stage.cluster.lagging = true;
    stage.cluster.controller = Controller.SILENT;
    stage.cluster.createTopic("new", 1);
    var first = stage.commit("g", at("new", 0, 1), at("t", 0, 1));
    var second = stage.commit("g", at("t", 0, 2));
    assertThat(second.isPending()).isTrue();

    stage.cluster.controller = Controller.ANSWERS;
    stage.cluster.catchUp();
    stage.cluster.unanswered.remove(0).done(0L);
    stage.pass(100);
    assertThat(first.get().getResultsList()).extracting(Refusal::getCode).containsOnly(NONE);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(2);
  }

  @Test
  void withoutAControllerKnownTopicsWorkAndUnknownOnesAreRetried() {
    stage.cluster.controller = Controller.SILENT;
    assertThat(stage.commit("g", at("t", 0, 5)).error()).isEqualTo(NONE);
    var fetch = stage.fetch("g", "t", 0);
    var unknown = stage.commit("g", at("x", 0, 5));

    stage.pass(MetadataCatchUp.PATIENCE_MILLIS);
    assertThat(fetch.get().getOffsets(0).getOffset()).isEqualTo(5);
    assertThat(unknown.error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
  }

  @Test
  void offsetsGoWithTheirTopicEvenWhenTheCommitCrossesTheDeletion() {
    stage.commit("g", at("t", 0, 5));
    stage.holdTable();
    stage.commit("g", at("t", 1, 5));
    stage.cluster.deleteTopic("t");
    stage.pass(100);
    stage.releaseTable();

    stage.pass(100);
    assertThat(stage.table.rows).isEmpty();
    assertThat(stage.groups()).isEmpty();
  }

  @Test
  void aTopicMadeAgainStartsAfreshEvenOnANodeThatLags() {
    stage.commit("g", at("t", 0, 5));
    stage.cluster.lagging = true;
    stage.cluster.deleteTopic("t");
    stage.cluster.createTopic("t", 4);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(-1);
  }

  @Test
  void aNodeThatHasNotHeardOfATopicNeitherDeletesNorDeniesItsOffsets() {
    stage.commit("g", at("t", 0, 5));
    stage.cluster.forget("t");
    stage.cluster.controller = Controller.REFUSES;
    stage.failOver();
    stage.pass(5_000);
    assertThat(stage.fetch("g", "t", 0).error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);

    stage.cluster.controller = Controller.ANSWERS;
    stage.pass(5_000);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(5);
  }

  @Test
  void offsetsAboveACutMoveBackAndTheirGroupsAreReported() throws Exception {
    stage.commit("ahead", at("t", 0, 150).setLeaderEpoch(2), at("t", 1, 150));
    stage.commit("bare", at("t", 0, 150));
    stage.commit("behind", at("t", 0, 100).setLeaderEpoch(2));
    stage.cluster.cutAt(100);

    stage.pass(100);
    assertThat(stage.cluster.reports).containsExactly("ahead@1", "bare@1");
    String key = new OffsetKey("ahead", stage.cluster.topic("t").id(), 0).encode();
    assertThat(StoredOffset.parseFrom(stage.table.rows.get(key)).getOffset()).isEqualTo(100);
    assertThat(stage.fetch("ahead", "t", 0).get().getOffsets(0)).isEqualTo(at("t", 0, 100).build());
    assertThat(stage.offset("ahead", "t", 1)).isEqualTo(150);
    assertThat(stage.offset("bare", "t", 0)).isEqualTo(100);
  }

  @Test
  void aFetchSeesACutBeforeTheRewriteAndTheReportSurvivesAFailover() {
    stage.commit("g", at("t", 0, 150));
    stage.cluster.lagging = true;
    stage.cluster.cutAt(100);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(100);

    stage.cluster.controller = Controller.REFUSES;
    stage.pass(5_000);
    stage.failOver();
    stage.cluster.controller = Controller.ANSWERS;
    stage.pass(100);
    assertThat(stage.cluster.reports).containsExactly("g@1");
  }

  @Test
  void aLateCommitOfTheOldHistoryMovesBackButOneOfTheNewStays() {
    stage.cluster.cutAt(100);
    stage.pass(100);
    stage.commit("late", at("t", 0, 150).setLeaderEpoch(999));
    stage.commit("new", at("t", 0, 150).setLeaderEpoch(1_000));
    stage.commit("bare", at("t", 0, 150));

    stage.pass(100);
    assertThat(stage.cluster.reports).containsExactly("late@1");
    assertThat(stage.offset("late", "t", 0)).isEqualTo(100);
    assertThat(stage.offset("new", "t", 0)).isEqualTo(150);
    assertThat(stage.offset("bare", "t", 0)).isEqualTo(150);
  }

  @Test
  void aRewriteNeverOverwritesACommitOnItsWay() {
    stage.commit("g", at("t", 0, 150));
    stage.cluster.cutAt(100);
    stage.holdTable();
    stage.commit("g", at("t", 0, 120).setLeaderEpoch(1_000));
    stage.pass(100);

    stage.releaseTable();
    assertThat(stage.offset("g", "t", 0)).isEqualTo(120);
  }

  @Test
  void anOffsetMovesToTheLowestOfSeveralCuts() {
    stage.commit("g", at("t", 0, 150).setLeaderEpoch(1));
    stage.cluster.cutAt(100);
    stage.cluster.cutAt(120);
    stage.cluster.cutAt(80);

    assertThat(stage.offset("g", "t", 0)).isEqualTo(80);
    stage.pass(300);
    assertThat(stage.cluster.reports).containsOnly("g@1", "g@3");
  }

  @Test
  void offsetsStayForEverUnlessRetentionIsSetAndTheGroupIsEmpty() {
    Client member = stage.client("a");
    stage.form(member);
    member.commit(5);
    stage.commit("idle", at("t", 0, 9));
    stage.passWith(600_000, member);
    assertThat(stage.offset("idle", "t", 0)).isEqualTo(9);

    stage.cluster.set("offsets.retention.minutes", 2);
    stage.passWith(OffsetCleanup.INTERVAL_MILLIS, member);
    assertThat(stage.offset("idle", "t", 0)).isEqualTo(-1);

    member.leave();
    stage.pass(119_000);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(5);
    stage.pass(OffsetCleanup.IDLE_GROUP_MILLIS);
    assertThat(stage.table.rows).isEmpty();
  }

  @Test
  void aClockThatWasBehindAtTheCommitExpiresNothingEarly() {
    stage.cluster.set("offsets.retention.minutes", 60);
    stage.cluster.slowestClockLagMillis = 86_400_000;
    stage.commit("g", at("t", 0, 5));

    stage.cluster.slowestClockLagMillis = 0;
    stage.pass(2 * OffsetCleanup.INTERVAL_MILLIS);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(5);
  }

  @Test
  void onlyAnEmptyGroupCanBeDeletedAndItsOffsetsGoWithIt() {
    var delete = DeleteGroupRequest.newBuilder().setGroup("g").build();
    assertThat(stage.call(GroupOperations.DELETE_GROUP, delete).error())
        .isEqualTo(GROUP_ID_NOT_FOUND);
    Client member = stage.client("a");
    stage.form(member);
    member.commit(5);
    assertThat(stage.call(GroupOperations.DELETE_GROUP, delete).error()).isEqualTo(NON_EMPTY_GROUP);

    member.leave();
    stage.holdTable();
    stage.commit("g", at("t", 1, 1));
    var deleted = stage.call(GroupOperations.DELETE_GROUP, delete);
    stage.releaseTable();
    assertThat(deleted.error()).isEqualTo(NONE);
    assertThat(stage.table.rows).isEmpty();
    assertThat(stage.describe().error()).isEqualTo(GROUP_ID_NOT_FOUND);
  }

  @Test
  void offsetsOfATopicThatTheGroupReadsCannotBeDeleted() {
    stage.cluster.createTopic("old", 1);
    stage.commit("g", at("t", 0, 5), at("old", 0, 5));
    stage.form(stage.client("a"));
    var delete =
        DeleteOffsetsRequest.newBuilder()
            .setGroup("g")
            .addPartitions(TopicPartition.newBuilder().setTopic("t"))
            .addPartitions(TopicPartition.newBuilder().setTopic("old"));

    assertThat(stage.call(GroupOperations.DELETE_OFFSETS, delete.build()).get().getResultsList())
        .extracting(Refusal::getCode)
        .containsExactly(GROUP_SUBSCRIBED_TO_TOPIC, NONE);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(5);
    assertThat(stage.offset("g", "old", 0)).isEqualTo(-1);
  }

  @Test
  void aFullPartitionRefusesNewOffsetsAndStillUpdatesOldOnes() {
    String metadata = "m".repeat(4_000);
    int groups = 0;
    ErrorCode result;
    do {
      result =
          stage
              .commit("g" + groups++, at("t", 0, 1).setMetadata(metadata))
              .get()
              .getResults(0)
              .getCode();
    } while (result.equals(NONE) && groups < 5_000);

    assertThat(result).isEqualTo(INVALID_COMMIT_OFFSET_SIZE);
    stage.commit("g0", at("t", 0, 2).setMetadata(metadata));
    assertThat(stage.offset("g0", "t", 0)).isEqualTo(2);
  }

  @Test
  void pastTheLimitOfWaitingWritesACommitIsRefusedAtOnce() {
    stage.holdTable();
    for (int offset = 0; offset < Term.MAX_WAITING_CALLS; offset++) {
      stage.commit("g", at("t", 0, offset));
    }
    assertThat(stage.commit("g", at("t", 0, 0)).error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);

    stage.releaseTable();
    assertThat(stage.offset("g", "t", 0)).isEqualTo(Term.MAX_WAITING_CALLS - 1);
  }

  @Test
  void heartbeatsAndTicksWriteNothing() {
    Client member = stage.client("a");
    stage.form(member);
    member.commit(1);
    long writes = stage.table.writes;
    stage.passWith(120_000, member);
    assertThat(stage.table.writes).isEqualTo(writes);
  }
}
