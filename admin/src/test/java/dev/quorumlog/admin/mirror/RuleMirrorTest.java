package dev.quorumlog.admin.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class RuleMirrorTest {
  private static final AclRule ALL = rule("*").build();
  private static final AclRule SHOP = rule("shop.").setPrefix(true).build();
  private static final AclRule TOO_LONG = rule("shop." + "x".repeat(255)).setDeny(true).build();

  private final List<AclRule> target = new ArrayList<>();
  private final List<String> said = new ArrayList<>();
  private final RuleMirror mirror = new RuleMirror(this::create, target::removeAll, said::add);

  @Test
  void aRuleThatDeniesIsCopiedBeforeThoseThatItNarrows() {
    AclRule payments = rule("shop.payments").setDeny(true).build();

    mirror.copy(ImmutableSet.of(ALL, payments, SHOP));

    assertThat(target).startsWith(payments).containsExactlyInAnyOrder(payments, ALL, SHOP);
    assertThat(mirror.blockers()).isEmpty();
  }

  @Test
  void aRefusedDenyHoldsBackWhatItNarrowsAndNothingElse() {
    AclRule everybody = rule("*").setPrincipal("User:*").setOperation(Operation.ALL).build();
    AclRule bob = rule("*").setPrincipal("User:bob").build();
    AclRule other = rule("billing").build();
    AclRule describe = rule("*").setOperation(Operation.DESCRIBE).build();

    mirror.copy(Set.of(ALL, SHOP, everybody, TOO_LONG, bob, other, describe));

    assertThat(target).containsExactlyInAnyOrder(bob, other, describe);
    assertThat(mirror.blockers()).containsOnlyKeys(RuleMirror.describe(TOO_LONG));
    assertThat(said).singleElement().asString().contains("Blocked", TOO_LONG.getName(), "Too long");
  }

  @Test
  void aCopiedRuleIsTakenBackForAsLongAsARefusedDenyNarrowsIt() {
    mirror.copy(Set.of(SHOP));
    mirror.copy(Set.of(SHOP, TOO_LONG));
    mirror.copy(Set.of(SHOP, TOO_LONG));
    assertThat(target).isEmpty();
    assertThat(mirror.blockers()).hasSize(1);

    mirror.copy(Set.of(SHOP));
    assertThat(target).containsExactly(SHOP);
    assertThat(mirror.blockers()).isEmpty();
  }

  private Map<AclRule, String> create(List<AclRule> rules) {
    Map<AclRule, String> refused = new HashMap<>();
    for (AclRule rule : rules) {
      if (rule.equals(TOO_LONG)) {
        refused.put(rule, "Too long.");
      } else {
        target.add(rule);
      }
    }
    return refused;
  }

  private static AclRule.Builder rule(String name) {
    return AclRule.newBuilder()
        .setPrincipal("User:ann")
        .setHost("*")
        .setOperation(Operation.READ)
        .setResource(AclRule.Resource.GROUP)
        .setName(name);
  }
}
