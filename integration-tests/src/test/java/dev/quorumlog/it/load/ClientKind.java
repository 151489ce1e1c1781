package dev.quorumlog.it.load;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.consumer.GroupProtocol;

/** Which client a workload uses. */
public enum ClientKind {
  /** The Java client. */
  GRPC,
  /** Kafka's Java client. */
  KAFKA,
  /** Generated stubs and no retries; for producing only. */
  PLAIN;

  Sender sender(Cluster cluster, Acks acks, Duration kafkaDeliveryTimeout) {
    return switch (this) {
      case GRPC -> new GrpcSender(cluster, acks);
      case KAFKA -> new KafkaSender(cluster, acks, kafkaDeliveryTimeout);
      case PLAIN -> new PlainSender(cluster, acks);
    };
  }

  Member member(Cluster cluster, String group, List<String> topics, boolean readCommitted) {
    return switch (this) {
      case GRPC -> new GrpcMember(cluster, group, topics);
      case KAFKA -> new KafkaMember(cluster, group, topics, readCommitted, GroupProtocol.CLASSIC);
      case PLAIN -> throw new IllegalArgumentException("Plain calls join no group.");
    };
  }
}
