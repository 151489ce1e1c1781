package dev.quorumlog.admin.mirror;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.protobuf.TextFormat;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.QuotaChange;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Carries ACL rules and quotas over. What this process has seen the source drop is dropped here
 * too. All else that is here stays, since nothing says whether it came from the source.
 */
final class AccessMirror {
  private static final int ITEMS_IN_CALL = 1000;

  /** What the source has. Each thing that is left out is named in a sentence. */
  record Found(Set<AclRule> rules, Map<Catalog.Limit, Double> quotas, List<String> leftOut) {
    static final Found NOTHING = new Found(Set.of(), Map.of(), List.of());
  }

  private final Catalog source;
  private final Admin admin;
  private final Consumer<String> say;
  private final RuleMirror rules;
  private Found carried = Found.NOTHING;

  AccessMirror(Catalog source, Admin admin, Consumer<String> say) {
    this.source = source;
    this.admin = admin;
    this.say = say;
    rules = new RuleMirror(this::createRules, this::deleteRules, say);
  }

  static Found read(Catalog source) {
    try {
      List<String> leftOut = new ArrayList<>();
      Set<AclRule> found = source.rules();
      Set<String> users = source.users();
      if (!users.isEmpty()) {
        leftOut.add(
            "passwords cannot be copied. Make these users here with `quorumlog user create`: "
                + Words.some(users)
                + ".");
      }
      return new Found(found, source.quotas(), leftOut);
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
        throw e;
      }
      throw new CommandFailedException(
          "%s Give its user that right, or add --without-access.", Problems.describe(e));
    }
  }

  void copy() {
    Found found = read(source);
    found.leftOut().forEach(note -> say.accept("Warning: " + note));
    rules.copy(found.rules());
    copyQuotas(found.quotas());
    carried = found;
  }

  /** By rule: why one that denies is not in force here. */
  Map<String, String> blockers() {
    return rules.blockers();
  }

  private Map<AclRule, String> createRules(List<AclRule> all) {
    Map<AclRule, String> refused = new LinkedHashMap<>();
    for (List<AclRule> some : Lists.partition(all, ITEMS_IN_CALL)) {
      var request = CreateAclsRequest.newBuilder().addAllRules(some).build();
      List<Refusal> results = admin.access().createAcls(request).getResultsList();
      for (int i = 0; i < some.size(); i++) {
        if (isRefusedForGood(results.get(i))) {
          refused.put(some.get(i), results.get(i).getMessage());
        }
      }
    }
    return refused;
  }

  private void deleteRules(List<AclRule> all) {
    for (List<AclRule> some : Lists.partition(all, ITEMS_IN_CALL)) {
      var filters = Lists.transform(some, AccessMirror::exactly);
      admin.access().deleteAcls(DeleteAclsRequest.newBuilder().addAllFilters(filters).build());
    }
  }

  /** One kind at a time, so that a kind which does not exist here costs no other. */
  private void copyQuotas(Map<Catalog.Limit, Double> quotas) {
    Map<String, List<QuotaChange>> byKey = new TreeMap<>();
    for (Catalog.Limit limit : Sets.union(quotas.keySet(), carried.quotas().keySet())) {
      Double value = quotas.get(limit);
      if (!Objects.equals(value, carried.quotas().get(limit))) {
        var change = QuotaChange.newBuilder().setEntity(limit.entity());
        byKey
            .computeIfAbsent(limit.key(), first -> new ArrayList<>())
            .add(
                (value == null ? change.addUnset(limit.key()) : change.putSet(limit.key(), value))
                    .build());
      }
    }
    byKey.forEach(
        (key, changes) -> {
          for (List<QuotaChange> some : Lists.partition(changes, ITEMS_IN_CALL)) {
            var request = AlterQuotasRequest.newBuilder().addAllChanges(some).build();
            List<Refusal> results = admin.alterQuotas(request).getResultsList();
            for (int i = 0; i < some.size(); i++) {
              String whose =
                  TextFormat.printer()
                      .emittingSingleLine(true)
                      .printToString(some.get(i).getEntity());
              warnIfRefused("%s of %s".formatted(key, whose.strip()), results.get(i));
            }
          }
        });
  }

  /**
   * Those that allow something here and not at the source, such as one revoked while no mirror ran.
   */
  List<String> extraRules() {
    return carried.rules().isEmpty()
        ? List.of()
        : admin.access().describeAcls(AclFilter.getDefaultInstance()).getRulesList().stream()
            .filter(rule -> !rule.getDeny() && !carried.rules().contains(rule))
            .map(RuleMirror::describe)
            .toList();
  }

  private void warnIfRefused(String what, Refusal result) {
    if (isRefusedForGood(result)) {
      say.accept("Warning: %s is not copied: %s".formatted(what, result.getMessage()));
    }
  }

  /** Throws a refusal that may pass. */
  private static boolean isRefusedForGood(Refusal result) {
    if (result.getCode() == ErrorCode.NONE) {
      return false;
    }
    var refusal = QuorumlogException.of(result);
    if (refusal.isRetriable()) {
      throw refusal;
    }
    return true;
  }

  private static AclFilter exactly(AclRule rule) {
    return AclFilter.newBuilder()
        .setPrincipal(rule.getPrincipal())
        .setHost(rule.getHost())
        .setDeny(rule.getDeny())
        .setOperationValue(rule.getOperationValue())
        .setResourceValue(rule.getResourceValue())
        .setName(rule.getName())
        .setPattern(rule.getPrefix() ? AclFilter.Pattern.PREFIXED : AclFilter.Pattern.LITERAL)
        .build();
  }
}
