package dev.quorumlog.it.load;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RecordMetadata;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** The Java producer. */
final class GrpcTransactionalSender implements TransactionalSender {
  private final Producer producer;
  private final Consumer consumer;

  GrpcTransactionalSender(Cluster cluster, String id, String group) {
    var connection =
        ConnectionSettings.of(cluster.grpcBootstrap()).withTimeout(Duration.ofSeconds(15));
    producer =
        Producer.builder(connection)
            .transactionalId(id)
            .transactionTimeout(Transactor.TIMEOUT)
            .build();
    consumer = Consumer.builder(connection).group(group).autoCommit(false).build();
    try {
      producer.initTransactions();
    } catch (QuorumlogException e) {
      vanish();
      throw e;
    }
  }

  @Override
  public void begin() {
    producer.beginTransaction();
  }

  @Override
  public CompletableFuture<Long> send(Partition to, byte[] value) {
    var record =
        ProducerRecord.of(
            to.topic(), ByteString.copyFrom(Values.keyOf(value)), ByteString.copyFrom(value));
    return producer.send(record.withPartition(to.number())).thenApply(RecordMetadata::offset);
  }

  @Override
  public void sendOffset(Partition of, long offset) {
    producer.sendOffsetsToTransaction(
        consumer, Map.of(new TopicPartition(of.topic(), of.number()), Position.at(offset)));
  }

  @Override
  public long committedOffset(Partition of) {
    var partition = new TopicPartition(of.topic(), of.number());
    Position committed = consumer.committed(List.of(partition)).get(partition);
    return committed == null ? -1 : committed.offset();
  }

  @Override
  public void commit() {
    producer.commitTransaction();
  }

  @Override
  public void abort() {
    producer.abortTransaction();
  }

  @Override
  public void vanish() {
    producer.close(Duration.ZERO);
    consumer.close();
  }
}
