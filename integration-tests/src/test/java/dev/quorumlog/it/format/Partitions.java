package dev.quorumlog.it.format;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.BatchStream;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Header;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import java.util.ArrayList;
import java.util.List;

/** Writes exact batches to a cluster's partitions, and reads them whole. */
record Partitions(Cluster cluster) {
  void write(String topic, int partition, List<LogRecord> records) {
    ByteString batch = Contents.batch(Compression.NONE, records).buildShared();
    assertThat(write(topic, partition, batch)).isEqualTo(records.get(0).offset());
  }

  /** Gives the batch's first offset. */
  long write(String topic, int partition, ByteString batch) {
    Answer answer =
        Patience.await("the leader to take a batch")
            .until(() -> send(topic, partition, batch), each -> !needsResending(batch, each));
    assertThat(answer.isDone()).as("%s", answer).isTrue();
    return answer.offset();
  }

  private Answer send(String topic, int partition, ByteString batch) {
    try (var stream = new BatchStream(cluster.leader(topic, partition))) {
      return stream.send(new Partition(topic, partition), batch).join();
    }
  }

  /** After a start, each partition goes back to its preferred leader in its own time. */
  private static boolean needsResending(ByteString batch, Answer answer) {
    return answer.error().equals("NOT_LEADER_OR_FOLLOWER")
        && (answer.outcome() == Outcome.REFUSED || BatchHeader.of(batch).hasProducerId());
  }

  List<LogRecord> read(String topic, int partition) {
    var request = FetchRequest.newBuilder().setTopic(topic).setPartition(partition);
    var records = new ArrayList<LogRecord>();
    FetchResponse page;
    do {
      page = cluster.leader(topic, partition).log().fetch(request.build());
      page.getRecordsList().forEach(record -> records.add(convert(record)));
      request.setOffset(page.getNextOffset());
    } while (page.getNextOffset() < page.getEndOffset());
    return records;
  }

  static LogRecord convert(PlainRecord record) {
    return new LogRecord(
        record.getOffset(),
        record.getTimestamp(),
        record.hasKey() ? record.getKey() : null,
        record.hasValue() ? record.getValue() : null,
        record.getHeadersList().stream()
            .map(
                header -> new Header(header.getKey(), header.hasValue() ? header.getValue() : null))
            .toList());
  }
}
