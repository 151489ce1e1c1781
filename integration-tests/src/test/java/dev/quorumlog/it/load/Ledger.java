package dev.quorumlog.it.load;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Checker;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.stream.IntStream;

/** Writes numbered records to one partition, a step at a time, and remembers every answer. */
public final class Ledger {
  private static final int VALUE_BYTES = 100;

  private final Cluster cluster;
  private final Partition partition;
  private final History history = new History();
  private final InitProducerResponse producer;
  private int appended;
  private int attempts;

  /** Records that can be sent any number of times. */
  public record Batch(int firstSequence, List<String> names, ByteString bytes) {}

  public Ledger(Cluster cluster, String topic) {
    this(cluster, new Partition(topic, 0));
  }

  public Ledger(Cluster cluster, Partition partition) {
    this.cluster = cluster;
    this.partition = partition;
    producer =
        Patience.await("a producer id")
            .until(
                () ->
                    cluster
                        .anyBroker()
                        .log()
                        .initProducer(InitProducerRequest.getDefaultInstance()),
                answer -> true);
  }

  public Partition partition() {
    return partition;
  }

  /** The name of the record with this number, counting from 0. */
  public String name(int number) {
    return partition + "#" + number;
  }

  /**
   * Writes one batch with {@code acks=all}, however many tries it takes. Gives its first offset.
   */
  public long append(int count) {
    return append(count, VALUE_BYTES);
  }

  public long append(int count, int valueBytes) {
    return deliver(nextBatch(count, valueBytes));
  }

  public Batch nextBatch(int count, int valueBytes) {
    int first = appended;
    appended += count;
    List<String> names = IntStream.range(first, appended).mapToObj(this::name).toList();
    var batch =
        new BatchBuilder().producer(producer.getProducerId(), producer.getProducerEpoch(), first);
    for (String name : names) {
      batch.append(
          System.currentTimeMillis(), null, ByteString.copyFrom(Values.of(name, valueBytes)));
    }
    return new Batch(first, names, batch.buildShared());
  }

  /** Sends the batch until it is acknowledged, and gives its first offset. */
  public long deliver(Batch batch) {
    long offset =
        Patience.await(partition + " takes a write")
            .until(() -> sendToLeader(batch), Answer::isDone)
            .offset();
    for (int i = 0; i < batch.names.size(); i++) {
      note("batches", batch.firstSequence + i, batch.names.get(i), true, Answer.done(offset + i));
    }
    return offset;
  }

  private Answer sendToLeader(Batch batch) {
    try (var stream = new BatchStream(cluster.leader(partition.topic(), partition.number()))) {
      return stream.send(partition, batch.bytes).join();
    }
  }

  /** Sends one plain record to this broker, once. */
  public Answer attempt(Node via, Acks acks) {
    String name = partition + "#attempt" + attempts++;
    Answer answer = Answer.toProduce(via.log(), partition, Values.of(name, VALUE_BYTES), acks);
    note("attempts", attempts, name, acks == Acks.ACKS_ALL, answer);
    return answer;
  }

  /** Tries until a write is refused with this error. No try may be acknowledged on the way. */
  public Answer awaitRefusal(Acks acks, String error) {
    return Patience.await(partition + " refuses with " + error)
        .until(
            () -> {
              Answer answer = attempt(cluster.anyBroker(), acks);
              assertThat(answer.outcome())
                  .as("a write to %s", partition)
                  .isNotEqualTo(Outcome.DONE);
              return answer;
            },
            answer -> answer.outcome() == Outcome.REFUSED && answer.error().equals(error));
  }

  /** Notes whatever this broker serves just now, and says how many records that was. */
  public int peek(Node via) {
    try {
      var records = via.log().fetch(Logs.request(partition).setMaxRecords(10_000).build());
      records.getRecordsList().stream()
          .map(record -> Logs.stored(partition, record))
          .forEach(r -> history.add(new Event.Read("peek", partition, r.offset(), r.value(), 0)));
      return records.getRecordsCount();
    } catch (StatusRuntimeException unavailable) {
      return 0;
    }
  }

  private void note(String writer, long sequence, String name, boolean durable, Answer answer) {
    long now = history.nowMicros();
    history.add(
        new Event.Write(
            writer,
            sequence,
            partition,
            name,
            durable,
            answer.outcome(),
            answer.offset(),
            now,
            now));
  }

  /** Checks the whole log against every answer so far. */
  public void verify() {
    var complete = new History();
    history.events().forEach(complete::add);
    Logs.read(cluster, partition).forEach(complete::add);
    Logs.assertNone(Checker.check(complete));
  }
}
