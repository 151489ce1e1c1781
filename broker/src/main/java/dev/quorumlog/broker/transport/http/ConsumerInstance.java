package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.gson.stream.JsonWriter;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.TopicPattern;
import dev.quorumlog.broker.service.consumer.HostedConsumer;
import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.SubscribeResponse.Missed;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.TopicPartition;
import java.io.IOException;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One REST consumer: a hosted consumer, its format, and the pattern that it follows. */
final class ConsumerInstance {
  private static final Logger log = LoggerFactory.getLogger(ConsumerInstance.class);

  /** Keeps the header within the 8 KiB that proxies commonly allow. */
  private static final int MAX_MISSED_RANGES = 20;

  private final LoopCalls calls;
  private final Format format;
  private final HostedConsumer consumer;
  private final Deliveries deliveries;
  private Caller caller;
  private @Nullable TopicPattern pattern;

  ConsumerInstance(LoopCalls first, HostedConsumer.Options options, Format format) {
    caller = first.caller();
    calls = new LoopCalls(first.api(), () -> caller, first.loop());
    this.format = format;
    deliveries = new Deliveries(calls.loop());
    consumer = new HostedConsumer(calls, options, partitions -> {});
  }

  /** It acts with the sign-in and the address of the latest request, since rules may name both. */
  ConsumerInstance usedBy(Caller latest) {
    caller = latest;
    return this;
  }

  HostedConsumer consumer() {
    return consumer;
  }

  Deliveries deliveries() {
    return deliveries;
  }

  Format format() {
    return format;
  }

  void subscribe(List<String> topics) {
    checkNotAssigned();
    consumer.subscribe(topics);
    pattern = null;
  }

  CompletableFuture<Void> subscribe(TopicPattern wanted) {
    checkNotAssigned();
    pattern = wanted;
    return match(wanted);
  }

  /** Picks up topics that have been made or deleted since the pattern was last matched. */
  @SuppressWarnings("FutureReturnValueIgnored") // The next tick tries again.
  void followPattern() {
    if (pattern != null) {
      match(pattern)
          .exceptionally(
              failure -> {
                log.debug("A consumer's pattern was not matched", failure);
                return null;
              });
    }
  }

  void assign(List<TopicPartition> partitions) {
    if (consumer.isSubscribed()) {
      throw new HttpError(
          HttpError.ILLEGAL_STATE, "This instance has a subscription. Delete it before assigning.");
    }
    consumer.assign(partitions);
    pattern = null;
  }

  CompletableFuture<Boolean> stop() {
    pattern = null;
    return consumer.stop();
  }

  /**
   * The answer to a poll. A record that the format cannot show stays unread, with those after it in
   * its partition, and is reported once nothing else is left to give.
   */
  Response show(List<Page> pages) {
    StringBuilder json = new StringBuilder("[");
    HttpError stuck = null;
    for (Page page : pages) {
      for (PlainRecord record : page.records()) {
        try {
          String shown = show(page.partition(), record);
          json.append(json.length() > 1 ? "," : "").append(shown);
        } catch (IOException notJson) {
          consumer.positions().seek(Map.of(page.partition(), record.getOffset()));
          stuck = unreadable(page.partition(), record);
          break;
        }
      }
    }
    if (stuck != null && json.length() == 1) {
      throw stuck;
    }
    Response answer = Response.text(200, format.mediaType(), json.append(']').toString());
    String missed = missedIn(pages);
    if (!missed.isEmpty()) {
      answer = answer.with("Quorumlog-Missed", missed);
    }
    return pages.isEmpty()
        ? answer
        : deliveries.follow(answer, consumer.positions().deliver(pages));
  }

  /** These topics exist, so their names hold nothing that a header could mistake. */
  private static String missedIn(List<Page> pages) {
    List<String> ranges = new ArrayList<>();
    for (Page page : pages) {
      Missed missed = page.missed();
      if (missed != null) {
        ranges.add(
            "%s-%s:%s-%s"
                .formatted(
                    page.partition().getTopic(),
                    page.partition().getPartition(),
                    missed.getFirstOffset(),
                    missed.getEndOffset() - 1));
      }
    }
    int more = ranges.size() - MAX_MISSED_RANGES;
    return more > 0
        ? String.join(", ", ranges.subList(0, MAX_MISSED_RANGES)) + ", " + more + " more"
        : String.join(", ", ranges);
  }

  private String show(TopicPartition partition, PlainRecord record) throws IOException {
    StringWriter text = new StringWriter();
    new JsonWriter(text)
        .beginObject()
        .name("topic")
        .value(partition.getTopic())
        .name("key")
        .jsonValue(record.hasKey() ? format.write(record.getKey()) : "null")
        .name("value")
        .jsonValue(record.hasValue() ? format.write(record.getValue()) : "null")
        .name("partition")
        .value(partition.getPartition())
        .name("offset")
        .value(record.getOffset())
        .endObject();
    return text.toString();
  }

  private static HttpError unreadable(TopicPartition partition, PlainRecord record) {
    return new HttpError(
        HttpError.BROKER_ERROR,
        ("The key or value at offset %d of partition %d of %s is not JSON. Use the binary format,"
                + " or POST a position past it.")
            .formatted(record.getOffset(), partition.getPartition(), quote(partition.getTopic())));
  }

  private CompletableFuture<Void> match(TopicPattern wanted) {
    var all = MetadataRequest.newBuilder().setAllTopics(true).build();
    return calls
        .api()
        .call(calls.caller(), LogOperations.METADATA, all)
        .thenAcceptAsync(
            metadata -> subscribeAmong(metadata.getTopicsList(), wanted), calls.loop());
  }

  private void subscribeAmong(List<TopicInfo> topics, TopicPattern wanted) {
    if (wanted.equals(pattern)) {
      // Left unset if it is refused, so that it is not tried again and again.
      pattern = null;
      Rights rights = calls.api().permit(calls.caller()).rights();
      List<String> names =
          topics.stream()
              .map(TopicInfo::getName)
              .filter(name -> rights.allow(AclRule.Operation.READ, AclRule.Resource.TOPIC, name))
              .toList();
      consumer.subscribe(wanted.select(names));
      pattern = wanted;
    }
  }

  private void checkNotAssigned() {
    if (!consumer.isSubscribed() && !consumer.assignment().isEmpty()) {
      throw new HttpError(
          HttpError.ILLEGAL_STATE,
          "This instance has assigned partitions. Assign it none before subscribing.");
    }
  }
}
