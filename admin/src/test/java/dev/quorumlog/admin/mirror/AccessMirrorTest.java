package dev.quorumlog.admin.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import dev.quorumlog.v1.AclRule;
import org.junit.jupiter.api.Test;

class AccessMirrorTest {
  @Test
  void aRuleThatDeniesIsCopiedBeforeThoseThatItNarrows() {
    AclRule all = AclRule.newBuilder().setName("*").build();
    AclRule shop = AclRule.newBuilder().setName("shop.").setPrefix(true).build();
    AclRule payments = AclRule.newBuilder().setName("shop.payments").setDeny(true).build();

    assertThat(AccessMirror.deniesFirst(ImmutableSet.of(all, payments, shop)))
        .containsExactly(payments, all, shop);
  }
}
