package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALL;
import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;

import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclFilter;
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

  /** The name in a principal; empty unless it is a user's. */
  public static String userOf(String principal) {
    return principal.startsWith(USER_PREFIX) ? principal.substring(USER_PREFIX.length()) : "";
  }

  public static boolean matches(AclFilter filter, AclRule rule) {
    return matchesName(filter, rule)
        && (filter.getOperationValue() == 0 || filter.getOperation() == rule.getOperation())
        && (filter.getResourceValue() == 0 || filter.getResource() == rule.getResource())
        && (!filter.hasDeny() || filter.getDeny() == rule.getDeny())
        && (!filter.hasHost() || filter.getHost().equals(rule.getHost()))
        && (!filter.hasPrincipal() || filter.getPrincipal().equals(rule.getPrincipal()));
  }

  private static boolean matchesName(AclFilter filter, AclRule rule) {
    boolean same = !filter.hasName() || filter.getName().equals(rule.getName());
    return switch (filter.getPattern()) {
      case ANY -> same;
      case LITERAL -> same && !rule.getPrefix();
      case PREFIXED -> same && rule.getPrefix();
      case MATCH ->
          same
              || isWildcard(rule)
              || (rule.getPrefix() && filter.getName().startsWith(rule.getName()));
      case UNRECOGNIZED -> false;
    };
  }

  /** All of a user's rules, each once: those that its grants stand for, and the others. */
  public static List<AclRule> of(UserRecord user) {
    return Stream.concat(
            user.getGrantsList().stream().flatMap(grant -> of(user.getName(), grant).stream()),
            user.getRulesList().stream())
        .distinct()
        .toList();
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
      case TRANSACTIONAL_ID -> Stream.of(pattern(Resource.TRANSACTIONAL_ID, grant));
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
