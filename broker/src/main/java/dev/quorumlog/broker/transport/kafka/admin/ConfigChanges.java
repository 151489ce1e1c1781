package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableSet;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.Setting;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.jspecify.annotations.Nullable;

/** One AlterConfigs request, which replaces all settings, or one IncrementalAlterConfigs. */
public record ConfigChanges(Exchange exchange, boolean replaces, boolean validateOnly) {
  private static final byte SET = 0;
  private static final byte DELETE = 1;
  private static final byte APPEND = 2;
  private static final byte SUBTRACT = 3;

  private static final String MOVE_RATE = "replica.move.max.bytes.per.second";
  private static final String DISK_MOVE_RATE = "replica.alter.log.dirs.io.max.bytes.per.second";
  private static final ImmutableSet<String> THROTTLES =
      ImmutableSet.of("leader.replication.throttled.rate", "follower.replication.throttled.rate");
  private static final ImmutableSet<String> LISTS =
      ImmutableSet.of(
          "cleanup.policy",
          "log.cleanup.policy",
          "leader.replication.throttled.replicas",
          "follower.replication.throttled.replicas");
  private static final Splitter ITEMS = Splitter.on(',').trimResults().omitEmptyStrings();

  private record Edit(String key, byte operation, @Nullable String value) {}

  private record Change(byte type, String name, List<Edit> edits) {}

  public static CompletableFuture<AlterConfigsResponseData> replace(
      Exchange exchange, AlterConfigsRequestData request) {
    var changes = new ConfigChanges(exchange, true, request.validateOnly());
    return FanOut.each(
            request.resources(),
            resource -> {
              var edits =
                  resource.configs().stream().map(it -> new Edit(it.name(), SET, it.value()));
              return changes
                  .apply(resource.resourceType(), resource.resourceName(), edits)
                  .thenApply(
                      refusal ->
                          new AlterConfigsResponseData.AlterConfigsResourceResponse()
                              .setResourceType(resource.resourceType())
                              .setResourceName(resource.resourceName())
                              .setErrorCode(Codes.of(refusal))
                              .setErrorMessage(Codes.message(refusal)));
            })
        .thenApply(new AlterConfigsResponseData()::setResponses);
  }

  public static CompletableFuture<IncrementalAlterConfigsResponseData> alter(
      Exchange exchange, IncrementalAlterConfigsRequestData request) {
    var changes = new ConfigChanges(exchange, false, request.validateOnly());
    return FanOut.each(
            request.resources(),
            resource -> {
              var edits =
                  resource.configs().stream()
                      .map(it -> new Edit(it.name(), it.configOperation(), it.value()));
              return changes
                  .apply(resource.resourceType(), resource.resourceName(), edits)
                  .thenApply(
                      refusal ->
                          new IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse()
                              .setResourceType(resource.resourceType())
                              .setResourceName(resource.resourceName())
                              .setErrorCode(Codes.of(refusal))
                              .setErrorMessage(Codes.message(refusal)));
            })
        .thenApply(new IncrementalAlterConfigsResponseData()::setResponses);
  }

  private CompletableFuture<Refusal> apply(byte type, String name, Stream<Edit> edits) {
    Change change = new Change(type, name, edits.toList());
    Refusal refusal = checkForm(change);
    if (Codes.isRefusal(refusal)) {
      return completedFuture(refusal);
    }
    if (change.type() == ConfigDescriptions.BROKER && !change.name().isEmpty()) {
      return throttle(change);
    }
    if (change.edits().stream()
        .allMatch(edit -> edit.operation() == SET || edit.operation() == DELETE)) {
      return send(change, List.of());
    }
    return (change.type() == ConfigDescriptions.TOPIC
            ? ConfigDescriptions.ofTopic(exchange, change.name())
            : ConfigDescriptions.ofCluster(exchange))
        .thenCompose(
            current ->
                current.isRefused()
                    ? completedFuture(current.refusal())
                    : send(change, current.value()));
  }

  private static Refusal checkForm(Change change) {
    if (change.type() != ConfigDescriptions.TOPIC
        && change.type() != ConfigDescriptions.BROKER
        && change.type() != ConfigDescriptions.GROUP) {
      return ConfigDescriptions.otherResource();
    }
    Set<String> keys = new HashSet<>();
    for (Edit edit : change.edits()) {
      String key = Refusals.quote(edit.key());
      if (!keys.add(edit.key())) {
        return Refusals.of(ErrorCode.INVALID_REQUEST, key + " is changed more than once.");
      }
      if (edit.operation() < SET || edit.operation() > SUBTRACT) {
        return Refusals.of(
            ErrorCode.INVALID_REQUEST,
            "Operation " + edit.operation() + " on " + key + " is unknown.");
      }
      if (edit.operation() != DELETE && edit.value() == null) {
        return Refusals.of(ErrorCode.INVALID_REQUEST, key + " has no value.");
      }
      if (edit.operation() >= APPEND && !LISTS.contains(edit.key())) {
        return Refusals.of(
            ErrorCode.INVALID_CONFIG, key + " is not a list, so it can only be set or deleted.");
      }
    }
    return Refusal.getDefaultInstance();
  }

  /** Kafka's reassignment tool throttles broker by broker. Here one rate holds for all of them. */
  private CompletableFuture<Refusal> throttle(Change change) {
    List<Edit> rates = new ArrayList<>();
    for (Edit edit : change.edits()) {
      if (THROTTLES.contains(edit.key())) {
        rates.add(new Edit(MOVE_RATE, edit.operation(), edit.value()));
      } else if (!edit.key().equals(DISK_MOVE_RATE)) {
        return completedFuture(
            Refusals.of(
                ErrorCode.INVALID_REQUEST,
                Refusals.quote(edit.key())
                    + " cannot be changed for one broker. Change it for the cluster, with --entity-default."));
      }
    }
    if (rates.isEmpty()) {
      return completedFuture(Refusal.getDefaultInstance());
    }
    Edit rate =
        rates.stream().filter(edit -> edit.operation() == SET).findFirst().orElse(rates.get(0));
    return new ConfigChanges(exchange, false, validateOnly)
        .send(new Change(ConfigDescriptions.BROKER, "", List.of(rate)), List.of());
  }

  private CompletableFuture<Refusal> send(Change change, List<Setting> current) {
    Map<String, String> set = new LinkedHashMap<>();
    List<String> unset = new ArrayList<>();
    for (Edit edit : change.edits()) {
      if (edit.operation() == DELETE) {
        unset.add(edit.key());
      } else {
        set.put(edit.key(), newValue(edit, current));
      }
    }
    if (change.type() == ConfigDescriptions.TOPIC) {
      AlterTopicRequest alter =
          AlterTopicRequest.newBuilder()
              .setName(change.name())
              .putAllSet(set)
              .addAllUnset(unset)
              .setReplace(replaces)
              .setValidateOnly(validateOnly)
              .build();
      return exchange.call(AdminOperations.ALTER_TOPIC, alter).thenApply(Outcome::refusal);
    }
    if (change.type() == ConfigDescriptions.GROUP) {
      AlterGroupSettingsRequest alter =
          AlterGroupSettingsRequest.newBuilder()
              .setGroup(change.name())
              .putAllSet(set)
              .addAllUnset(unset)
              .setReplace(replaces)
              .setValidateOnly(validateOnly)
              .build();
      return exchange.call(GroupSettingOperations.ALTER, alter).thenApply(Outcome::refusal);
    }
    AlterClusterSettingsRequest alter =
        AlterClusterSettingsRequest.newBuilder()
            .putAllSet(set)
            .addAllUnset(unset)
            .setReplace(replaces)
            .setValidateOnly(validateOnly)
            .build();
    return exchange.call(AdminOperations.ALTER_CLUSTER_SETTINGS, alter).thenApply(Outcome::refusal);
  }

  private static String newValue(Edit edit, List<Setting> current) {
    String value = requireNonNull(edit.value());
    if (edit.operation() == SET) {
      return value;
    }
    Set<String> items = new LinkedHashSet<>();
    for (Setting setting : current) {
      if (setting.getName().equals(edit.key()) || edit.key().equals("log." + setting.getName())) {
        items.addAll(ITEMS.splitToList(setting.getValue()));
      }
    }
    ITEMS.split(value).forEach(edit.operation() == APPEND ? items::add : items::remove);
    return String.join(",", items);
  }
}
