package dev.quorumlog.admin.mirror;

import static java.util.function.Predicate.not;

import com.google.common.collect.Sets;
import com.google.common.net.InetAddresses;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Operation;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** Copies ACL rules so that, wherever it stops and whatever is refused, they allow no more here. */
final class RuleMirror {
  private static final String EVERYBODY = "User:*";
  private static final Set<Operation> IMPLY_DESCRIBE =
      Set.of(Operation.READ, Operation.WRITE, Operation.DELETE, Operation.ALTER);

  private final Function<List<AclRule>, Map<AclRule, String>> create;
  private final Consumer<List<AclRule>> delete;
  private final Consumer<String> say;
  private Set<AclRule> carried = Set.of();
  private Map<String, String> blockers = Map.of();

  /** {@code create} answers with the rules that were refused, and why. */
  RuleMirror(
      Function<List<AclRule>, Map<AclRule, String>> create,
      Consumer<List<AclRule>> delete,
      Consumer<String> say) {
    this.create = create;
    this.delete = delete;
    this.say = say;
  }

  Map<String, String> blockers() {
    return blockers;
  }

  void copy(Set<AclRule> rules) {
    Set<AclRule> wanted = new HashSet<>(rules);
    Map<String, String> blocked = new TreeMap<>();
    create
        .apply(denying(Sets.difference(rules, carried)))
        .forEach(
            (deny, why) -> {
              if (deny.getResource() == AclRule.Resource.UNRECOGNIZED
                  || deny.getOperation() == Operation.UNRECOGNIZED) {
                // What it denies, such as delegation tokens, does not exist here.
                warn(deny, why);
              } else {
                List<AclRule> narrowed =
                    allowing(rules).stream().filter(allow -> narrows(deny, allow)).toList();
                wanted.remove(deny);
                narrowed.forEach(wanted::remove);
                blocked.put(describe(deny), blocker(deny, why, narrowed));
              }
            });
    blockers = blocked;
    blocked.values().forEach(note -> say.accept("Blocked: " + note));
    create.apply(allowing(Sets.difference(wanted, carried))).forEach(this::warn);
    delete.accept(allowing(Sets.difference(carried, wanted)));
    delete.accept(denying(Sets.difference(carried, wanted)));
    carried = wanted;
  }

  private void warn(AclRule rule, String why) {
    say.accept("Warning: the rule %s is not copied: %s".formatted(describe(rule), why));
  }

  private static String blocker(AclRule deny, String why, List<AclRule> narrowed) {
    String heldBack =
        narrowed.isEmpty()
            ? ""
            : " The rules that it narrows are held back; revoke any that an earlier run copied: %s."
                .formatted(Words.some(narrowed.stream().map(RuleMirror::describe).toList()));
    return "The rule %s cannot be copied: %s%s Change it at the source, or add --without-access."
        .formatted(describe(deny), why, heldBack);
  }

  private static List<AclRule> denying(Set<AclRule> rules) {
    return rules.stream().filter(AclRule::getDeny).toList();
  }

  private static List<AclRule> allowing(Set<AclRule> rules) {
    return rules.stream().filter(not(AclRule::getDeny)).toList();
  }

  /** Whether some request may meet both. */
  private static boolean narrows(AclRule deny, AclRule allow) {
    return deny.getResourceValue() == allow.getResourceValue()
        && (coversName(deny, allow.getName()) || coversName(allow, deny.getName()))
        && (deny.getPrincipal().equals(allow.getPrincipal())
            || deny.getPrincipal().equals(EVERYBODY)
            || allow.getPrincipal().equals(EVERYBODY))
        && takesFrom(deny.getOperation(), allow.getOperation())
        && !areDifferentAddresses(deny.getHost(), allow.getHost());
  }

  private static boolean coversName(AclRule rule, String name) {
    return rule.getPrefix()
        ? name.startsWith(rule.getName())
        : rule.getName().equals("*") || rule.getName().equals(name);
  }

  private static boolean takesFrom(Operation denied, Operation allowed) {
    return denied == allowed
        || denied == Operation.ALL
        || allowed == Operation.ALL
        || (denied == Operation.DESCRIBE && IMPLY_DESCRIBE.contains(allowed))
        || (denied == Operation.DESCRIBE_CONFIGS && allowed == Operation.ALTER_CONFIGS);
  }

  private static boolean areDifferentAddresses(String one, String other) {
    return !(one + other).contains("%")
        && InetAddresses.isInetAddress(one)
        && InetAddresses.isInetAddress(other)
        && !InetAddresses.forString(one).equals(InetAddresses.forString(other));
  }

  static String describe(AclRule rule) {
    return "(%s %s from %s to %s %s %s%s)"
        .formatted(
            rule.getDeny() ? "deny" : "allow",
            rule.getPrincipal(),
            rule.getHost(),
            rule.getOperation(),
            rule.getResource(),
            rule.getName(),
            rule.getPrefix() ? "..." : "");
  }
}
