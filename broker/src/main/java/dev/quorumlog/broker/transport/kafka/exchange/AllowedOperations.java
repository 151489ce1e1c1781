package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.v1.Grant;

/** What a client may do, as a bit for each of Kafka's ACL operations. */
public final class AllowedOperations {
  private static final int READ = 1 << 3;
  private static final int WRITE = 1 << 4;
  private static final int CREATE = 1 << 5;
  private static final int DELETE = 1 << 6;
  private static final int ALTER = 1 << 7;
  private static final int DESCRIBE = 1 << 8;
  private static final int CLUSTER_ACTION = 1 << 9;

  private static final int DESCRIBE_CONFIGS = 1 << 10;
  private static final int ALTER_CONFIGS = 1 << 11;
  private static final int IDEMPOTENT_WRITE = 1 << 12;

  private AllowedOperations() {}

  public static int onTopic(Rights rights, String topic) {
    return when(rights.show(Grant.Resource.TOPIC, topic), DESCRIBE | DESCRIBE_CONFIGS)
        | when(rights.allow(Grant.Right.READ, Grant.Resource.TOPIC, topic), READ)
        | when(rights.allow(Grant.Right.WRITE, Grant.Resource.TOPIC, topic), WRITE)
        | when(
            rights.allow(Grant.Right.ADMIN, Grant.Resource.TOPIC, topic),
            CREATE | DELETE | ALTER | ALTER_CONFIGS);
  }

  public static int onGroup(Rights rights, String group) {
    return when(rights.show(Grant.Resource.GROUP, group), DESCRIBE | DESCRIBE_CONFIGS)
        | when(rights.allow(Grant.Right.READ, Grant.Resource.GROUP, group), READ)
        | when(
            rights.allow(Grant.Right.ADMIN, Grant.Resource.GROUP, group), DELETE | ALTER_CONFIGS);
  }

  public static int onCluster(Rights rights) {
    return when(rights.show(Grant.Resource.CLUSTER, ""), DESCRIBE | DESCRIBE_CONFIGS)
        | when(rights.allowWritingSomeTopic(), IDEMPOTENT_WRITE)
        | when(rights.isEverything(), CREATE | ALTER | ALTER_CONFIGS | CLUSTER_ACTION);
  }

  private static int when(boolean allowed, int operations) {
    return allowed ? operations : 0;
  }
}
