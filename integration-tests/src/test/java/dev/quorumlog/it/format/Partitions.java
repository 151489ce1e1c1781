package dev.quorumlog.it.format;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.BatchStream;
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
    try (var stream = new BatchStream(cluster.leader(topic, partition))) {
      Answer answer = stream.send(new Partition(topic, partition), batch).join();
      assertThat(answer.isDone()).as("%s", answer).isTrue();
      return answer.offset();
    }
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
