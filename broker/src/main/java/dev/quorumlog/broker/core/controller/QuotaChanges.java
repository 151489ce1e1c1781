package dev.quorumlog.broker.core.controller;

import static dev.quorumlog.broker.contract.call.QuotaOperations.CONNECTION_RATE;
import static dev.quorumlog.broker.contract.call.QuotaOperations.FETCH_RATE;
import static dev.quorumlog.broker.contract.call.QuotaOperations.MAX_NAME_CHARS;
import static dev.quorumlog.broker.contract.call.QuotaOperations.PRODUCE_RATE;
import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import com.google.common.net.InetAddresses;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.StoredQuotas;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.AlterQuotasResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaChange;
import dev.quorumlog.v1.QuotaEntity;
import dev.quorumlog.v1.Refusal;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Checks changes to quotas. Each entity's are made or refused by themselves. */
record QuotaChanges(StoredQuotas stored) {
  private static final int MAX_ENTITIES = 10_000;

  AlterQuotasResponse alter(AlterQuotasRequest request, List<Row> rows) {
    if (request.getChangesCount() > MAX_ENTITIES) {
      throw invalid("A call may change " + MAX_ENTITIES + " quotas.");
    }
    AlterQuotasResponse.Builder response = AlterQuotasResponse.newBuilder();
    Set<QuotaEntity> seen = new LinkedHashSet<>();
    int count = stored.all().size();
    for (QuotaChange change : request.getChangesList()) {
      try {
        Quota old = stored.of(checked(change.getEntity()));
        if (!seen.add(old.getEntity())) {
          throw invalid("The call names this entity twice.");
        }
        Quota changed = changed(old, change);
        int added = Integer.signum(changed.getLimitsCount()) - Integer.signum(old.getLimitsCount());
        if (count + added > MAX_ENTITIES) {
          throw new RefusedException(
              ErrorCode.POLICY_VIOLATION,
              "The cluster has quotas for %s entities, which is the most. Use a default."
                  .formatted(MAX_ENTITIES));
        }
        count += added;
        if (!request.getValidateOnly() && !changed.equals(old)) {
          rows.add(StoredQuotas.rowOf(changed));
        }
        response.addResults(Refusal.getDefaultInstance());
      } catch (RefusedException e) {
        response.addResults(e.refusal());
      }
    }
    return response.build();
  }

  /** In the one form that is stored. */
  private static QuotaEntity checked(QuotaEntity entity) {
    if (entity.hasAddress() == (entity.hasUser() || entity.hasClientId())) {
      throw invalid("A quota is for a user, a client id or both, or else for an address alone.");
    }
    if (Math.max(entity.getUser().length(), entity.getClientId().length()) > MAX_NAME_CHARS) {
      throw invalid("A user or client id in a quota may have " + MAX_NAME_CHARS + " characters.");
    }
    QuotaEntity.Builder known = QuotaEntity.newBuilder();
    if (entity.hasUser()) {
      known.setUser(entity.getUser());
    }
    if (entity.hasClientId()) {
      known.setClientId(entity.getClientId());
    }
    if (entity.hasAddress()) {
      known.setAddress(entity.getAddress().isEmpty() ? "" : address(entity.getAddress()));
    }
    return known.build();
  }

  private static String address(String typed) {
    // What follows a percent sign names an interface of some one machine.
    if (typed.contains("%") || !InetAddresses.isInetAddress(typed)) {
      throw invalid(quote(typed) + " is not an IP address.");
    }
    return InetAddresses.toAddrString(InetAddresses.forString(typed));
  }

  private static Quota changed(Quota old, QuotaChange change) {
    List<String> keys =
        old.getEntity().hasAddress() ? List.of(CONNECTION_RATE) : List.of(PRODUCE_RATE, FETCH_RATE);
    // As in Kafka, any key may be removed, so a tool can clear all that it knows of in one call.
    for (String key : change.getSetMap().keySet()) {
      if (!keys.contains(key)) {
        throw invalid(
            "%s is not a quota that is enforced here. This entity may have %s."
                .formatted(quote(key), String.join(" and ", keys)));
      }
    }
    change
        .getSetMap()
        .forEach(
            (key, limit) -> {
              if (!(limit >= 1 && limit <= 0x1p63 && limit == Math.rint(limit))) {
                throw invalid("%s must be a whole number from 1 up, not %s.".formatted(key, limit));
              }
            });
    Quota.Builder changed = old.toBuilder();
    change.getUnsetList().forEach(changed::removeLimits);
    return changed.putAllLimits(change.getSetMap()).build();
  }
}
