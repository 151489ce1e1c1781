package dev.quorumlog.it.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * A cluster whose logs a test shapes batch by batch, in partition 0. A record is KEY=VALUE or KEY.
 */
record Site(Cluster cluster) {
  Cli.Result run(String command) {
    return cluster.cli().run(command.split(" "));
  }

  Cli.Result ok(String command) {
    return run(command).succeeded();
  }

  Admin admin() {
    return Admin.create(ConnectionSettings.of(cluster.grpcBootstrap()));
  }

  void create(String topic, String... settings) {
    cluster.createTopic(topic, 1, 1, settings);
  }

  /** One batch for each. */
  void write(String topic, String... records) {
    for (String record : records) {
      append(topic, MemoryRecords.withRecords(end(topic), Compression.NONE, recordOf(record)));
    }
  }

  void writeInTransaction(String topic, long producer, int sequence, String record) {
    append(
        topic,
        MemoryRecords.withTransactionalRecords(
            end(topic), Compression.NONE, producer, (short) 0, sequence, 0, recordOf(record)));
  }

  void endTransaction(String topic, long producer, boolean commit) {
    var marker =
        new EndTransactionMarker(commit ? ControlRecordType.COMMIT : ControlRecordType.ABORT, 0);
    append(
        topic,
        MemoryRecords.withEndTransactionMarker(
            end(topic), System.currentTimeMillis(), 0, producer, (short) 0, marker));
  }

  static SimpleRecord recordOf(String text) {
    String[] parts = text.split("=", 2);
    return new SimpleRecord(
        System.currentTimeMillis(),
        parts[0].getBytes(UTF_8),
        parts.length == 1 ? null : parts[1].getBytes(UTF_8));
  }

  /** A closed topic takes it as if from its mirror. */
  void append(String topic, MemoryRecords batch) {
    var request =
        RestoreBatchesRequest.newBuilder()
            .setTopic(topic)
            .setExpectedEndOffset(end(topic))
            .addBatches(ByteString.copyFrom(batch.buffer()));
    copies(topic).stream()
        .filter(copy -> copy.getCopy().getState() != Copy.State.OPEN)
        .forEach(copy -> request.setTopicId(copy.getTopicId()));
    cluster.anyBroker().admin().restoreBatches(request.build());
  }

  List<CopiedTopic> copies(String topic) {
    return CopiesGrpc.newBlockingStub(cluster.anyBroker().channel())
        .describeCopies(DescribeCopiesRequest.newBuilder().addTopics(topic).build())
        .getTopicsList();
  }

  long start(String topic) {
    return offset(topic, OffsetQuery.Kind.EARLIEST);
  }

  long end(String topic) {
    return offset(topic, OffsetQuery.Kind.LATEST);
  }

  private long offset(String topic, OffsetQuery.Kind kind) {
    var request = ListOffsetsRequest.newBuilder();
    request
        .addQueriesBuilder()
        .setTopic(topic)
        .setKind(kind)
        .setIsolation(Isolation.READ_UNCOMMITTED);
    return cluster.anyBroker().log().listOffsets(request.build()).getAnswers(0).getOffset();
  }

  void trim(String topic, long before) {
    var request = DeleteRecordsRequest.newBuilder().setTopic(topic).setBeforeOffset(before);
    cluster.anyBroker().admin().deleteRecords(request.build());
  }

  /** The committed records, each as OFFSET:KEY=VALUE. */
  List<String> read(String topic) {
    List<String> records = new ArrayList<>();
    var request = FetchRequest.newBuilder().setTopic(topic).setOffset(start(topic));
    while (true) {
      FetchResponse page = cluster.anyBroker().log().fetch(request.build());
      for (PlainRecord each : page.getRecordsList()) {
        String value = each.hasValue() ? "=" + each.getValue().toStringUtf8() : "";
        records.add(each.getOffset() + ":" + each.getKey().toStringUtf8() + value);
      }
      if (page.getNextOffset() <= request.getOffset()) {
        return records;
      }
      request.setOffset(page.getNextOffset());
    }
  }

  /** The offsets of the stored batches that are not empty, markers and aborted ones among them. */
  List<Long> storedOffsets(String topic) {
    var read =
        PartitionRead.newBuilder()
            .setTopic(topic)
            .setOffset(start(topic))
            .setIsolation(Isolation.READ_UNCOMMITTED)
            .setAsStored(true);
    return cluster.anyBroker().admin().readBatches(read.build()).getBatchesList().stream()
        .map(BatchHeader::of)
        .filter(header -> header.recordCount() > 0)
        .map(BatchHeader::baseOffset)
        .toList();
  }

  /** Waits until compaction has taken those, tombstones and markers too. */
  void awaitCompactedAway(String topic, Long... offsets) {
    Patience.await("compaction of " + topic)
        .until(() -> Collections.disjoint(storedOffsets(topic), List.of(offsets)));
  }

  void commit(String group, String topic, long offset) {
    var request = CommitOffsetsRequest.newBuilder().setGroup(group);
    request.addOffsetsBuilder().setTopic(topic).setOffset(offset).setLeaderEpoch(1);
    Patience.await("a commit")
        .until(
            () ->
                cluster.anyBroker().groups().commitOffsets(request.build()).getResults(0).getCode()
                    == ErrorCode.NONE);
  }

  /** -1 if there is none. */
  long committed(String group, String topic) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group);
    request.addPartitionsBuilder().setTopic(topic);
    return cluster.anyBroker().groups().fetchOffsets(request.build()).getOffsets(0).getOffset();
  }

  Cli.Result produce(String topic) {
    return cluster.cli().stdin("new\n").run("produce", topic);
  }

  boolean has(String topic) {
    return !cluster.describe(topic).hasRefusal();
  }
}
