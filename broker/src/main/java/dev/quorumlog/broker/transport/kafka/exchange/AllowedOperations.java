package dev.quorumlog.broker.transport.kafka.exchange;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.CLUSTER_ACTION;
import static dev.quorumlog.v1.AclRule.Operation.CREATE;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.IDEMPOTENT_WRITE;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;

import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.v1.AclRule.Operation;
import dev.quorumlog.v1.AclRule.Resource;
import java.util.stream.Stream;

/** What a client may do, as a bit for each of Kafka's ACL operations. */
public final class AllowedOperations {
  private AllowedOperations() {}

  public static int onTopic(Rights rights, String topic) {
    return bits(rights, Resource.TOPIC, topic, READ, WRITE, CREATE, DELETE, ALTER);
  }

  public static int onGroup(Rights rights, String group) {
    return bits(rights, Resource.GROUP, group, READ, DELETE);
  }

  public static int onCluster(Rights rights) {
    return bits(
        rights,
        Resource.CLUSTER,
        AclRules.CLUSTER_NAME,
        CREATE,
        ALTER,
        CLUSTER_ACTION,
        IDEMPOTENT_WRITE);
  }

  private static int bits(Rights rights, Resource resource, String name, Operation... particular) {
    return Stream.concat(
            Stream.of(DESCRIBE, DESCRIBE_CONFIGS, ALTER_CONFIGS), Stream.of(particular))
        .filter(operation -> rights.allow(operation, resource, name))
        .mapToInt(operation -> 1 << operation.getNumber())
        .sum();
  }
}
