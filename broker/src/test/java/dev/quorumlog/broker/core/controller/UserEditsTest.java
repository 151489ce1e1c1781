package dev.quorumlog.broker.core.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.internal.CredentialChange;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.ScramSecret;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.Grant;
import java.util.Set;
import org.junit.jupiter.api.Test;

class UserEditsTest {
  private static final UserRecord ANN = UserRecord.newBuilder().setName("ann").build();
  private static final Grant READS =
      Grant.newBuilder()
          .setRight(Grant.Right.READ)
          .setResource(Grant.Resource.TOPIC)
          .setName("orders")
          .build();

  @Test
  void toDeleteOneRuleOfAGrantLeavesExactlyTheOthers() {
    Grant watches = READS.toBuilder().setResource(Grant.Resource.CLUSTER).clearName().build();
    UserRecord user = ANN.toBuilder().addGrants(READS).addGrants(watches).build();
    for (AclRule gone : AclRules.of(user)) {
      UserRecord after = UserEdits.without(user, Set.of(gone));

      assertThat(AclRules.of(after))
          .hasSameElementsAs(Sets.difference(Set.copyOf(AclRules.of(user)), Set.of(gone)));
      assertThat(after.getGrantsCount()).isOne();
    }
  }

  @Test
  void aRevokeTakesTheRulesThatRepeatItsGrant() {
    UserRecord user =
        ANN.toBuilder().addGrants(READS).addAllRules(AclRules.of("ann", READS)).build();
    var revoke =
        UserChange.newBuilder().setRevoke(ChangeRightsRequest.newBuilder().addGrants(READS));

    assertThat(UserEdits.apply(user, revoke.build())).isEqualTo(ANN);
  }

  @Test
  void kafkasCallReplacesAllOfOurPasswordButOnlyOneOfItsOwnCredentials() {
    Password.Builder ours =
        Password.newBuilder().setStamp(1).setSha256(secret(1)).setSha512(secret(1));
    UserRecord user = ANN.toBuilder().setPassword(ours.setOld(ours.build())).build();

    user = set(user, Password.newBuilder().setStamp(2).setSha512(secret(2)));
    assertThat(user.getPassword().hasSha256() || user.getPassword().hasOld()).isFalse();
    user = set(user, Password.newBuilder().setStamp(3).setSha256(secret(3)));
    assertThat(user.getPassword().getStamp()).as("to add one ends no connection").isEqualTo(2);
    user = set(user, Password.newBuilder().setStamp(4).setSha256(secret(4)));
    assertThat(user.getPassword().getStamp()).isEqualTo(4);
    assertThat(user.getPassword().getSha512()).isEqualTo(secret(2));
  }

  @Test
  void aRotationFromAPasswordThatHasJustChangedIsRefused() {
    UserRecord user =
        ANN.toBuilder().setPassword(Password.newBuilder().setSha256(secret(2))).build();
    var stale = Password.newBuilder().setOld(Password.newBuilder().setSha256(secret(1)));

    assertThatThrownBy(
            () -> UserEdits.apply(user, UserChange.newBuilder().setRotate(stale).build()))
        .hasMessageContaining("has just changed");
  }

  private static UserRecord set(UserRecord user, Password.Builder password) {
    return UserEdits.apply(
        user,
        UserChange.newBuilder()
            .setCredentials(CredentialChange.newBuilder().setSet(password))
            .build());
  }

  private static ScramSecret secret(int mark) {
    return ScramSecret.newBuilder().setIterations(mark).build();
  }
}
