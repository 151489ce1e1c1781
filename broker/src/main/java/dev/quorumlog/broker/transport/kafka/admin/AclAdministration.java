package dev.quorumlog.broker.transport.kafka.admin;

import dev.quorumlog.broker.contract.call.AccessOperations;
import dev.quorumlog.broker.contract.call.ItemFilter;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclFilter.Pattern;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData.AclCreation;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.CreateAclsResponseData.AclCreationResult;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData.DeleteAclsFilter;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsResponseData.DeleteAclsFilterResult;
import org.apache.kafka.common.message.DeleteAclsResponseData.DeleteAclsMatchingAcl;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.message.DescribeAclsResponseData.AclDescription;
import org.apache.kafka.common.message.DescribeAclsResponseData.DescribeAclsResource;
import org.jspecify.annotations.Nullable;

/** CreateAcls, DescribeAcls and DeleteAcls. Operations and resources have Kafka's numbers. */
public final class AclAdministration {
  private static final byte ANY = 1;
  private static final byte DENY = 2;
  private static final byte ALLOW = 3;

  /** A number that no enum has. Zero would mean "any" in a filter. */
  private static final int UNKNOWN = -1;

  private AclAdministration() {}

  public static CompletableFuture<CreateAclsResponseData> create(
      Exchange exchange, CreateAclsRequestData request) {
    var creations = new ItemFilter<>(request.creations(), AclAdministration::objection);
    var rules = CreateAclsRequest.newBuilder();
    creations.allowed().forEach(creation -> rules.addRules(rule(creation)));
    return exchange
        .call(AccessOperations.CREATE_ACLS, rules.build())
        .thenApply(
            outcome -> {
              List<Refusal> results =
                  outcome.isRefused()
                      ? Collections.nCopies(request.creations().size(), outcome.refusal())
                      : creations.merge(outcome.value().getResultsList(), (creation, why) -> why);
              var answer = new CreateAclsResponseData();
              for (Refusal result : results) {
                answer
                    .results()
                    .add(
                        new AclCreationResult()
                            .setErrorCode(Codes.of(result))
                            .setErrorMessage(Codes.message(result)));
              }
              return answer;
            });
  }

  public static CompletableFuture<DescribeAclsResponseData> describe(
      Exchange exchange, DescribeAclsRequestData request) {
    var asked =
        new DeleteAclsFilter()
            .setResourceTypeFilter(request.resourceTypeFilter())
            .setResourceNameFilter(request.resourceNameFilter())
            .setPatternTypeFilter(request.patternTypeFilter())
            .setPrincipalFilter(request.principalFilter())
            .setHostFilter(request.hostFilter())
            .setOperation(request.operation())
            .setPermissionType(request.permissionType());
    return exchange
        .call(AccessOperations.DESCRIBE_ACLS, filter(asked))
        .thenApply(
            outcome ->
                new DescribeAclsResponseData()
                    .setErrorCode(Codes.of(outcome.refusal()))
                    .setErrorMessage(Codes.message(outcome.refusal()))
                    .setResources(byResource(outcome.value().getRulesList())));
  }

  public static CompletableFuture<DeleteAclsResponseData> delete(
      Exchange exchange, DeleteAclsRequestData request) {
    var filters = DeleteAclsRequest.newBuilder();
    request.filters().forEach(asked -> filters.addFilters(filter(asked)));
    return exchange
        .call(AccessOperations.DELETE_ACLS, filters.build())
        .thenApply(
            outcome -> {
              var answer = new DeleteAclsResponseData();
              for (int index = 0; index < request.filters().size(); index++) {
                var result =
                    new DeleteAclsFilterResult()
                        .setErrorCode(Codes.of(outcome.refusal()))
                        .setErrorMessage(Codes.message(outcome.refusal()));
                if (!outcome.isRefused()) {
                  List<AclRule> rules = outcome.value().getResults(index).getRulesList();
                  result.setMatchingAcls(rules.stream().map(AclAdministration::deleted).toList());
                }
                answer.filterResults().add(result);
              }
              return answer;
            });
  }

  private static @Nullable Refusal objection(AclCreation creation) {
    int pattern = creation.resourcePatternType();
    return (creation.permissionType() == ALLOW || creation.permissionType() == DENY)
            && (pattern == Pattern.LITERAL_VALUE || pattern == Pattern.PREFIXED_VALUE)
        ? null
        : Refusals.of(
            ErrorCode.INVALID_REQUEST, "A rule is ALLOW or DENY, and LITERAL or PREFIXED.");
  }

  private static AclRule rule(AclCreation creation) {
    return AclRule.newBuilder()
        .setPrincipal(creation.principal())
        .setHost(creation.host())
        .setDeny(creation.permissionType() == DENY)
        .setOperationValue(creation.operation())
        .setResourceValue(creation.resourceType())
        .setName(creation.resourceName())
        .setPrefix(creation.resourcePatternType() == Pattern.PREFIXED_VALUE)
        .build();
  }

  private static AclFilter filter(DeleteAclsFilter asked) {
    var filter =
        AclFilter.newBuilder()
            .setOperationValue(wanted(asked.operation()))
            .setResourceValue(wanted(asked.resourceTypeFilter()))
            .setPatternValue(wanted(asked.patternTypeFilter()));
    Optional.ofNullable(asked.principalFilter()).ifPresent(filter::setPrincipal);
    Optional.ofNullable(asked.hostFilter()).ifPresent(filter::setHost);
    Optional.ofNullable(asked.resourceNameFilter()).ifPresent(filter::setName);
    return (switch (asked.permissionType()) {
          case ANY -> filter;
          case ALLOW, DENY -> filter.setDeny(asked.permissionType() == DENY);
          default -> filter.setPatternValue(UNKNOWN);
        })
        .build();
  }

  private static int wanted(byte code) {
    return code == ANY ? 0 : code == 0 ? UNKNOWN : code;
  }

  private static List<DescribeAclsResource> byResource(List<AclRule> rules) {
    Map<List<?>, DescribeAclsResource> resources = new LinkedHashMap<>();
    for (AclRule rule : rules) {
      resources
          .computeIfAbsent(
              List.of(rule.getResource(), rule.getName(), rule.getPrefix()),
              first ->
                  new DescribeAclsResource()
                      .setResourceType((byte) rule.getResourceValue())
                      .setResourceName(rule.getName())
                      .setPatternType(pattern(rule)))
          .acls()
          .add(
              new AclDescription()
                  .setPrincipal(rule.getPrincipal())
                  .setHost(rule.getHost())
                  .setOperation((byte) rule.getOperationValue())
                  .setPermissionType(rule.getDeny() ? DENY : ALLOW));
    }
    return List.copyOf(resources.values());
  }

  private static DeleteAclsMatchingAcl deleted(AclRule rule) {
    return new DeleteAclsMatchingAcl()
        .setErrorMessage(null)
        .setResourceType((byte) rule.getResourceValue())
        .setResourceName(rule.getName())
        .setPatternType(pattern(rule))
        .setPrincipal(rule.getPrincipal())
        .setHost(rule.getHost())
        .setOperation((byte) rule.getOperationValue())
        .setPermissionType(rule.getDeny() ? DENY : ALLOW);
  }

  private static byte pattern(AclRule rule) {
    return (byte) (rule.getPrefix() ? Pattern.PREFIXED_VALUE : Pattern.LITERAL_VALUE);
  }
}
