package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALL;
import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;

import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import dev.quorumlog.v1.Grant;
import java.util.List;
import java.util.stream.Stream;

/** What a rule means, and the rules that a grant is short for. */
public final class AclRules {
  /** As a name, a host or a user's name. */
  public static final String ANY = "*";

  public static final String CLUSTER_NAME = "kafka-cluster";
  public static final String USER_PREFIX = "User:";

  private AclRules() {}

  /** Whether the rule speaks of the operation. Only a rule that allows implies other operations. */
  public static boolean concerns(AclRule rule, AclRule.Operation wanted) {
    AclRule.Operation named = rule.getOperation();
    if (named == wanted || named == ALL) {
      return true;
    }
    return !rule.getDeny()
        && switch (wanted) {
          case DESCRIBE -> named == READ || named == WRITE || named == DELETE || named == ALTER;
          case DESCRIBE_CONFIGS -> named == ALTER_CONFIGS;
          default -> false;
        };
  }

  public static boolean isWildcard(AclRule rule) {
    return !rule.getPrefix() && rule.getName().equals(ANY);
  }

  static boolean coversMany(AclRule rule) {
    return rule.getPrefix() || isWildcard(rule);
  }

  /** The rules that give a user what the grant gives. */
  public static List<AclRule> of(String user, Grant grant) {
    List<AclRule.Operation> operations =
        switch (grant.getRight()) {
          case READ ->
              List.of(
                  grant.getResource() == Grant.Resource.CLUSTER ? DESCRIBE : READ,
                  DESCRIBE_CONFIGS);
          case WRITE -> List.of(WRITE, DESCRIBE_CONFIGS);
          case ADMIN -> List.of(ALL);
          default -> List.of();
        };
    return patterns(grant)
        .flatMap(
            pattern ->
                operations.stream()
                    .filter(
                        operation ->
                            operation != DESCRIBE_CONFIGS
                                || pattern.getResource() != Resource.TRANSACTIONAL_ID)
                    .map(
                        operation ->
                            pattern
                                .setPrincipal(USER_PREFIX + user)
                                .setHost(ANY)
                                .setOperation(operation)
                                .build()))
        .toList();
  }

  /** A grant on the cluster reaches all that is in it, which a rule on the cluster does not. */
  private static Stream<AclRule.Builder> patterns(Grant grant) {
    return switch (grant.getResource()) {
      case TOPIC -> Stream.of(pattern(Resource.TOPIC, grant));
      case GROUP -> Stream.of(pattern(Resource.GROUP, grant));
      case CLUSTER ->
          Stream.of(
              named(Resource.CLUSTER, CLUSTER_NAME),
              named(Resource.TOPIC, ANY),
              named(Resource.GROUP, ANY),
              named(Resource.TRANSACTIONAL_ID, ANY));
      default -> Stream.of();
    };
  }

  private static AclRule.Builder pattern(Resource resource, Grant grant) {
    return grant.getPrefix() && grant.getName().isEmpty()
        ? named(resource, ANY)
        : named(resource, grant.getName()).setPrefix(grant.getPrefix());
  }

  private static AclRule.Builder named(Resource resource, String name) {
    return AclRule.newBuilder().setResource(resource).setName(name);
  }
}
