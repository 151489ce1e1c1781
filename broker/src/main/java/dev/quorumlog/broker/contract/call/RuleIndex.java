package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Multimaps;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the rules that cover a name with one look-up for each length of prefix, however many rules
 * there are. Immutable.
 */
public final class RuleIndex {
  public static final RuleIndex EMPTY = new RuleIndex(List.of());

  private final List<AclRule> rules;
  private final ImmutableListMultimap<String, AclRule> byName;
  private final int[] prefixLengths;

  public RuleIndex(List<AclRule> rules) {
    this.rules = List.copyOf(rules);
    byName = Multimaps.index(rules, RuleIndex::key);
    prefixLengths =
        rules.stream()
            .filter(AclRules::coversMany)
            .mapToInt(rule -> key(rule).length())
            .distinct()
            .sorted()
            .toArray();
  }

  public List<AclRule> rules() {
    return rules;
  }

  /** The rules about this resource, whatever their operations and hosts. */
  public List<AclRule> covering(Resource resource, String name) {
    if (rules.isEmpty()) {
      return List.of();
    }
    List<AclRule> found = new ArrayList<>();
    for (int length : prefixLengths) {
      if (length >= name.length()) {
        break;
      }
      for (AclRule rule : byName.get(name.substring(0, length))) {
        if (rule.getResource() == resource && AclRules.coversMany(rule)) {
          found.add(rule);
        }
      }
    }
    for (AclRule rule : byName.get(name)) {
      if (rule.getResource() == resource) {
        found.add(rule);
      }
    }
    return found;
  }

  /** The wildcard is the empty prefix. */
  private static String key(AclRule rule) {
    return AclRules.isWildcard(rule) ? "" : rule.getName();
  }
}
