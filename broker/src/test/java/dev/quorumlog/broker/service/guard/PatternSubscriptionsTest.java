package dev.quorumlog.broker.service.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PatternSubscriptionsTest {
  private static final Caller ANN = new Caller("10.0.0.7", 0, new Principal("ann", 1));

  private final Accounts accounts = new Accounts(SaslSettings.with(Map.of()), () -> 0);
  private final RecordingNode node = new RecordingNode();
  private final PatternSubscriptions patterns = new PatternSubscriptions(node);
  private final MemberHeartbeatRequest.Builder request = MemberHeartbeatRequest.newBuilder();

  @Test
  void aPatternPicksWholeNamesAndOnlyThoseThatTheMemberMaySee() {
    var user = UserRecord.newBuilder().setPassword(Password.newBuilder().setStamp(1));
    user.addGrantsBuilder()
        .setRight(Grant.Right.READ)
        .setResource(Grant.Resource.TOPIC)
        .setName("shop-")
        .setPrefix(true);
    accounts.user("ann", user.build());
    accounts.caughtUp();
    var asked = MemberHeartbeatResponse.newBuilder().setMemberEpoch(3);
    asked
        .getToMatchBuilder()
        .setPattern(".*-[0-9]{2}")
        .addAllNames(List.of("payroll-01", "shop-01", "shop-012", "shop-x"));
    node.answers = any -> completedFuture(asked.build());
    request.getMatchedBuilder().addNames("payroll-01");

    MemberHeartbeatResponse answer = heartbeat().join();

    assertThat(node.reached)
        .map(sent -> List.copyOf(((MemberHeartbeatRequest) sent).getMatched().getNamesList()))
        .containsExactly(List.of(), List.of("shop-01"));
    assertThat(answer).as("it names no topic").isEqualTo(asked.clearToMatch().build());
  }

  @ParameterizedTest
  @ValueSource(strings = {"(", "(?<=a)b", "((a{100}){100}){100}", "a{1000}\\Q\\E{1000}"})
  void aMalformedOrHugePatternNeverReachesTheCoordinator(String pattern) {
    request.setPattern(pattern);

    assertThatThrownBy(this::heartbeat)
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.INVALID_REGULAR_EXPRESSION));
    assertThat(node.reached).isEmpty();
  }

  private CompletableFuture<MemberHeartbeatResponse> heartbeat() {
    return patterns.heartbeat(
        ANN, () -> accounts.rightsOf(ANN.principal(), ANN.host()), request.build());
  }
}
