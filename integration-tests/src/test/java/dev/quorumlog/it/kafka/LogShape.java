package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.FetchRequest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Every shape that cleaning can give a log. Each is one partition of {@link #TOPIC}. */
enum LogShape {
  NEVER_WRITTEN("", "", 0),
  ALL_DELETED("a b c", "", 3, 3),
  START_INSIDE_A_BATCH("a b c", "", 3, 1, 1, 2),
  START_INSIDE_A_GAP("a|a|a|b", "", 4, 1, 2, 3),
  START_PAST_THE_LAST_RECORD("a b -b", "", 3, 1),
  GAPS_BETWEEN_BATCHES("a|b|a|c|a", "", 5, 0, 1, 3, 4),
  THINNED_HEAD_AND_MIDDLE("a b c d|a c", "", 6, 0, 1, 3, 4, 5),
  THINNED_TAIL("a b -b", "", 3, 0, 0),
  THINNED_TAIL_AND_MORE("a b -b", "c", 4, 0, 0, 3),
  EMPTIED_LAST_BATCH("a|b|-b", "", 3, 0, 0),
  ONLY_AN_EMPTIED_BATCH("a|-a", "", 2, 0),
  EMPTIED_BATCH_AND_MORE("a|b|-b", "c", 4, 0, 0, 3),
  EMPTIED_FIRST_BATCH("a|-a", "c", 3, 0, 2),
  ONLY_A_TOMBSTONE("-a", "", 1, 0, 0);

  static final String TOPIC = "shapes";

  final long end;
  final long start;

  /** Of the records that are left. */
  final List<Long> offsets;

  private final String compacted;
  private final String later;

  LogShape(String compacted, String later, long end) {
    this(compacted, later, end, 0);
  }

  /** In the two lists of keys, "|" ends a batch and "-" marks a tombstone. */
  LogShape(String compacted, String later, long end, long start, long... offsets) {
    this.compacted = compacted;
    this.later = later;
    this.end = end;
    this.start = start;
    this.offsets = Arrays.stream(offsets).boxed().toList();
  }

  /** Each record that is left, as "PARTITION OFFSET". */
  static List<String> records() {
    return Stream.of(values())
        .flatMap(shape -> shape.offsets.stream().map(offset -> shape.ordinal() + " " + offset))
        .toList();
  }

  static void make(Cluster cluster) {
    cluster.createTopic(
        TOPIC, values().length, 1, "cleanup.policy=compact,delete", "delete.retention.ms=0");
    try (var producer = JavaClients.producer(cluster, "linger.ms=60000", "compression.type=gzip")) {
      for (LogShape shape : values()) {
        shape.write(producer, shape.compacted);
        if (shape.start > 0) {
          cluster
              .anyBroker()
              .admin()
              .deleteRecords(
                  DeleteRecordsRequest.newBuilder()
                      .setTopic(TOPIC)
                      .setPartition(shape.ordinal())
                      .setBeforeOffset(shape.start)
                      .build());
        }
      }
      for (LogShape shape : values()) {
        List<Long> left = shape.offsets.subList(0, shape.offsets.size() - shape.later.length());
        Patience.await(shape.name())
            .untilAsserted(() -> assertThat(shape.read(cluster)).isEqualTo(left));
      }
      // The next pass would remove an emptied batch that is no longer the last.
      cluster.cli().run("topic", "alter", TOPIC, "--config", "cleanup.policy=delete").succeeded();
      for (LogShape shape : values()) {
        shape.write(producer, shape.later);
      }
    }
  }

  private void write(KafkaProducer<String, String> producer, String batches) {
    for (String batch : batches.isEmpty() ? new String[0] : batches.split("\\|", -1)) {
      List<Future<?>> sent = new ArrayList<>();
      for (String key : batch.split(" ", -1)) {
        String value = key.startsWith("-") ? null : "v";
        sent.add(
            producer.send(new ProducerRecord<>(TOPIC, ordinal(), key.replace("-", ""), value)));
      }
      producer.flush();
      sent.forEach(Futures::getUnchecked);
    }
  }

  private List<Long> read(Cluster cluster) {
    var fetch = FetchRequest.newBuilder().setTopic(TOPIC).setPartition(ordinal()).build();
    return cluster.anyBroker().log().fetch(fetch).getRecordsList().stream()
        .map(record -> record.getOffset())
        .toList();
  }
}
