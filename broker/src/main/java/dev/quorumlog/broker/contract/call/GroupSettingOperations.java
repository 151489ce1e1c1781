package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsResponse;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.GroupConfigsGrpc;
import dev.quorumlog.v1.ListGroupSettingsRequest;
import dev.quorumlog.v1.ListGroupSettingsResponse;

/** The calls about groups' settings, as in {@code group_settings.proto}. */
public final class GroupSettingOperations {
  static final Subject ALL = new Subject();

  public static final Operation<DescribeGroupSettingsRequest, DescribeSettingsResponse> DESCRIBE =
      ALL.define(GroupConfigsGrpc.getDescribeGroupSettingsMethod())
          .here()
          .needs(DESCRIBE_CONFIGS, GROUP, DescribeGroupSettingsRequest::getGroup)
          .onlyReads();

  public static final Operation<AlterGroupSettingsRequest, AlterGroupSettingsResponse> ALTER =
      ALL.define(GroupConfigsGrpc.getAlterGroupSettingsMethod())
          .sinceFormat(2)
          .onController()
          .checkedBy(
              (permit, request) -> {
                permit.require(ALTER_CONFIGS, GROUP, request.getGroup());
                // The node writes dead letters with its own rights, at this caller's word.
                GroupSettings.deadLetterTopicsIn(request.getSetMap())
                    .forEach(topic -> permit.require(WRITE, TOPIC, topic));
                return null;
              })
          .auditedIf(request -> !request.getValidateOnly())
          .harmfulIfLate();

  public static final Operation<ListGroupSettingsRequest, ListGroupSettingsResponse> LIST =
      ALL.define(GroupConfigsGrpc.getListGroupSettingsMethod())
          .here()
          .filteredBy(
              (permit, request, next) ->
                  next.apply(request).thenApply(answer -> describable(permit, answer)))
          .onlyReads();

  private GroupSettingOperations() {}

  private static ListGroupSettingsResponse describable(
      Permit permit, ListGroupSettingsResponse answer) {
    return answer.toBuilder()
        .clearGroups()
        .addAllGroups(
            answer.getGroupsList().stream()
                .filter(own -> permit.rights().allow(DESCRIBE_CONFIGS, GROUP, own.getGroup()))
                .toList())
        .build();
  }
}
