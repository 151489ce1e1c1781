package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;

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
          .checkedBy(ShareRules::checkGroupSettings)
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
