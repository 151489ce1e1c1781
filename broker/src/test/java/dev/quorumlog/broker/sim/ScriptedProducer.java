package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.TransactionalProducer;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** A transactional producer that a script steps by hand. A record is written as KEY=VALUE. */
final class ScriptedProducer {
  private final SimCluster cluster;
  private final Map<SimPartition, Integer> sequences = new HashMap<>();
  private TransactionalProducer producer;

  ScriptedProducer(SimCluster cluster, String transactionalId) {
    this.cluster = cluster;
    var init =
        InitTransactionsRequest.newBuilder()
            .setProducer(TransactionalProducer.newBuilder().setTransactionalId(transactionalId))
            .setTimeoutMs(600_000)
            .build();
    producer =
        patiently(() -> cluster.call(TransactionOperations.INIT_TRANSACTIONS, init)).getProducer();
  }

  long id() {
    return producer.getProducerId();
  }

  int epoch() {
    return producer.getProducerEpoch();
  }

  /** Its next batch for a partition. Each copy of it is as a retry would be. */
  Supplier<BatchWrite> batch(SimPartition log, String record) {
    int sequence = sequences.merge(log, 1, Integer::sum) - 1;
    BatchBuilder builder =
        recordOf(cluster, record).transactional().producer(id(), epoch(), sequence);
    var transaction = BatchWrite.Transaction.named(producer.getTransactionalId());
    return () -> writeOf(log, builder).in(transaction);
  }

  ScriptedProducer write(SimPartition log, String... records) {
    for (String record : records) {
      writePatiently(cluster, log, batch(log, record));
    }
    return this;
  }

  /** Returns once the decision is durable, which may be before the markers are. */
  ScriptedProducer end(boolean commit) {
    var end = EndTransactionRequest.newBuilder().setProducer(producer).setCommit(commit).build();
    producer =
        patiently(() -> cluster.call(TransactionOperations.END_TRANSACTION, end)).getProducer();
    sequences.clear();
    return this;
  }

  /** Writes a record that is in no transaction. */
  static void writePlain(SimCluster cluster, SimPartition log, String record) {
    writePatiently(cluster, log, () -> writeOf(log, recordOf(cluster, record)));
  }

  /** All at once, as one request would be. */
  static List<WriteResult> send(SimCluster cluster, int broker, List<BatchWrite> writes) {
    List<WriteResult> results = new ArrayList<>();
    cluster.node(broker).input(node -> node.append(writes, Acks.ACKS_ALL, 5000, results::addAll));
    cluster.time.runUntil(() -> !results.isEmpty(), SimCluster.PATIENCE_MILLIS);
    return results;
  }

  private static void writePatiently(
      SimCluster cluster, SimPartition log, Supplier<BatchWrite> write) {
    cluster.await(
        "a write to " + log + " is taken",
        () -> !send(cluster, log.leader(), List.of(write.get())).get(0).hasRefusal());
  }

  static BatchBuilder recordOf(SimCluster cluster, String record) {
    return new BatchBuilder()
        .append(
            cluster.nowMillis(),
            ByteString.copyFromUtf8(record.split("=", -1)[0]),
            ByteString.copyFromUtf8(record));
  }

  static BatchWrite writeOf(SimPartition log, BatchBuilder builder) {
    try {
      return new BatchWrite("", log.topic().id, log.number(), CheckedBatch.check(builder.build()));
    } catch (InvalidBatchException e) {
      throw new IllegalStateException(e);
    }
  }

  private <R> R patiently(Supplier<R> call) {
    for (int attempt = 0; ; attempt++) {
      try {
        return call.get();
      } catch (RefusedException e) {
        if (attempt == 10 || e.refusal().getCode() != ErrorCode.COORDINATOR_NOT_AVAILABLE) {
          throw e;
        }
        cluster.runFor(500);
      }
    }
  }
}
