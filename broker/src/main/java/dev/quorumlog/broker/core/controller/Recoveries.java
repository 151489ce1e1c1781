package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.RecoverGroupsRequest;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.UncleanElection;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Starts new generations for groups that cannot elect a leader, one run at a time. A run looks at
 * the replicas, fences them so that their logs stand still, looks again, and records the choice.
 */
public final class Recoveries {
  private static final int GATHER_MILLIS = 100;

  private final Services services;
  private final ClusterMetadata metadata;
  private final Surveyor surveyor;
  private final Decisions decisions;
  private final SortedSet<GroupId> stuck = new TreeSet<>();
  private final Deque<Runnable> runs = new ArrayDeque<>();

  Recoveries(Services services, Calls calls, Decisions decisions) {
    this.services = services;
    this.decisions = decisions;
    metadata = services.metadata();
    surveyor = new Surveyor(services, calls);
  }

  /**
   * Lists what {@code cluster recover} would override. It needs no controller and changes nothing.
   */
  public static void preview(
      Services services, Calls calls, Consumer<RecoverClusterResponse> then) {
    Overrides overrides = new Overrides(services, any -> true);
    new Surveyor(services, calls)
        .look(
            allGroups(services.metadata()),
            surveys -> {
              surveys.values().forEach(overrides::foresee);
              then.accept(overrides.toResponse());
            });
  }

  /** A replica sees no way to a leader. */
  boolean stuck(GroupId group) {
    if (stuck.isEmpty()) {
      services.timers().after(GATHER_MILLIS, () -> enqueue(this::rescueStuck));
    }
    stuck.add(group);
    return true;
  }

  void electUnclean(ElectUncleanRequest request, Reply<ElectUncleanResponse> reply) {
    GroupId group = metadata.requireGroup(request.getTopic(), 0, request.getPartition());
    enqueue(
        () ->
            run(
                List.of(group),
                any -> true,
                request.getDryRun(),
                reply.after(
                    overrides -> {
                      UncleanElection election = overrides.election(group);
                      if (election != null) {
                        reply.done(ElectUncleanResponse.newBuilder().setElection(election).build());
                      } else {
                        reply.refuse(
                            overrides
                                .refusal(group)
                                .orElse(Refusals.unknownTopic(request.getTopic())));
                      }
                    })));
  }

  void recoverAll(RecoverGroupsRequest request, Reply<RecoverClusterResponse> reply) {
    // Queued behind the decision that records the new recovery epoch.
    decisions.submit(
        rows -> true,
        reply.after(
            ready ->
                enqueue(
                    () ->
                        run(
                            allGroups(metadata),
                            any -> true,
                            request.getDryRun(),
                            reply.after(overrides -> reply.done(overrides.toResponse()))))));
  }

  private void rescueStuck() {
    List<GroupId> groups = stuck.stream().filter(this::looksLeaderless).toList();
    stuck.clear();
    run(groups, this::isFlagDue, false, Reply.of(overrides -> {}, refusal -> {}));
  }

  private boolean looksLeaderless(GroupId group) {
    return metadata.exists(group)
        && (services.directory().leaderOf(group) < 0 || metadata.isInSyncDoubted(group));
  }

  /** The flag acts only after a clean election has had {@code replica.lag.time.max.ms}. */
  private boolean isFlagDue(GroupId group) {
    Topic topic = metadata.topic(group.topic());
    return topic != null
        && !topic.isInternal()
        && topic.settings().uncleanLeaderElection()
        && services.directory().leaderOf(group) < 0
        && services.nowMillis() - services.directory().leaderlessSince(group)
            >= metadata.settings().replicaLagMillis();
  }

  /** Runs go one at a time, so that no two hand out the same generation. */
  private void enqueue(Runnable run) {
    runs.add(run);
    if (runs.size() == 1) {
      run.run();
    }
  }

  private void run(
      Collection<GroupId> groups,
      Predicate<GroupId> mayLose,
      boolean dryRun,
      Reply<Overrides> reply) {
    Reply<Overrides> finished =
        Reply.of(
            overrides -> {
              reply.done(overrides);
              services.timers().soon(this::runNext);
            },
            refusal -> {
              reply.refuse(refusal);
              services.timers().soon(this::runNext);
            });
    Overrides overrides = new Overrides(services, mayLose);
    surveyor.look(
        groups,
        surveys -> {
          surveys.values().forEach(overrides::plan);
          if (dryRun || overrides.fences().isEmpty()) {
            finished.done(overrides);
          } else {
            carryOut(overrides, finished);
          }
        });
  }

  private void carryOut(Overrides overrides, Reply<Overrides> reply) {
    Consumer<Map<GroupId, Survey>> choose =
        fenced -> decisions.submit(rows -> overrides.choose(fenced, rows), reply);
    // A deposed controller must not fence a group that its successor has already rescued.
    decisions
        .table()
        .confirm(
            Reply.of(
                index -> surveyor.fence(overrides.fences(), choose),
                refusal -> reply.refuse(Decisions.NOT_CONTROLLER)));
  }

  private void runNext() {
    runs.removeFirst();
    if (!runs.isEmpty()) {
      runs.getFirst().run();
    }
  }

  private static List<GroupId> allGroups(ClusterMetadata metadata) {
    return metadata.partitions().stream().map(record -> GroupId.of(record.getGroup())).toList();
  }
}
