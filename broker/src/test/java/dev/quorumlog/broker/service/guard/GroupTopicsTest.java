package dev.quorumlog.broker.service.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.RuleIndex;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ListGivenUpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A right on a group is no way to a topic. The caller has every right but on "payroll". */
class GroupTopicsTest {
  private static final String DEAD_LETTERS = "errors.deadletterqueue.topic.name";
  private static final String COPY = "errors.deadletterqueue.copy.record.enable";

  private final Permit permit =
      holding(
          all(AclRule.Resource.GROUP, "*").build(),
          all(AclRule.Resource.TOPIC, "*").build(),
          all(AclRule.Resource.TOPIC, "payroll").setDeny(true).build());

  @ParameterizedTest
  @ValueSource(strings = {"payroll", " payroll ", "\"payroll\"", "\"'payroll'\""})
  void deadLettersGoOnlyWhereTheCallerMayWrite(String typed) {
    for (String key : List.of(DEAD_LETTERS, " Errors.DeadLetterQueue.Topic.Name")) {
      assertThatThrownBy(() -> set(key, typed))
          .hasMessageContaining("lacks the write right on topic");
    }
  }

  @Test
  void otherSettingsAndTopicsPass() {
    assertThat(
            List.of(
                alter(permit, change().putSet(DEAD_LETTERS, "orders").putSet(COPY, "false")),
                set(DEAD_LETTERS, ""),
                set("share.isolation.level", "payroll")))
        .containsOnly(AlterGroupSettingsResponse.getDefaultInstance());
  }

  @ParameterizedTest
  @EnumSource(names = {"GROUP_TYPE_CONSUMER", "GROUP_TYPE_SHARE"})
  void aGroupsDescriptionLeavesOutHiddenTopics(GroupType type) {
    DescribeGroupResponse visible = group(type, "orders");

    assertThat(describe(visible)).isEqualTo(visible);
    assertThat(describe(group(type, "payroll", "orders")))
        .isEqualTo(visible.toBuilder().setTopicsHidden(true).build());
  }

  @Test
  void contentsAreCopiedOnlyAtTheWordOfOneWhoMayReadEveryTopic() {
    AclRule groups = all(AclRule.Resource.GROUP, "*").build();
    Permit owner = holding(groups, all(AclRule.Resource.TOPIC, "orders").build());
    Permit reader = holding(groups, all(AclRule.Resource.TOPIC, "*").build());
    for (var request :
        List.of(
            change().putSet(DEAD_LETTERS, "orders"),
            change().putSet(DEAD_LETTERS, "orders").setReplace(true),
            change().putSet(COPY, "true"),
            change().putSet(COPY, "false").putSet(" " + COPY, "TRUE"),
            change().addUnset(" " + COPY))) {
      for (Permit lesser : List.of(permit, owner)) {
        assertThatThrownBy(() -> alter(lesser, request)).hasMessageContaining("on every topic");
      }
      assertThat(alter(reader, request)).isEqualTo(AlterGroupSettingsResponse.getDefaultInstance());
    }
  }

  @Test
  void theClustersDeadLetterTopicIsNoWayRound() {
    Permit operator =
        holding(
            all(AclRule.Resource.CLUSTER, "kafka-cluster").build(),
            all(AclRule.Resource.TOPIC, "orders").build());
    var request =
        AlterClusterSettingsRequest.newBuilder().putSet("group." + DEAD_LETTERS, "orders").build();

    assertThatThrownBy(
            () ->
                AdminOperations.ALTER_CLUSTER_SETTINGS
                    .rule()
                    .apply(operator, request, allowed -> new CompletableFuture<>())
                    .getNow(null))
        .hasMessageContaining("on every topic");
  }

  @ParameterizedTest
  @CsvSource({"orders,orders", "payroll,''"})
  void aDeadLetterTopicIsNamedOnlyToThoseWhoSeeIt(String topic, String shown) {
    var offsets = DescribeShareOffsetsResponse.newBuilder().setDeadLetterTopic(topic);
    offsets
        .addPartitionsBuilder()
        .setDeadLetterProblem(topic)
        .getPositionBuilder()
        .setTopic("jobs");
    var runs = ListGivenUpResponse.newBuilder();
    runs.addRunsBuilder().setDeadLetterTopic(topic);

    DescribeShareOffsetsResponse described =
        ShareOperations.DESCRIBE_OFFSETS
            .rule()
            .apply(
                permit,
                DescribeShareOffsetsRequest.newBuilder().setGroup("billing").build(),
                allowed -> completedFuture(offsets.build()))
            .join();
    ListGivenUpResponse listed =
        ShareOperations.LIST_GIVEN_UP
            .rule()
            .apply(
                permit,
                ListGivenUpRequest.newBuilder().setGroup("billing").setTopic("jobs").build(),
                allowed -> completedFuture(runs.build()))
            .join();

    assertThat(described.getDeadLetterTopic()).isEqualTo(shown);
    assertThat(described.getPartitions(0).getDeadLetterProblem())
        .isNotEmpty()
        .contains(shown)
        .doesNotContain("payroll");
    assertThat(listed.getRuns(0).getDeadLetterTopic()).isEqualTo(shown);
  }

  private static Permit holding(AclRule... held) {
    var rights = new Rights(List.of(new RuleIndex(List.of(held))), "", null);
    return new Permit("ann", rights, () -> true, id -> null, Refusals::of);
  }

  private static AlterGroupSettingsRequest.Builder change() {
    return AlterGroupSettingsRequest.newBuilder().setGroup("billing");
  }

  private AlterGroupSettingsResponse set(String key, String value) {
    return alter(permit, change().putSet(key, value));
  }

  private static AlterGroupSettingsResponse alter(
      Permit permit, AlterGroupSettingsRequest.Builder request) {
    return GroupSettingOperations.ALTER
        .rule()
        .apply(
            permit,
            request.build(),
            allowed -> completedFuture(AlterGroupSettingsResponse.getDefaultInstance()))
        .join();
  }

  private DescribeGroupResponse describe(DescribeGroupResponse whole) {
    var request = DescribeGroupRequest.newBuilder().setGroup("billing").build();
    return GroupOperations.DESCRIBE_GROUP
        .rule()
        .apply(permit, request, allowed -> completedFuture(whole))
        .join();
  }

  private static DescribeGroupResponse group(GroupType type, String... topics) {
    var group = DescribeGroupResponse.newBuilder().setType(type);
    var member = group.addMembersBuilder();
    for (String topic : topics) {
      member.addTopics(topic).addPartitionsBuilder().setTopic(topic);
      member.getAssignedBuilder().addTopicsBuilder().setTopic(topic);
      member.getTargetBuilder().addTopicsBuilder().setTopic(topic);
    }
    return group.build();
  }

  private static AclRule.Builder all(AclRule.Resource resource, String name) {
    return AclRule.newBuilder()
        .setHost("*")
        .setOperation(AclRule.Operation.ALL)
        .setResource(resource)
        .setName(name);
  }
}
