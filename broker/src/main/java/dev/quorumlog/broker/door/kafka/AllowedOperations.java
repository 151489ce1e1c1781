package dev.quorumlog.broker.door.kafka;

/** What a client may do, as a bit for each of Kafka's ACL operations: everything that applies. */
final class AllowedOperations {
  private static final int READ = 1 << 3;
  private static final int WRITE = 1 << 4;
  private static final int CREATE = 1 << 5;
  private static final int DELETE = 1 << 6;
  private static final int ALTER = 1 << 7;
  private static final int DESCRIBE = 1 << 8;
  private static final int CLUSTER_ACTION = 1 << 9;
  private static final int CONFIGS = 1 << 10 | 1 << 11;
  private static final int IDEMPOTENT_WRITE = 1 << 12;

  static final int ON_TOPIC = READ | WRITE | CREATE | DELETE | ALTER | DESCRIBE | CONFIGS;
  static final int ON_GROUP = READ | DELETE | DESCRIBE | CONFIGS;
  static final int ON_CLUSTER =
      CREATE | ALTER | DESCRIBE | CLUSTER_ACTION | CONFIGS | IDEMPOTENT_WRITE;

  private AllowedOperations() {}
}
