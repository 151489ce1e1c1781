package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.v1.TopicPartition;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A poll's records on their way to the client. Until they are sent, they are not committed. */
public final class Delivery {
  private final Positions positions;
  private final Map<TopicPartition, Long> starts = new HashMap<>();
  private boolean isSent;

  Delivery(Positions positions, List<Page> pages) {
    this.positions = positions;
    pages.forEach(page -> starts.put(page.partition(), page.records().get(0).getOffset()));
  }

  /** They have left whole. */
  public void sent() {
    isSent = true;
    positions.onSent();
  }

  /**
   * They did not arrive, so they are read again, unless the client has polled or committed since.
   */
  public void lost() {
    positions.takeBack(this);
  }

  boolean isSent() {
    return isSent;
  }

  /** Where the client stood before them. */
  Map<TopicPartition, Long> starts() {
    return starts;
  }
}
