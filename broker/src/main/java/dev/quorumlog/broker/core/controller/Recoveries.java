package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.RecoverGroupsRequest;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.UncleanElection;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Starts new generations for groups that cannot elect a leader, one run at a time. A run looks at
 * the replicas, fences them so that their logs stand still, looks again, and records the choice.
 */
final class Recoveries {
  private final Services services;

  private final Surveyor surveyor;
  private final Term term;
  private final Decisions decisions;
  private final Deque<Runnable> runs = new ArrayDeque<>();

  Recoveries(Services services, Surveyor surveyor, Term term, Decisions decisions) {
    this.services = services;
    this.surveyor = surveyor;
    this.term = term;
    this.decisions = decisions;
  }

  void electUnclean(ElectUncleanRequest request, Reply<ElectUncleanResponse> reply) {
    GroupId group = services.metadata().requireGroup(request.getTopic(), 0, request.getPartition());
    enqueue(
        () -> List.of(group),
        any -> true,
        request.getDryRun(),
        reply.after(
            overrides -> {
              UncleanElection election = overrides.election(group);
              if (election != null) {
                reply.done(ElectUncleanResponse.newBuilder().setElection(election).build());
              } else {
                reply.refuse(
                    overrides.refusal(group).orElse(Refusals.unknownTopic(request.getTopic())));
              }
            }));
  }

  void recoverAll(RecoverGroupsRequest request, Reply<RecoverClusterResponse> reply) {
    // Queued behind the decision that records the new recovery epoch.
    decisions.submit(
        rows -> true,
        reply.after(
            ready ->
                enqueue(
                    surveyor::allGroups,
                    any -> true,
                    request.getDryRun(),
                    reply.from(Overrides::toResponse))));
  }

  /** Runs go one at a time, so that no two hand out the same generation. */
  void enqueue(
      Supplier<List<GroupId>> groups,
      Predicate<GroupId> mayLose,
      boolean dryRun,
      Reply<Overrides> reply) {
    Reply<Overrides> finished = reply.andThen(() -> services.timers().soon(this::runNext));
    runs.add(() -> run(groups.get(), new Overrides(services, mayLose), dryRun, finished));
    if (runs.size() == 1) {
      runs.getFirst().run();
    }
  }

  private void run(
      List<GroupId> groups, Overrides overrides, boolean dryRun, Reply<Overrides> reply) {
    surveyor.look(
        groups,
        surveys -> {
          surveys.values().forEach(overrides::plan);
          if (dryRun || overrides.fences().isEmpty()) {
            reply.done(overrides);
          } else {
            carryOut(overrides, reply);
          }
        });
  }

  private void carryOut(Overrides overrides, Reply<Overrides> reply) {
    Consumer<Map<GroupId, Survey>> choose =
        fenced -> decisions.submit(rows -> overrides.choose(fenced, rows), reply);
    // A deposed controller must not fence a group that its successor has already rescued.
    term.confirm(reply.after(index -> surveyor.fence(overrides.fences(), choose)));
  }

  private void runNext() {
    runs.removeFirst();
    if (!runs.isEmpty()) {
      runs.getFirst().run();
    }
  }
}
