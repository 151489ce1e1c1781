package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;

import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;

/** What one user may do. Immutable. */
public final class Rights {
  /** No right at all. */
  public static final Rights NONE = new Rights(RuleIndex.EMPTY);

  /** Every right, whatever the rules say. */
  public static final Rights ALL = new Rights(RuleIndex.EMPTY);

  private final RuleIndex rules;

  public Rights(RuleIndex rules) {
    this.rules = rules;
  }

  public boolean isEverything() {
    return this == ALL;
  }

  public boolean allow(AclRule.Operation operation, Resource resource, String name) {
    return isEverything()
        || rules.covering(resource, name).stream()
            .anyMatch(rule -> AclRules.concerns(rule, operation));
  }

  public boolean allowOnCluster(AclRule.Operation operation) {
    return allow(operation, Resource.CLUSTER, AclRules.CLUSTER_NAME);
  }

  /** Whether the user may know that it exists, and how it stands. */
  public boolean show(Resource resource, String name) {
    return allow(DESCRIBE, resource, name);
  }

  /** The right on the cluster covers every topic. */
  public boolean allowCreating(String topic) {
    return allowOnCluster(AclRule.Operation.CREATE)
        || allow(AclRule.Operation.CREATE, Resource.TOPIC, topic);
  }

  public boolean allowWritingSomeTopic() {
    return isEverything()
        || rules.rules().stream()
            .anyMatch(
                rule -> rule.getResource() == Resource.TOPIC && AclRules.concerns(rule, WRITE));
  }
}
