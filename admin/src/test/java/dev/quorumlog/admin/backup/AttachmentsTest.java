package dev.quorumlog.admin.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.StoredUser;
import java.util.List;
import org.junit.jupiter.api.Test;

class AttachmentsTest {
  @Test
  void rulesThatDenyAreRestoredInACallBeforeAnyThatAllows() {
    AclRule allow = AclRule.newBuilder().setName("*").build();
    AclRule deny = AclRule.newBuilder().setName("payroll").setDeny(true).build();
    StoredUser everybody = StoredUser.newBuilder().setName("*").addRules(allow).build();
    StoredUser denied = StoredUser.newBuilder().setName("ann").addRules(deny).build();
    StoredUser ann = denied.toBuilder().addRules(allow).build();

    assertThat(Attachments.importCalls(List.of(everybody, ann)))
        .containsExactly(List.of(denied), List.of(everybody, ann));
  }
}
