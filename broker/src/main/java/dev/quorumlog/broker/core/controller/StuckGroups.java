package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** Has groups recovered unasked, where that loses nothing or their topic allows the loss. */
final class StuckGroups {
  private static final int GATHER_MILLIS = 100;

  private final Services services;
  private final Recoveries recoveries;
  private final SortedSet<GroupId> stuck = new TreeSet<>();

  StuckGroups(Services services, Recoveries recoveries) {
    this.services = services;
    this.recoveries = recoveries;
  }

  /** A replica sees no way to a leader. */
  boolean add(GroupId group) {
    if (stuck.isEmpty()) {
      Runnable recover =
          () -> recoveries.enqueue(this::take, this::isFlagDue, false, Reply.ignored());
      services.timers().after(GATHER_MILLIS, recover);
    }
    stuck.add(group);
    return true;
  }

  private List<GroupId> take() {
    List<GroupId> groups = stuck.stream().filter(this::looksLeaderless).toList();
    stuck.clear();
    return groups;
  }

  private boolean looksLeaderless(GroupId group) {
    return services.metadata().exists(group)
        && (services.directory().leaderOf(group) < 0 || services.metadata().isInSyncDoubted(group));
  }

  /** The flag acts only after a clean election has had {@code replica.lag.time.max.ms}. */
  private boolean isFlagDue(GroupId group) {
    Topic topic = services.metadata().topic(group.topic());
    return topic != null
        && !topic.isInternal()
        && topic.settings().uncleanLeaderElection()
        && services.directory().leaderOf(group) < 0
        && services.nowMillis() - services.directory().leaderlessSince(group)
            >= services.metadata().settings().replicaLagMillis();
  }
}
