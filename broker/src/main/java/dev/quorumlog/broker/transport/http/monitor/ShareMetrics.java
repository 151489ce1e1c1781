package dev.quorumlog.broker.transport.http.monitor;

import com.google.common.collect.Multimaps;
import dev.quorumlog.broker.service.metrics.Exposition;
import dev.quorumlog.broker.service.metrics.Metric;
import dev.quorumlog.v1.ShareProgress;
import java.util.Collection;
import java.util.List;
import java.util.function.ToLongFunction;

/** What a share group holds and has given up, by topic. */
final class ShareMetrics {
  private ShareMetrics() {}

  static void add(Exposition page, String group, List<ShareProgress> partitions) {
    Multimaps.index(partitions, each -> each.getPosition().getTopic())
        .asMap()
        .forEach(
            (topic, all) ->
                page.add(
                        Metric.SHARE_LOCKED_RECORDS,
                        sum(all, ShareProgress::getLocked),
                        group,
                        topic)
                    .add(
                        Metric.SHARE_UNWRITTEN_DEAD_LETTERS,
                        sum(all, ShareProgress::getAwaitingDeadLetter),
                        group,
                        topic)
                    .add(
                        Metric.SHARE_GIVEN_UP_TOTAL,
                        sum(all, ShareProgress::getRejected),
                        group,
                        topic,
                        "rejected")
                    .add(
                        Metric.SHARE_GIVEN_UP_TOTAL,
                        sum(all, ShareProgress::getExhausted),
                        group,
                        topic,
                        "exhausted")
                    .add(
                        Metric.SHARE_GIVEN_UP_TOTAL,
                        sum(all, ShareProgress::getDeleted),
                        group,
                        topic,
                        "deleted"));
  }

  private static long sum(
      Collection<ShareProgress> partitions, ToLongFunction<ShareProgress> figure) {
    return partitions.stream().mapToLong(figure).sum();
  }
}
