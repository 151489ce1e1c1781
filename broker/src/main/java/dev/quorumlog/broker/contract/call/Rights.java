package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;

import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one user may do from one address. Immutable. */
public final class Rights {
  /** No right at all. */
  public static final Rights NONE = new Rights(List.of(), "", null);

  /** Every right, whatever the rules say. */
  public static final Rights ALL = new Rights(List.of(), "", null);

  /** Ends a name that no rule has, and so stands for all the names with some prefix. */
  private static final String UNNAMED = "\0";

  private final List<RuleIndex> held;
  private final String host;
  private final @Nullable RuleIndex guarded;

  /**
   * @param held the user's rules, and those for everybody
   * @param guarded all users' rules, if what none of them covers is open to anybody
   */
  public Rights(List<RuleIndex> held, String host, @Nullable RuleIndex guarded) {
    this.held = held;
    this.host = host;
    this.guarded = guarded;
  }

  public boolean isEverything() {
    return this == ALL;
  }

  public boolean allow(AclRule.Operation operation, Resource resource, String name) {
    if (isEverything()) {
      return true;
    }
    List<AclRule> deciding = deciding(operation, resource, name);
    return deciding.isEmpty()
        ? guarded != null && guarded.covering(resource, name).isEmpty()
        : !deciding.get(0).getDeny();
  }

  /** The rules that deny it or, if there is none, those that allow it. */
  public List<AclRule> deciding(AclRule.Operation operation, Resource resource, String name) {
    List<AclRule> allowing = new ArrayList<>();
    List<AclRule> denying = new ArrayList<>();
    for (RuleIndex rules : held) {
      for (AclRule rule : rules.covering(resource, name)) {
        if (AclRules.concerns(rule, operation) && Hosts.cover(rule.getHost(), host)) {
          (rule.getDeny() ? denying : allowing).add(rule);
        }
      }
    }
    return denying.isEmpty() ? allowing : denying;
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
    return allow(WRITE, Resource.TOPIC, UNNAMED)
        || held.stream()
            .flatMap(rules -> rules.rules().stream())
            .filter(rule -> rule.getResource() == Resource.TOPIC && !rule.getDeny())
            .filter(rule -> AclRules.concerns(rule, WRITE) && !AclRules.isWildcard(rule))
            .map(Rights::sampleName)
            .anyMatch(name -> allow(WRITE, Resource.TOPIC, name));
  }

  /** Whether there can be no topic, now or later, that the user may not read. */
  boolean allowReadingEveryTopic() {
    return allow(AclRule.Operation.READ, Resource.TOPIC, UNNAMED)
        && Stream.concat(held.stream(), Stream.ofNullable(guarded))
            .flatMap(rules -> rules.rules().stream())
            .filter(rule -> rule.getResource() == Resource.TOPIC)
            .allMatch(rule -> allow(AclRule.Operation.READ, Resource.TOPIC, sampleName(rule)));
  }

  private static String sampleName(AclRule rule) {
    return rule.getPrefix() ? rule.getName() + UNNAMED : rule.getName();
  }
}
