package dev.quorumlog.broker.service.proxy;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Header;
import dev.quorumlog.records.Partitioner;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Sorts a request's records into partitions, and into batches that their topic allows. */
final class Packing {
  /**
   * One batch.
   *
   * @param records the place in the request of each of its records
   */
  record Packed(int partition, List<Integer> records, ByteString bytes) {}

  /** A topic may allow far larger batches, but each reader of one must take all of it. */
  private static final int MAX_SHARED_BYTES = 1 << 20;

  /** Any broker may pack a producer's next request, so none can number its batches. */
  private static final int NO_SEQUENCE = -1;

  private Packing() {}

  /** The batches of each partition, in order. A record too large to share has one to itself. */
  static SortedMap<Integer, Deque<Packed>> pack(
      ProduceRequest request, TopicInfo topic, long nowMillis) {
    int limitBytes = Math.min(MAX_SHARED_BYTES, topic.getMaxMessageBytes());
    SortedMap<Integer, Deque<Packed>> batches = new TreeMap<>();
    assign(request, topic)
        .forEach(
            (partition, records) -> {
              Deque<Packed> queue = new ArrayDeque<>();
              for (int first = 0;
                  first < records.size();
                  first += queue.getLast().records().size()) {
                List<Integer> rest = records.subList(first, records.size());
                queue.add(packNext(request, partition, rest, limitBytes, nowMillis));
              }
              batches.put(partition, queue);
            });
    return batches;
  }

  /** Refuses a request that no topic could take, before one is created for it. */
  static void check(ProduceRequest request) {
    if (request.getAcks() == Acks.UNRECOGNIZED) {
      throw new RefusedException(Refusals.unknownAcks());
    }
    if (request.getRecordsCount() == 0) {
      throw RefusedException.invalid("The request holds no records.");
    }
    if (request.hasTransaction()) {
      check(request.getTransaction(), request.getAcks());
    }
    for (int i = 0; i < request.getRecordsCount(); i++) {
      long timestamp = request.getRecords(i).getTimestamp();
      if (timestamp < -1) {
        throw new RefusedException(
            ErrorCode.INVALID_TIMESTAMP,
            "Record %d has timestamp %d. Give milliseconds since 1970, or none."
                .formatted(i, timestamp));
      }
    }
  }

  private static void check(TransactionalProducer producer, Acks acks) {
    if (acks != Acks.ACKS_ALL) {
      throw RefusedException.invalid("A write in a transaction needs ACKS_ALL.");
    }
    if (producer.getTransactionalId().isEmpty()
        || producer.getProducerId() < 0
        || producer.getProducerEpoch() < 0
        || producer.getProducerEpoch() > Short.MAX_VALUE) {
      throw RefusedException.invalid(
          "`transaction` must be the producer that InitTransactions or the last EndTransaction gave.");
    }
  }

  private static SortedMap<Integer, List<Integer>> assign(ProduceRequest request, TopicInfo topic) {
    int unkeyed =
        request.hasPartition()
            ? Routes.partition(topic, request.getPartition()).getPartition()
            : anyPartition(topic);
    SortedMap<Integer, List<Integer>> assigned = new TreeMap<>();
    for (int i = 0; i < request.getRecordsCount(); i++) {
      PlainRecord record = request.getRecords(i);
      int partition =
          record.hasKey() && !request.hasPartition()
              ? Partitioner.forKey(record.getKey(), topic.getPartitionsCount())
              : unkeyed;
      assigned.computeIfAbsent(partition, unseen -> new ArrayList<>()).add(i);
    }
    return assigned;
  }

  /** One that has a leader, if any has. */
  private static int anyPartition(TopicInfo topic) {
    int count = topic.getPartitionsCount();
    int start = ThreadLocalRandom.current().nextInt(count);
    for (int i = 0; i < count; i++) {
      if (topic.getPartitions((start + i) % count).hasLeader()) {
        return (start + i) % count;
      }
    }
    return start;
  }

  private static Packed packNext(
      ProduceRequest request, int partition, List<Integer> rest, int limitBytes, long nowMillis) {
    long bytes = BatchHeader.SIZE;
    int count = 0;
    for (int index : rest) {
      PlainRecord record = request.getRecords(index);
      long bound = BatchBuilder.recordSizeBound(key(record), value(record), headers(record));
      if (count > 0 && bytes + bound > limitBytes) {
        break;
      }
      bytes += bound;
      count++;
    }
    BatchBuilder batch = new BatchBuilder(Compression.NONE, Math.toIntExact(bytes));
    if (request.hasTransaction()) {
      TransactionalProducer producer = request.getTransaction();
      batch
          .producer(producer.getProducerId(), producer.getProducerEpoch(), NO_SEQUENCE)
          .transactional();
    }
    for (int index : rest.subList(0, count)) {
      PlainRecord record = request.getRecords(index);
      long timestamp = record.hasTimestamp() ? record.getTimestamp() : nowMillis;
      batch.append(timestamp, key(record), value(record), headers(record));
    }
    return new Packed(partition, rest.subList(0, count), batch.buildShared());
  }

  private static @Nullable ByteString key(PlainRecord record) {
    return record.hasKey() ? record.getKey() : null;
  }

  private static @Nullable ByteString value(PlainRecord record) {
    return record.hasValue() ? record.getValue() : null;
  }

  private static List<Header> headers(PlainRecord record) {
    if (record.getHeadersCount() == 0) {
      return List.of();
    }
    return record.getHeadersList().stream()
        .map(header -> new Header(header.getKey(), header.hasValue() ? header.getValue() : null))
        .toList();
  }
}
