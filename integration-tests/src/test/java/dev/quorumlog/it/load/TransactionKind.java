package dev.quorumlog.it.load;

import dev.quorumlog.it.kit.Cluster;

/** Which client, and which version of the protocol, a transactional producer uses. */
public enum TransactionKind {
  KAFKA_V1,
  KAFKA_V2,
  GRPC;

  TransactionalSender open(Cluster cluster, String id, String group) {
    return switch (this) {
      case KAFKA_V1 -> new KafkaTransactionalSender(cluster, id, group, 1);
      case KAFKA_V2 -> new KafkaTransactionalSender(cluster, id, group, 2);
      case GRPC -> new GrpcTransactionalSender(cluster, id, group);
    };
  }
}
