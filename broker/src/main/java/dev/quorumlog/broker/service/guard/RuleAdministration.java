package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import com.google.common.net.InetAddresses;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.internal.UserResults;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.ChangeRightsResponse;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.DescribeAclsResponse;
import dev.quorumlog.v1.ExplainAccessRequest;
import dev.quorumlog.v1.ExplainAccessResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Answers the calls about grants and rules. It checks; the controller decides. */
record RuleAdministration(UserStore store, Accounts accounts) {
  /** Null if the call is about something else. */
  @Nullable CompletableFuture<? extends Message> answer(
      Operation<?, ?> operation, Message request) {
    if (request instanceof ChangeRightsRequest change) {
      return change(change, operation.equals(AdminOperations.GRANT_RIGHTS));
    }
    if (request instanceof CreateAclsRequest create) {
      return store.changeEach(
          create.getRulesList(),
          rule ->
              UserStore.to(AclRules.userOf(AccessChecks.rule(rule).getPrincipal()))
                  .setMerge(UserRecord.newBuilder().addRules(rule)));
    }
    if (request instanceof DeleteAclsRequest delete) {
      var changes = UserChanges.newBuilder();
      AccessChecks.fewEnough(delete.getFiltersList())
          .forEach(filter -> changes.addDeletions(AccessChecks.filter(filter)));
      return store.send(changes).thenApply(UserResults::getDeleted);
    }
    if (request instanceof AclFilter filter) {
      return describe(AccessChecks.filter(filter));
    }
    return request instanceof ExplainAccessRequest question ? explain(question) : null;
  }

  private CompletableFuture<ChangeRightsResponse> change(
      ChangeRightsRequest request, boolean grants) {
    UserChange.Builder change = UserStore.to(request.getUser());
    if (request.getGrantsCount() == 0) {
      throw invalid("The request names no right.");
    }
    var checked = ChangeRightsRequest.newBuilder();
    request.getGrantsList().forEach(grant -> checked.addGrants(AccessChecks.grant(grant)));
    return store.change(
        grants ? change.setGrant(checked) : change.setRevoke(checked),
        ChangeRightsResponse.getDefaultInstance());
  }

  private CompletableFuture<DescribeAclsResponse> describe(AclFilter filter) {
    return store.read(
        stale ->
            DescribeAclsResponse.newBuilder()
                .addAllRules(
                    accounts.rules().filter(rule -> AclRules.matches(filter, rule)).toList())
                .setPossiblyStale(stale)
                .build());
  }

  private CompletableFuture<ExplainAccessResponse> explain(ExplainAccessRequest question) {
    AccessChecks.user(question.getUser());
    AccessChecks.question(question.getOperation(), question.getResource());
    if (question.getOperation() == AclRule.Operation.ALL) {
      throw invalid("No call needs ALL. Ask about one operation, such as READ.");
    }
    if (!question.getHost().isEmpty() && !InetAddresses.isInetAddress(question.getHost())) {
      throw invalid("The host must be an IP address, not " + quote(question.getHost()) + ".");
    }
    return store.read(stale -> verdict(question).setPossiblyStale(stale).build());
  }

  private ExplainAccessResponse.Builder verdict(ExplainAccessRequest question) {
    AclRule.Operation operation = question.getOperation();
    AclRule.Resource resource = question.getResource();
    String name = resource == AclRule.Resource.CLUSTER ? AclRules.CLUSTER_NAME : question.getName();
    Rights rights = accounts.rightsOf(question.getUser(), question.getHost());
    boolean allowed = rights.allow(operation, resource, name);
    if (!allowed
        && operation == AclRule.Operation.CREATE
        && resource == AclRule.Resource.TOPIC
        && rights.allowCreating(name)) {
      return verdict(question.toBuilder().setResource(AclRule.Resource.CLUSTER).build());
    }
    List<AclRule> rules = rights.deciding(operation, resource, name);
    String reason;
    if (!accounts.checksRights()) {
      reason = "This broker checks no rights, since nobody signs in on its listeners.";
    } else if (rights.isEverything()) {
      reason = "This broker's super.users names the user.";
    } else if (!rules.isEmpty()) {
      reason = allowed ? "A rule allows it, and none denies it." : "A rule denies it.";
    } else {
      reason =
          allowed
              ? "No user has a rule about it, and allow.everyone.if.no.acl.found is true."
              : "No rule allows it.";
    }
    if (question.getHost().isEmpty()
        && !rights.isEverything()
        && hasHostRules(question.getUser())) {
      reason += " The user's rules for particular addresses were left out, since none was given.";
    }
    return ExplainAccessResponse.newBuilder()
        .setAllowed(allowed)
        .setReason(reason)
        .addAllRules(rules);
  }

  private boolean hasHostRules(String user) {
    return accounts
        .rules()
        .filter(rule -> !rule.getHost().equals(AclRules.ANY))
        .map(rule -> AclRules.userOf(rule.getPrincipal()))
        .anyMatch(name -> name.equals(user) || name.equals(AclRules.ANY));
  }
}
