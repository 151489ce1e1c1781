package dev.quorumlog.it.load;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The Java producer. Its word that a record was not written is held against it. */
final class GrpcSender implements Sender {
  private final Producer producer;

  GrpcSender(Cluster cluster, Acks acks) {
    var connection =
        ConnectionSettings.of(cluster.grpcBootstrap()).withTimeout(Duration.ofSeconds(15));
    producer = Producer.builder(connection).acks(acks).idempotence(acks == Acks.ACKS_ALL).build();
  }

  @Override
  public CompletableFuture<Answer> send(Partition to, byte[] value) {
    var record =
        ProducerRecord.of(
            to.topic(), ByteString.copyFrom(Values.keyOf(value)), ByteString.copyFrom(value));
    return producer
        .send(record.withPartition(to.number()))
        .handle(
            (stored, failure) -> failure == null ? Answer.done(stored.offset()) : answer(failure));
  }

  private static Answer answer(Throwable failure) {
    return Throwables.getRootCause(failure) instanceof QuorumlogException refusal
            && !refusal.mayHaveBeenWritten()
        ? new Answer(Outcome.REFUSED, -1, refusal.code().name(), refusal.detail())
        : Answer.unknown(failure);
  }

  @Override
  public void close() {
    producer.close();
  }
}
