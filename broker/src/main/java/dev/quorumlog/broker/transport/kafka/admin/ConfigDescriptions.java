package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.Setting;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsSynonym;

/** DescribeConfigs. A broker's configuration is the cluster's settings, as that broker has them. */
public final class ConfigDescriptions {
  static final byte TOPIC = 2;
  static final byte BROKER = 4;
  static final byte GROUP = 32;

  private static final Pattern TOPIC_NAME = Pattern.compile("(?!\\.\\.?$)[\\w.-]{1,249}");

  private ConfigDescriptions() {}

  public static CompletableFuture<DescribeConfigsResponseData> describe(
      Exchange exchange, DescribeConfigsRequestData request) {
    return FanOut.each(
            new LinkedHashSet<>(request.resources()),
            resource ->
                settings(exchange, resource)
                    .thenApply(outcome -> result(request, resource, outcome)))
        .thenApply(new DescribeConfigsResponseData()::setResults);
  }

  private static CompletableFuture<Outcome<List<Setting>>> settings(
      Exchange exchange, DescribeConfigsResource resource) {
    String name = resource.resourceName();
    if (resource.resourceType() == TOPIC) {
      return ofTopic(exchange, name);
    }
    if (resource.resourceType() == GROUP) {
      return exchange
          .call(
              GroupSettingOperations.DESCRIBE,
              DescribeGroupSettingsRequest.newBuilder().setGroup(name).build())
          .thenApply(ConfigDescriptions::listed);
    }
    if (resource.resourceType() != BROKER) {
      return refused(otherResource());
    }
    if (!name.isEmpty() && !name.equals(Integer.toString(exchange.nodeId()))) {
      return refused(
          Refusals.of(
              ErrorCode.INVALID_REQUEST,
              "This is broker " + exchange.nodeId() + ", not " + Refusals.quote(name) + "."));
    }
    // Kafka's nameless broker holds only the cluster-wide values that were set while running.
    return ofCluster(exchange)
        .thenApply(
            outcome ->
                new Outcome<>(
                    outcome.value().stream()
                        .filter(
                            setting ->
                                !name.isEmpty() || setting.getSource() == Setting.Source.CLUSTER)
                        .toList(),
                    outcome.refusal()));
  }

  static Refusal otherResource() {
    return Refusals.of(
        ErrorCode.INVALID_REQUEST, "Only topics, groups and brokers have settings here.");
  }

  static CompletableFuture<Outcome<List<Setting>>> ofCluster(Exchange exchange) {
    return ask(exchange, "");
  }

  static CompletableFuture<Outcome<List<Setting>>> ofTopic(Exchange exchange, String topic) {
    if (!TOPIC_NAME.matcher(topic).matches()) {
      return refused(
          Refusals.of(
              ErrorCode.INVALID_TOPIC_EXCEPTION, Refusals.quote(topic) + " cannot name a topic."));
    }
    return ask(exchange, topic);
  }

  private static CompletableFuture<Outcome<List<Setting>>> ask(Exchange exchange, String topic) {
    return exchange
        .call(
            AdminOperations.DESCRIBE_SETTINGS,
            DescribeSettingsRequest.newBuilder().setTopic(topic).setDetailed(true).build())
        .thenApply(ConfigDescriptions::listed);
  }

  private static Outcome<List<Setting>> listed(Outcome<DescribeSettingsResponse> outcome) {
    return new Outcome<>(outcome.value().getSettingsList(), outcome.refusal());
  }

  private static CompletableFuture<Outcome<List<Setting>>> refused(Refusal refusal) {
    return completedFuture(new Outcome<>(List.of(), refusal));
  }

  private static DescribeConfigsResult result(
      DescribeConfigsRequestData request,
      DescribeConfigsResource resource,
      Outcome<List<Setting>> outcome) {
    DescribeConfigsResult result =
        new DescribeConfigsResult()
            .setResourceType(resource.resourceType())
            .setResourceName(resource.resourceName())
            .setErrorCode(Codes.of(outcome.refusal()))
            .setErrorMessage(Codes.message(outcome.refusal()));
    List<String> keys = resource.configurationKeys();
    for (Setting setting : outcome.value()) {
      if (keys == null || keys.isEmpty() || keys.contains(setting.getName())) {
        DescribeConfigsResourceResult config =
            new DescribeConfigsResourceResult()
                .setName(setting.getName())
                .setValue(setting.getValue())
                .setConfigType((byte) setting.getTypeValue())
                .setConfigSource(source(setting.getSource()))
                .setDocumentation(request.includeDocumentation() ? setting.getDescription() : null);
        if (request.includeSynonyms()) {
          for (Setting synonym : setting.getSynonymsList()) {
            config
                .synonyms()
                .add(
                    new DescribeConfigsSynonym()
                        .setName(synonym.getName())
                        .setValue(synonym.getValue())
                        .setSource(source(synonym.getSource())));
          }
        }
        result.configs().add(config);
      }
    }
    return result;
  }

  /** The number of Kafka's {@code ConfigSource}. */
  static byte source(Setting.Source source) {
    return switch (source) {
      case TOPIC -> 1;
      case GROUP -> 8;
      case CLUSTER -> 3;
      case NODE -> 4;
      case DEFAULT, UNRECOGNIZED -> 5;
    };
  }
}
