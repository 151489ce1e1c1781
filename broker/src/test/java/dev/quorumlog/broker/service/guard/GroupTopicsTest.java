package dev.quorumlog.broker.service.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.RuleIndex;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.GroupType;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A right on a group is no way to a topic. The caller has every right but on "payroll". */
class GroupTopicsTest {
  private static final String DEAD_LETTERS = "errors.deadletterqueue.topic.name";

  private final RuleIndex rules =
      new RuleIndex(
          List.of(
              all(AclRule.Resource.GROUP, "*").build(),
              all(AclRule.Resource.TOPIC, "*").build(),
              all(AclRule.Resource.TOPIC, "payroll").setDeny(true).build()));
  private final Permit permit =
      new Permit("ann", new Rights(List.of(rules), "", null), () -> true, id -> null, Refusals::of);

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
    assertThat(List.of(set(DEAD_LETTERS, "orders"), set("share.isolation.level", "payroll")))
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

  private AlterGroupSettingsResponse set(String key, String value) {
    var request = AlterGroupSettingsRequest.newBuilder().setGroup("billing").putSet(key, value);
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
