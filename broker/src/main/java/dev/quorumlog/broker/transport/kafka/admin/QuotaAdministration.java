package dev.quorumlog.broker.transport.kafka.admin;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import com.google.common.base.Strings;
import com.google.common.collect.Streams;
import dev.quorumlog.broker.contract.call.QuotaOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.DescribeQuotasRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaChange;
import dev.quorumlog.v1.QuotaEntity;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData.OpData;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData.ComponentData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData.EntityData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData.EntryData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData.ValueData;

/** DescribeClientQuotas and AlterClientQuotas. Kafka's null name is our empty one: the default. */
public final class QuotaAdministration {
  private static final String USER = "user";
  private static final String CLIENT_ID = "client-id";
  private static final String IP = "ip";
  private static final int EXACT = 0;
  private static final int DEFAULT = 1;
  private static final int ANY = 2;

  private QuotaAdministration() {}

  public static CompletableFuture<DescribeClientQuotasResponseData> describe(
      Exchange exchange, DescribeClientQuotasRequestData request) {
    var answer = new DescribeClientQuotasResponseData();
    return exchange
        .call(QuotaOperations.DESCRIBE_QUOTAS, DescribeQuotasRequest.getDefaultInstance())
        .thenApply(
            outcome -> {
              Refusal refusal = outcome.isRefused() ? outcome.refusal() : check(request);
              if (Codes.isRefusal(refusal)) {
                return answer
                    .setErrorCode(Codes.of(refusal))
                    .setErrorMessage(Codes.message(refusal))
                    .setEntries(null);
              }
              return answer.setEntries(
                  outcome.value().getQuotasList().stream()
                      .filter(quota -> matches(request, names(quota.getEntity())))
                      .map(QuotaAdministration::entry)
                      .toList());
            });
  }

  public static CompletableFuture<AlterClientQuotasResponseData> alter(
      Exchange exchange, AlterClientQuotasRequestData request) {
    var answer = new AlterClientQuotasResponseData();
    var changes = AlterQuotasRequest.newBuilder().setValidateOnly(request.validateOnly());
    List<AlterClientQuotasResponseData.EntryData> asked = new ArrayList<>();
    for (var entry : request.entries()) {
      var result = new AlterClientQuotasResponseData.EntryData();
      for (var part : entry.entity()) {
        result
            .entity()
            .add(
                new AlterClientQuotasResponseData.EntityData()
                    .setEntityType(part.entityType())
                    .setEntityName(part.entityName()));
      }
      answer.entries().add(result);
      try {
        changes.addChanges(change(entry));
        asked.add(result);
      } catch (RefusedException e) {
        report(result, e.refusal());
      }
    }
    return exchange
        .call(QuotaOperations.ALTER_QUOTAS, changes.build())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                answer.entries().forEach(result -> report(result, outcome.refusal()));
              } else {
                Streams.forEachPair(
                    asked.stream(),
                    outcome.value().getResultsList().stream(),
                    QuotaAdministration::report);
              }
              return answer;
            });
  }

  private static void report(AlterClientQuotasResponseData.EntryData result, Refusal refusal) {
    result.setErrorCode(Codes.of(refusal)).setErrorMessage(Codes.message(refusal));
  }

  private static QuotaChange change(AlterClientQuotasRequestData.EntryData entry) {
    QuotaChange.Builder change = QuotaChange.newBuilder();
    Set<String> seen = new HashSet<>();
    for (var part : entry.entity()) {
      if (!seen.add(part.entityType()) || "".equals(part.entityName())) {
        throw invalid("An entity has each type once, with a name that is not empty.");
      }
      String name = Strings.nullToEmpty(part.entityName());
      switch (part.entityType()) {
        case USER -> change.getEntityBuilder().setUser(name);
        case CLIENT_ID -> change.getEntityBuilder().setClientId(name);
        case IP -> change.getEntityBuilder().setAddress(name);
        default -> throw invalid(unknownType(part.entityType()));
      }
    }
    for (OpData op : entry.ops()) {
      if (change.containsSet(op.key()) || change.getUnsetList().contains(op.key())) {
        throw invalid(quote(op.key()) + " is changed twice.");
      }
      if (change.getSetCount() + change.getUnsetCount() > 16) {
        throw invalid("There are not so many quotas for one entity.");
      }
      if (op.remove()) {
        change.addUnset(op.key());
      } else {
        change.putSet(op.key(), op.value());
      }
    }
    return change.build();
  }

  private static Refusal check(DescribeClientQuotasRequestData request) {
    Set<String> types = new HashSet<>();
    for (ComponentData part : request.components()) {
      String type = part.entityType();
      if (type.isEmpty()) {
        return invalid(unknownType(type)).refusal();
      }
      if (!List.of(USER, CLIENT_ID, IP).contains(type)) {
        return new RefusedException(ErrorCode.UNSUPPORTED_VERSION, unknownType(type)).refusal();
      }
      if (!types.add(type) || (types.contains(IP) && types.size() > 1)) {
        return invalid("A filter has each type once, and ip only by itself.").refusal();
      }
      if (part.matchType() < EXACT
          || part.matchType() > ANY
          || (part.matchType() == EXACT) == (part.match() == null)) {
        return invalid("Only an exact match has a name, and it needs one.").refusal();
      }
    }
    return Refusal.getDefaultInstance();
  }

  private static boolean matches(
      DescribeClientQuotasRequestData filter, Map<String, String> names) {
    for (ComponentData part : filter.components()) {
      String name = names.get(part.entityType());
      if (name == null
          || (part.matchType() == DEFAULT && !name.isEmpty())
          || (part.matchType() == EXACT && (name.isEmpty() || !name.equals(part.match())))) {
        return false;
      }
    }
    return !filter.strict() || names.size() == filter.components().size();
  }

  private static Map<String, String> names(QuotaEntity entity) {
    Map<String, String> names = new LinkedHashMap<>();
    if (entity.hasUser()) {
      names.put(USER, entity.getUser());
    }
    if (entity.hasClientId()) {
      names.put(CLIENT_ID, entity.getClientId());
    }
    if (entity.hasAddress()) {
      names.put(IP, entity.getAddress());
    }
    return names;
  }

  private static EntryData entry(Quota quota) {
    var entry = new EntryData();
    names(quota.getEntity())
        .forEach(
            (type, name) ->
                entry
                    .entity()
                    .add(
                        new EntityData()
                            .setEntityType(type)
                            .setEntityName(Strings.emptyToNull(name))));
    quota
        .getLimitsMap()
        .forEach((key, limit) -> entry.values().add(new ValueData().setKey(key).setValue(limit)));
    return entry;
  }

  private static String unknownType(String type) {
    return quote(type) + " is no type of entity. There are user, client-id and ip.";
  }
}
