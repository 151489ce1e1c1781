package dev.quorumlog.client;

import dev.quorumlog.client.TopicRoutes.Route;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The client's view of who serves the topics that it uses, put together from brokers that may each
 * be behind. Thread-safe.
 */
final class Routes {
  /** How long brokers may take to hear of a new topic or partition. */
  private static final long NEWS_TRAVELS = Time.SECOND;

  private static final long EAGER_INTERVAL = 40 * Time.MILLISECOND;
  private static final long STEADY_INTERVAL = 200 * Time.MILLISECOND;

  /** No broker answered any of the requests made from {@code since} to {@code until}. */
  record Outage(long since, long until, QuorumlogException cause) {}

  private final Brokers brokers;
  private final Runnable onChange;
  private final Map<String, TopicRoutes> topics = new ConcurrentHashMap<>();
  private final Map<String, QuorumlogException> refused = new ConcurrentHashMap<>();
  private final Set<String> tracked = new HashSet<>();
  private final Map<String, Long> missingSince = new HashMap<>();
  private final Map<String, Long> replacedIds = new HashMap<>();
  private final Set<Integer> suspects = new HashSet<>();
  private boolean refreshing;
  private long troubleBegan;
  private volatile long lastRefresh = Time.LONG_AGO;
  private volatile @Nullable Outage outage;

  Routes(Brokers brokers, Runnable onChange) {
    this.brokers = brokers;
    this.onChange = onChange;
  }

  @Nullable TopicRoutes topic(String name) {
    return topics.get(name);
  }

  Route route(TopicPartition partition) {
    TopicRoutes topic = topics.get(partition.topic());
    return topic == null ? Route.UNKNOWN : topic.route(partition.partition());
  }

  /** Why a topic cannot be used, once that is beyond doubt. */
  @Nullable QuorumlogException refusal(String topic) {
    return refused.get(topic);
  }

  @Nullable Outage outage() {
    return outage;
  }

  /** Makes refreshes cover these topics and no others. */
  synchronized void trackOnly(Set<String> names) {
    tracked.clear();
    tracked.addAll(names);
    topics.keySet().retainAll(names);
    refused.keySet().retainAll(names);
    missingSince.keySet().retainAll(names);
    replacedIds.keySet().retainAll(names);
  }

  /** Waits until the topic is known to have {@code partition}, or throws the reason why not. */
  TopicRoutes require(String name, int partition, boolean create) {
    MetadataRequest request =
        MetadataRequest.newBuilder().addTopics(name).setAllowAutoCreate(create).build();
    long deadline = Time.now() + brokers.timeout();
    for (int failures = 1; ; failures++) {
      try {
        MetadataResponse view = Futures.await(brokers.metadata(request, 0, Set.of()));
        QuorumlogException.throwIfRefused(view.getTopics(0).getRefusal());
        TopicRoutes topic = adopt(view.getTopics(0), view);
        if (partition < topic.partitionCount()) {
          return topic;
        }
        throw topic.noSuchPartition(partition);
      } catch (QuorumlogException e) {
        boolean again =
            e.isUnknownTopic()
                ? !hasLongBeenMissing(name)
                : e.isRetriable() && brokers.channels().hasReachedABroker();
        long pause = Time.backoff(failures);
        if (!again || Time.now() + pause >= deadline || Thread.currentThread().isInterrupted()) {
          throw e.withOutcome(false);
        }
        Futures.pause(pause);
      }
    }
  }

  /** Follows a refusal's hint if it is news, and otherwise asks around. Says whether it was. */
  synchronized boolean redirect(TopicPartition partition, int refusedBy, Refusal refusal) {
    TopicRoutes topic = topics.get(partition.topic());
    if (topic != null && refusal.hasLeader()) {
      Route hint =
          new Route(refusal.getLeader().getBrokerId(), refusal.getLeader().getLeaderEpoch(), true);
      if (hint.broker() != refusedBy
          && hint.epoch() > topic.route(partition.partition()).epoch()
          && brokers.address(hint.broker()) != null) {
        topic.set(partition.partition(), hint);
        return true;
      }
    }
    forget(partition, refusedBy);
    return false;
  }

  /** Stops sending the partition's requests to this broker until some broker names it again. */
  synchronized void forget(TopicPartition partition, int broker) {
    TopicRoutes topic = topics.get(partition.topic());
    Route route = route(partition);
    if (topic != null && route.broker() == broker) {
      topic.set(partition.partition(), new Route(Brokers.NONE, route.epoch(), false));
    }
    refresh();
  }

  /** Asks the other brokers whether this one, which is late with an answer, has been replaced. */
  synchronized void suspect(int broker) {
    suspects.add(broker);
    refresh(STEADY_INTERVAL);
  }

  void refreshIfOlderThan(long age) {
    if (Time.now() - lastRefresh > age) {
      refresh();
    }
  }

  /** Asks soon: often while an election could be about to end, and then less so. */
  synchronized void refresh() {
    long now = Time.now();
    if (!refreshing && now - lastRefresh > Time.SECOND) {
      troubleBegan = now;
    }
    refresh(now - troubleBegan < 2 * Time.SECOND ? EAGER_INTERVAL : STEADY_INTERVAL);
  }

  private void refresh(long interval) {
    if (!refreshing && !tracked.isEmpty() && !brokers.channels().isClosed()) {
      refreshing = true;
      Time.after(Math.max(0, lastRefresh + interval - Time.now()), this::ask);
    }
  }

  private void ask() {
    MetadataRequest request;
    Set<Integer> avoided;
    synchronized (this) {
      lastRefresh = Time.now();
      request = MetadataRequest.newBuilder().addAllTopics(tracked).build();
      avoided = Set.copyOf(suspects);
      suspects.clear();
    }
    Futures.when(
        brokers.metadata(
            request,
            topics.values().stream().mapToLong(TopicRoutes::partitionCount).sum(),
            avoided),
        view -> {
          answered(view, avoided);
          onChange.run();
        },
        failure -> {
          unanswered(failure);
          onChange.run();
        });
  }

  private synchronized void answered(MetadataResponse view, Set<Integer> avoided) {
    refreshing = false;
    outage = null;
    for (TopicInfo info : view.getTopicsList()) {
      String name = info.getName();
      if (!tracked.contains(name)) {
        continue;
      }
      if (info.getRefusal().getCode() == ErrorCode.NONE) {
        merge(info, view, avoided);
        missingSince.remove(name);
        continue;
      }
      QuorumlogException refusal = QuorumlogException.of(info.getRefusal());
      boolean inDoubt =
          refusal.isUnknownTopic()
              ? (view.getPossiblyStale() && topics.containsKey(name)) || !hasLongBeenMissing(name)
              : refusal.isRetriable();
      if (!inDoubt) {
        refused.put(name, refusal);
        topics.remove(name);
      }
    }
  }

  private synchronized void unanswered(QuorumlogException failure) {
    refreshing = false;
    Outage earlier = outage;
    outage = new Outage(earlier == null ? lastRefresh : earlier.since(), Time.now(), failure);
  }

  private synchronized boolean hasLongBeenMissing(String topic) {
    long now = Time.now();
    return now - missingSince.computeIfAbsent(topic, name -> now) > NEWS_TRAVELS;
  }

  private synchronized TopicRoutes adopt(TopicInfo info, MetadataResponse view) {
    tracked.add(info.getName());
    outage = null;
    if (!topics.containsKey(info.getName())) {
      missingSince.remove(info.getName());
    }
    return merge(info, view, Set.of());
  }

  private TopicRoutes merge(TopicInfo info, MetadataResponse view, Set<Integer> avoided) {
    String name = info.getName();
    TopicRoutes old = topics.get(name);
    if (old != null && old.id() != info.getId()) {
      // A broker that is behind still shows the deleted topic that had this name.
      if (Long.valueOf(info.getId()).equals(replacedIds.get(name))) {
        return old;
      }
      replacedIds.put(name, old.id());
      old = null;
    }
    TopicRoutes known = old;
    Route[] routes =
        new Route[Math.max(info.getPartitionsCount(), known == null ? 0 : known.partitionCount())];
    Arrays.setAll(routes, index -> known == null ? Route.UNKNOWN : known.route(index));
    for (PartitionInfo partition : info.getPartitionsList()) {
      Route current = routes[partition.getPartition()];
      Route offered = Route.of(partition);
      boolean leaderIsGone =
          avoided.contains(current.broker()) && !Brokers.isLive(view, current.broker());
      if (!current.leads()
          || leaderIsGone
          || offered.epoch() > current.epoch()
          || (offered.epoch() == current.epoch() && offered.leads())) {
        routes[partition.getPartition()] = offered;
      }
    }
    var merged =
        new TopicRoutes(
            name, info.getId(), info.getMaxMessageBytes(), new AtomicReferenceArray<>(routes));
    topics.put(name, merged);
    refused.remove(name);
    return merged;
  }
}
