package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkState;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The partitions that a consumer reads now, on the thread that polls. */
final class Assignment {
  private final Brokers brokers;
  private final Routes routes;
  private final Map<TopicPartition, Cursor> cursors = new TreeMap<>();

  /** The first is served until its fetched records run out or fill a poll. */
  private final Deque<Cursor> turns = new ArrayDeque<>();

  private long outageReportedAt = Time.LONG_AGO;

  Assignment(Brokers brokers, Routes routes) {
    this.brokers = brokers;
    this.routes = routes;
  }

  /** Partitions that stay keep their positions. */
  void replace(Collection<TopicPartition> partitions) {
    Set<TopicPartition> wanted = new TreeSet<>(partitions);
    for (Cursor cursor : turns) {
      if (!wanted.contains(cursor.partition())) {
        cursor.dropFetched();
        cursors.remove(cursor.partition());
      }
    }
    wanted.forEach(each -> cursors.computeIfAbsent(each, Cursor::new));
    turns.clear();
    turns.addAll(cursors.values());
    routes.trackOnly(wanted.stream().map(TopicPartition::topic).collect(Collectors.toSet()));
  }

  Set<TopicPartition> partitions() {
    return Collections.unmodifiableSet(new TreeSet<>(cursors.keySet()));
  }

  Collection<Cursor> cursors() {
    return turns;
  }

  Cursor cursor(TopicPartition partition) {
    Cursor cursor = cursors.get(partition);
    checkState(cursor != null, "%s is not assigned to this consumer", partition);
    return cursor;
  }

  /** The position of every partition that has one. */
  Map<TopicPartition, Position> positions() {
    Map<TopicPartition, Position> positions = new TreeMap<>();
    for (Cursor cursor : turns) {
      if (cursor.start() == Cursor.Start.KNOWN) {
        positions.put(cursor.partition(), cursor.position());
      }
    }
    return positions;
  }

  void restart(Collection<TopicPartition> partitions, Cursor.Start start) {
    for (TopicPartition partition : partitions) {
      Cursor cursor = cursor(partition);
      cursor.unbind();
      cursor.restart(start);
    }
  }

  /** Throws if no broker has ever answered, and once for each timeout in which none has. */
  void checkBrokers(long now) {
    Routes.Outage outage = routes.outage();
    if (outage != null && !turns.isEmpty()) {
      routes.refresh();
      long unreported = outage.until() - Math.max(outage.since(), outageReportedAt);
      if (unreported >= (brokers.channels().hasReachedABroker() ? brokers.timeout() : 0)) {
        outageReportedAt = now;
        throw outage.cause().withOutcome(false);
      }
    }
  }

  /**
   * Asks about partitions that the client cannot place.
   *
   * @param strict whether one that does not exist is an error; in a group, a rebalance removes it
   */
  void checkTopics(boolean strict) {
    for (Cursor cursor : turns) {
      TopicPartition partition = cursor.partition();
      TopicRoutes topic = routes.topic(partition.topic());
      if (cursor.isPaused() || (topic != null && partition.partition() < topic.partitionCount())) {
        continue;
      }
      routes.refresh();
      QuorumlogException refusal = routes.refusal(partition.topic());
      if (refusal != null && (strict || !refusal.isUnknownTopic())) {
        throw refusal.withOutcome(false);
      }
      if (topic != null && strict) {
        routes.require(partition.topic(), partition.partition(), false);
      }
    }
  }

  /** Failures are thrown before any position moves, so an exception never swallows records. */
  List<ConsumerRecord> drain(int limit) {
    for (Cursor cursor : turns) {
      if (!cursor.isPaused()) {
        cursor.throwIfFailed();
      }
    }
    List<ConsumerRecord> records = new ArrayList<>();
    for (int left = turns.size(); left > 0 && records.size() < limit; left--) {
      Cursor cursor = turns.remove();
      turns.add(cursor);
      cursor.drainTo(records, limit);
    }
    return records;
  }
}
