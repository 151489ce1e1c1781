package dev.quorumlog.it.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kafka.JavaClients;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.ClusterSpec;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The traps of mirroring, with a cluster of ours as the source. */
class MirrorIT {
  private static final ClusterSpec SPEC =
      Cluster.brokers(1)
          .set("log.retention.check.interval.ms", 50)
          .set("group.initial.rebalance.delay.ms", 0);
  private static final String[] FORGETFUL = {"cleanup.policy=compact", "delete.retention.ms=0"};

  @RegisterExtension static final TestClusters SOURCE = TestClusters.sharing(SPEC);
  @RegisterExtension static final TestClusters TARGET = TestClusters.sharing(SPEC);

  private final Site source = new Site(SOURCE.shared());
  private final Site target = new Site(TARGET.shared());
  private final Pair pair = new Pair(source, target);

  @Test
  void aMirrorIsReadOnlyUntilItIsPromotedWithTheLastRecordsAndOffsets() {
    source.create("moved", "retention.ms=99999999");
    source.write("moved", "a=1", "b=2");
    assertThat(pair.mirror("run --dry-run --topic moved").succeeded().out())
        .containsPattern("moved +create +1 +1 +2 ");
    assertThat(target.has("moved")).isFalse();

    pair.copy("moved").succeeded();

    assertThat(target.cluster().describe("moved").getConfigsMap())
        .isEqualTo(Map.of("retention.ms", "99999999"));
    assertThat(target.produce("moved").exitedWith(1).err())
        .contains("POLICY_VIOLATION", "is a mirror of", "quorumlog mirror promote");
    source.write("moved", "c=3");
    source.commit("reader", "moved", 3);
    assertThat(pair.mirror("status --topic moved").succeeded().out())
        .containsPattern("moved +mirroring +\\S+ +1 ");

    pair.promote("moved").succeeded();

    assertThat(target.read("moved")).containsExactly("0:a=1", "1:b=2", "2:c=3");
    assertThat(target.committed("reader", "moved")).isEqualTo(3);
    target.produce("moved").succeeded();
    pair.verify("moved").succeeded();
    source.write("moved", "d=4");
    source.commit("reader", "moved", 1);
    pair.copy("moved").succeeded();
    assertThat(target.committed("reader", "moved")).as("a mirror lets it be").isEqualTo(3);
    assertThat(pair.verify("moved").exitedWith(1).out()).contains("moved-0 differs at offset 3");
  }

  @Test
  void aNewProducerIsNotTakenForOneOfTheSources() {
    source.create("ids");
    // Kafka counts its ids from 0, in blocks of a thousand.
    for (long id : List.of(0L, 1L, 1000L)) {
      source.append("ids", idempotent(source.end("ids"), id));
    }
    pair.copy("ids").succeeded();
    pair.promote("ids").succeeded();

    for (int producer = 0; producer < 2; producer++) {
      JavaClients.write(target.cluster(), "ids", producer, producer + 1);
    }
    var retry = WriteRequest.newBuilder();
    retry
        .addWritesBuilder()
        .setTopic("ids")
        .setBatch(ByteString.copyFrom(idempotent(0, 1).buffer()));

    assertThat(target.read("ids")).endsWith("3:=0", "4:=1");
    assertThat(write(retry.build()).getBaseOffset()).as("an old producer's retry").isEqualTo(1);
    assertThat(target.end("ids")).isEqualTo(5);
  }

  private static MemoryRecords idempotent(long offset, long id) {
    return MemoryRecords.withIdempotentRecords(
        offset, Compression.NONE, id, (short) 0, 0, 0, Site.recordOf("old=" + id));
  }

  private WriteResult write(WriteRequest request) {
    var answer = new CompletableFuture<WriteResponse>();
    var stream =
        LogGrpc.newStub(target.cluster().anyBroker().channel())
            .produceStream(
                new StreamObserver<>() {
                  @Override
                  public void onNext(WriteResponse response) {
                    answer.complete(response);
                  }

                  @Override
                  public void onError(Throwable failure) {
                    answer.completeExceptionally(failure);
                  }

                  @Override
                  public void onCompleted() {}
                });
    stream.onNext(request);
    stream.onCompleted();
    return answer.join().getResults(0);
  }

  @Test
  void aPositionOrCommitWithTheSourcesLeaderEpochGoesOn() {
    // A promoted mirror has high epochs, as a topic has after years of elections.
    var aged = NewTopic.newBuilder().setName("epochs").setPartitions(1);
    aged.getCopyBuilder().setState(Copy.State.OPEN).setFirstLeaderEpoch(5000);
    var create = CreateTopicsRequest.newBuilder().addTopics(aged).build();
    source.cluster().anyBroker().admin().createTopics(create);
    source.write("epochs", "a=1", "b=2", "c=3");
    int newest = source.cluster().describe("epochs").getPartitions(0).getLeaderEpoch();
    assertThat(newest).isGreaterThan(5000);
    pair.copy("epochs").succeeded();
    var partition = new TopicPartition("epochs", 0);

    for (int epoch : List.of(1, newest)) {
      var brought = new OffsetAndMetadata(2, Optional.of(epoch), "");
      try (var consumer =
          JavaClients.consumer(target.cluster(), "group.id=brings", "enable.auto.commit=false")) {
        consumer.assign(List.of(partition));
        consumer.seek(partition, brought);
        assertThat(JavaClients.values(JavaClients.poll(consumer, 1))).containsExactly("3");
        consumer.commitSync(Map.of(partition, brought));
      }
      try (var consumer =
          JavaClients.consumer(target.cluster(), "group.id=brings", "enable.auto.commit=false")) {
        consumer.assign(List.of(partition));
        assertThat(JavaClients.values(JavaClients.poll(consumer, 1))).containsExactly("3");
      }
    }
  }

  @Test
  void anOpenTransactionRefusesThePromotionAndForceAbortsAndNamesIt() {
    source.create("open");
    source.write("open", "before=1");
    source.writeInTransaction("open", 7, 0, "undecided=1");
    source.write("open", "after=1");
    pair.copy("open").succeeded();
    pair.verify("open").succeeded();

    assertThat(pair.promote("open").exitedWith(1).err())
        .contains("open transaction in open-0 from offset 1", "No topic was opened");
    target.produce("open").exitedWith(1);

    assertThat(pair.promote("open --force").succeeded().out())
        .contains("Aborted the open transaction of producer 7 in open-0, from offset 1.");
    assertThat(target.read("open")).containsExactly("0:before=1", "2:after=1");
  }

  @Test
  void noKeyLivesOnThatTheSourceDeletedWhileTheMirrorWasStopped() {
    source.create("keys", FORGETFUL);
    source.write("keys", "gone=1", "kept=1");
    pair.copy("keys").succeeded();
    source.write("keys", "gone", "last=1");
    source.awaitCompactedAway("keys", 0L, 2L);

    assertThat(pair.copy("keys").succeeded().err()).contains("at offset 0", "copied anew");

    assertThat(target.read("keys")).containsExactly("1:kept=1", "3:last=1");
    long id = target.cluster().describe("keys").getId();
    source.write("keys", "kept=2", "kept=3", "last=2");
    source.awaitCompactedAway("keys", 1L, 3L, 4L);
    pair.copy("keys").succeeded();
    assertThat(target.cluster().describe("keys").getId())
        .as("keys that were only replaced need no new copy")
        .isEqualTo(id);
    assertThat(target.copies("keys").get(0).getCopy().getUncheckedPartitionsList()).isEmpty();
    pair.verify("keys").succeeded();
  }

  @Test
  void noAbortedRecordShowsWhoseMarkerTheSourceCompactedAway() {
    source.create("markers", FORGETFUL);
    source.writeInTransaction("markers", 7, 0, "aborted=1");
    pair.copy("markers").succeeded();
    source.endTransaction("markers", 7, false);
    source.writeInTransaction("markers", 7, 1, "committed=1");
    source.endTransaction("markers", 7, true);
    source.write("markers", "last=1");
    source.awaitCompactedAway("markers", 0L, 1L);

    assertThat(pair.copy("markers").succeeded().err()).contains("compacted a transaction away");

    assertThat(target.read("markers")).containsExactly("2:committed=1", "4:last=1");
  }

  @Test
  void aSourceThatHasTruncatedStopsTheTopic() {
    for (String topic : List.of("shorter", "regrown")) {
      source.create(topic);
      source.write(topic, "a=1");
      pair.copy(topic).succeeded();
      // As if it had been copied, and an unclean election then took it from the source.
      target.write(topic, "lost=1");
    }
    source.write("regrown", "other=1", "other=2");

    assertThat(pair.copy("shorter,regrown").exitedWith(1).err())
        .contains("has truncated shorter-0 to offset 1", "regrown-0 has other records at offset 1");

    source.write("shorter", "other=1", "other=2");
    source.trim("shorter", 2);
    assertThat(pair.copy("shorter").exitedWith(1).err()).contains("Topic shorter is stopped");
    assertThat(pair.promote("regrown").exitedWith(1).err()).contains("Topic regrown is stopped");
    for (String topic : List.of("shorter", "regrown")) {
      assertThat(target.read(topic)).containsExactly("0:a=1", "1:lost=1");
    }
  }

  @Test
  void aSourceTopicThatIsDeletedAndMadeAgainStopsTheTopic() {
    source.create("again");
    source.write("again", "a=1");
    pair.copy("again").succeeded();
    source.ok("topic delete again");
    assertThat(pair.copy("again").exitedWith(1).err()).contains("The source has no topic again");
    source.create("again");
    source.write("again", "b=1", "b=2");
    source.trim("again", 1);

    assertThat(pair.copy("again").exitedWith(1).err())
        .contains("deleted the topic and made it again");

    assertThat(target.read("again")).containsExactly("0:a=1");
    assertThat(target.ok("mirror status --topic again").out()).containsPattern("again +stopped");
  }

  @Test
  void theOffsetsThatRetentionTookFirstAreNamed() {
    source.create("overtaken");
    source.writeInTransaction("overtaken", 7, 0, "a=1");
    pair.copy("overtaken").succeeded();
    source.endTransaction("overtaken", 7, true);
    source.write("overtaken", "b=2", "c=3");
    source.trim("overtaken", 3);
    String missed = "deleted offsets 1 to 2 of overtaken-0 before they were copied";

    assertThat(pair.copy("overtaken").succeeded().err()).contains(missed);

    assertThat(target.read("overtaken")).containsExactly("3:c=3");
    assertThat(pair.promote("overtaken").succeeded().err()).contains(missed);
  }

  @Test
  void anEmptyPartitionThatStartsAboveZeroArrivesWithItsCommit() {
    source.create("emptied");
    source.write("emptied", "a=1", "b=2");
    source.trim("emptied", 2);
    source.commit("done", "emptied", 2);

    assertThat(pair.copy("emptied").succeeded().err()).doesNotContain("deleted offsets");

    assertThat(List.of(target.start("emptied"), target.end("emptied"))).containsOnly(2L);
    assertThat(target.committed("done", "emptied")).isEqualTo(2);
  }

  @Test
  void aGroupThatIsLiveOnTheTargetKeepsItsOffsets() {
    source.create("early");
    source.write("early", "a=1", "b=2", "c=3");
    pair.copy("early").succeeded();
    source.commit("live", "early", 3);
    source.commit("idle", "early", 3);
    var partition = new TopicPartition("early", 0);
    try (var consumer =
        JavaClients.consumer(target.cluster(), "group.id=live", "enable.auto.commit=false")) {
      consumer.subscribe(List.of("early"));
      JavaClients.poll(consumer, 3);
      consumer.commitSync(Map.of(partition, new OffsetAndMetadata(2)));

      assertThat(pair.copy("early").succeeded().err()).contains("Group live has members here");
      assertThat(target.committed("live", "early")).isEqualTo(2);
    }
    source.commit("live", "early", 1);
    source.commit("idle", "early", 1);

    pair.copy("early").succeeded();

    assertThat(target.committed("live", "early")).as("between two runs").isEqualTo(2);
    assertThat(target.committed("idle", "early")).as("reset at the source").isEqualTo(1);
  }

  @Test
  void aWrongAddressIsNamed() {
    String nobody = source.cluster().spareAddress();
    for (String address : List.of(nobody, source.cluster().anyBroker().httpAddress())) {
      assertThat(target.run("mirror run --timeout 1 --from " + address).exitedWith(1).err())
          .contains("the source does not answer at " + address);
    }
    assertThat(target.run("mirror run --from nonsense").exitedWith(2).err()).contains("HOST:PORT");
    assertThat(new Pair(target, target).mirror("run").exitedWith(1).err())
        .contains("this very cluster");
  }

  @Test
  void aTargetTopicWithOtherRecordsIsNamedAndNothingChanges() {
    for (String topic : List.of("taken", "vacant", "beside")) {
      source.create(topic);
      source.write(topic, "theirs=1");
    }
    target.create("taken");
    target.create("vacant");
    target.write("taken", "ours=1");

    assertThat(pair.copy("taken,vacant,beside").exitedWith(1).err())
        .contains("topic taken already has other records", "Nothing was changed");
    assertThat(pair.copy("taken --take-over").exitedWith(1).err())
        .contains("taken-0 differs from the source at offset 0", "Nothing was changed");

    assertThat(target.has("beside")).isFalse();
    assertThat(target.copies("vacant")).isEmpty();
    target.produce("taken").succeeded();
    pair.copy("vacant").succeeded();
    assertThat(target.read("vacant")).containsExactly("0:theirs=1");
  }
}
