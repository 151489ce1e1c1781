package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.Ticker;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiMessage;

/**
 * Sends a client away from a broker that is cut off from its cluster. Such a broker cannot know the
 * new leaders, and a Kafka client asks no other for as long as its connection is open. The broker
 * may just as well be the last survivor, so a client that it still serves is left alone, and one
 * that comes back is answered before it is sent away again.
 */
final class DeadEnd {
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(Limits.DEAD_END_SECONDS);

  /** Set on a connection of kcat, which exits once it has none, or of its library. */
  private static final AttributeKey<Boolean> MAY_BE_KCAT = AttributeKey.valueOf("may be kcat");

  private final Channel channel;
  private final Ticker ticker;
  private final Runnable sendAway;
  private long servedAt;
  private long checkedAt;

  DeadEnd(Channel channel, Runnable sendAway) {
    this.channel = channel;
    ticker = channel.eventLoop().ticker();
    this.sendAway = sendAway;
    servedAt = ticker.nanoTime();
    checkedAt = servedAt;
  }

  static void noteSoftware(Channel channel, String name) {
    if (name.equals("librdkafka")) {
      channel.attr(MAY_BE_KCAT).set(true);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Only a node that is stopping gives no view.
  void answered(Exchange exchange, ApiMessage answer) {
    long now = ticker.nanoTime();
    noteSoftware(channel, exchange.software());
    // One partition that works must not keep a client from finding the leaders of the others.
    boolean refused = hasRefusal(answer);
    if ((!refused && movesRecords(answer))
        || (exchange.mustKeepAsking() && channel.hasAttr(MAY_BE_KCAT))) {
      servedAt = now;
    } else if (now - (refused ? checkedAt : Math.max(checkedAt, servedAt)) >= PATIENCE_NANOS) {
      checkedAt = now;
      exchange
          .view(ClusterView.brokersOnly())
          .thenAccept(
              view -> {
                if (view.isCutOff()) {
                  sendAway.run();
                }
              });
    }
  }

  private static boolean hasRefusal(ApiMessage answer) {
    if (answer instanceof ProduceResponseData produced) {
      for (var topic : produced.responses()) {
        for (var partition : topic.partitionResponses()) {
          if (partition.errorCode() != Codes.NONE) {
            return true;
          }
        }
      }
    }
    return answer instanceof ListOffsetsResponseData listed
        && listed.topics().stream()
            .flatMap(topic -> topic.partitions().stream())
            .anyMatch(partition -> partition.errorCode() != Codes.NONE);
  }

  private static boolean movesRecords(ApiMessage answer) {
    if (answer instanceof FetchResponseData fetched) {
      for (var topic : fetched.responses()) {
        for (var partition : topic.partitions()) {
          if (partition.records().sizeInBytes() > 0) {
            return true;
          }
        }
      }
    }
    return answer instanceof ProduceResponseData;
  }
}
