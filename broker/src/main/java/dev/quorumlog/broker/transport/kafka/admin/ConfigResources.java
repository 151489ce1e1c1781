package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListGroupSettingsRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.kafka.common.message.ListConfigResourcesRequestData;
import org.apache.kafka.common.message.ListConfigResourcesResponseData;
import org.apache.kafka.common.message.ListConfigResourcesResponseData.ConfigResource;

/** ListConfigResources: the topics, brokers and groups that have settings. */
public final class ConfigResources {
  private static final byte BROKER_LOGGER = 8;
  private static final byte CLIENT_METRICS = 16;
  private static final List<Byte> KNOWN =
      List.of(
          ConfigDescriptions.TOPIC,
          ConfigDescriptions.BROKER,
          BROKER_LOGGER,
          CLIENT_METRICS,
          ConfigDescriptions.GROUP);

  private ConfigResources() {}

  public static CompletableFuture<ListConfigResourcesResponseData> list(
      Exchange exchange, ListConfigResourcesRequestData request) {
    var answer = new ListConfigResourcesResponseData();
    // Version 0 asks only for subscriptions to client metrics, of which there are none.
    if (exchange.version() == 0) {
      return completedFuture(answer);
    }
    if (!KNOWN.containsAll(request.resourceTypes())) {
      return completedFuture(answer.setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_VERSION)));
    }
    List<Byte> wanted = request.resourceTypes().isEmpty() ? KNOWN : request.resourceTypes();
    BiConsumer<Byte, String> add =
        (type, name) -> {
          if (wanted.contains(type)) {
            answer
                .configResources()
                .add(new ConfigResource().setResourceType(type).setResourceName(name));
          }
        };
    return exchange
        .view(
            wanted.contains(ConfigDescriptions.TOPIC)
                ? ClusterView.allTopics()
                : ClusterView.brokersOnly())
        .thenCombine(
            exchange.call(
                GroupSettingOperations.LIST, ListGroupSettingsRequest.getDefaultInstance()),
            (view, groups) -> {
              view.topics().forEach(topic -> add.accept(ConfigDescriptions.TOPIC, topic.getName()));
              view.liveBrokers()
                  .forEach(it -> add.accept(ConfigDescriptions.BROKER, Integer.toString(it.id())));
              groups
                  .value()
                  .getGroupsList()
                  .forEach(own -> add.accept(ConfigDescriptions.GROUP, own.getGroup()));
              return answer.setErrorCode(Codes.of(groups.refusal()));
            });
  }
}
