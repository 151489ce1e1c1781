package dev.quorumlog.broker.core.group;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.assignment.Assigning;
import dev.quorumlog.broker.core.assignment.Assigning.Source;
import dev.quorumlog.broker.core.assignment.Assigning.Subscriber;
import dev.quorumlog.broker.core.assignment.Assignor;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.v1.GroupType;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each member's target up to date with the group's subscriptions and the cluster's topics.
 * Targets are not stored: from what the members hold, the next coordinator arrives at the same.
 */
final class Targets {
  /** A few milliseconds of work. */
  private static final int SLICE_COST = 10_000;

  /** After a run that took more than a slice, changes are gathered for this long. */
  private static final int REST_MILLIS = 100;

  private static final int REFRESH_AGAIN_MILLIS = 1_000;

  private final GroupContext context;
  private final GroupType type;
  private final Roster roster;

  /**
   * Topics as the last coordinator assigned them, where this node knows less of them. That may only
   * mean that it lags, and then nobody should lose a partition.
   */
  private final SortedMap<String, Source> inherited = new TreeMap<>();

  private long refreshMillis = Long.MIN_VALUE;
  private boolean outdated = true;
  private long topicsVersion;
  private long restUntilMillis = Long.MIN_VALUE;
  private @Nullable Assigning run;
  private List<AssignedMember> inRun = List.of();

  Targets(GroupContext context, GroupType type, Roster roster) {
    this.context = context;
    this.type = type;
    this.roster = roster;
  }

  /** Notes what a stored member holds. */
  void inherit(AssignedMember member) {
    for (Part part : member.held()) {
      GroupContext.Topic topic = context.topic(part.topicId());
      if (topic == null || topic.partitions() <= part.index()) {
        inherited.merge(
            part.topic(),
            new Source(part.topicId(), part.topic(), part.index() + 1),
            BinaryOperator.maxBy(Comparator.comparingInt(Source::partitions)));
      }
    }
  }

  /** The names to try a pattern on. */
  Iterable<String> topicNames() {
    return Iterables.concat(context.topicNames(), inherited.keySet());
  }

  void invalidate() {
    outdated = true;
  }

  boolean areCurrent() {
    return run == null && !outdated;
  }

  /** The one that most members name. */
  Assignor assignor() {
    if (type == GroupType.GROUP_TYPE_SHARE) {
      return Assignor.SIMPLE;
    }
    int lead = 0;
    for (AssignedMember member : roster.all()) {
      String named = member.profile().getAssignor();
      lead += named.isEmpty() ? 0 : named.equals(Assignor.RANGE.label()) ? 1 : -1;
    }
    return lead > 0 ? Assignor.RANGE : Assignor.UNIFORM;
  }

  /** Does a slice of whatever work is due, and says whether the members have new targets. */
  boolean advance() {
    checkInherited();
    outdated |= topicsVersion != context.topicsVersion();
    boolean starts = run == null && outdated && context.nowMillis() >= restUntilMillis;
    Assigning current = starts ? start() : run;
    if (current == null) {
      return false;
    }
    current.run(SLICE_COST);
    run = current.isDone() ? null : current;
    if (run != null) {
      return false;
    }
    restUntilMillis = starts ? Long.MIN_VALUE : context.nowMillis() + REST_MILLIS;
    Iterator<SortedSet<Part>> targets = current.targets().iterator();
    for (AssignedMember member : inRun) {
      SortedSet<Part> target = targets.next();
      if (member.equals(roster.find(member.id()))) {
        roster.change(member, () -> member.aimAt(target));
      }
    }
    inRun = List.of();
    return true;
  }

  private Assigning start() {
    outdated = false;
    topicsVersion = context.topicsVersion();
    inRun = roster.all();
    return new Assigning(
        assignor(),
        inRun.stream()
            .map(member -> new Subscriber(member.topics(), member.assigned(), member.target()))
            .toList(),
        this::source);
  }

  private @Nullable Source source(String name) {
    GroupContext.Topic topic = context.topic(name);
    return inherited.getOrDefault(
        name, topic == null ? null : new Source(topic.id(), name, topic.partitions()));
  }

  private void checkInherited() {
    if (!inherited.isEmpty() && context.nowMillis() >= refreshMillis) {
      refreshMillis = Long.MAX_VALUE;
      context.refreshMetadata(
          Reply.of(
              version -> {
                inherited.clear();
                outdated = true;
              },
              refusal -> refreshMillis = context.nowMillis() + REFRESH_AGAIN_MILLIS));
    }
  }
}
