package dev.quorumlog.broker.controller;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.call.PeerOperations;
import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.call.Reply;
import dev.quorumlog.broker.cluster.Calls;
import dev.quorumlog.broker.cluster.Peer;
import dev.quorumlog.broker.env.GroupId;
import dev.quorumlog.broker.metadata.ClusterMetadata;
import dev.quorumlog.broker.metadata.MetadataRows;
import dev.quorumlog.broker.metadata.Names;
import dev.quorumlog.broker.metadata.Topic;
import dev.quorumlog.broker.replica.Services;
import dev.quorumlog.broker.table.Row;
import dev.quorumlog.internal.InspectRequest;
import dev.quorumlog.internal.Inspection;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.RecoverGroupsRequest;
import dev.quorumlog.internal.Seat;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ElectUncleanResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.UncleanElection;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts new generations for groups that cannot elect a leader. It looks at the replicas, fences
 * them so that their logs stand still, looks again, and records the best as the chosen one. Only an
 * operator or the topic's flag lets it go on where that may lose a committed record.
 */
public final class Recoveries {
  private static final Logger LOG = LoggerFactory.getLogger(Recoveries.class);
  private static final int INSPECT_MILLIS = 5000;
  private static final int GATHER_MILLIS = 100;

  /** What became of each group of one run. */
  private record Outcome(Map<GroupId, UncleanElection> elections, Map<GroupId, Refusal> refusals) {}

  private final Services services;
  private final ClusterMetadata metadata;
  private final Calls calls;
  private final Decisions decisions;
  private final SortedSet<GroupId> stuck = new TreeSet<>();
  private final Deque<Runnable> runs = new ArrayDeque<>();

  Recoveries(Services services, Calls calls, Decisions decisions) {
    this.services = services;
    this.calls = calls;
    this.decisions = decisions;
    metadata = services.metadata();
  }

  /** Asks nodes about their replicas of groups, fencing each at its generation unless that is 0. */
  public static void survey(
      Services services,
      Calls calls,
      Map<GroupId, Integer> fences,
      Consumer<Map<GroupId, Survey>> then) {
    ClusterMetadata metadata = services.metadata();
    Map<Integer, InspectRequest.Builder> builders = new TreeMap<>();
    fences.forEach(
        (group, generation) -> {
          for (int node : asked(services, group)) {
            builders
                .computeIfAbsent(node, unused -> InspectRequest.newBuilder())
                .addTargets(
                    InspectRequest.Target.newBuilder()
                        .setGroup(group.toName())
                        .setFenceGeneration(generation));
          }
        });
    Map<Integer, InspectRequest> requests = new TreeMap<>();
    builders.forEach((node, builder) -> requests.put(node, builder.build()));
    calls.gather(
        requests,
        PeerOperations.INSPECT,
        INSPECT_MILLIS,
        responses -> {
          Map<GroupId, Survey> surveys = new TreeMap<>();
          fences
              .keySet()
              .forEach(group -> surveys.put(group, new Survey(metadata, group, new ArrayList<>())));
          for (Inspection replica :
              responses.values().stream()
                  .flatMap(one -> one.getInspectionsList().stream())
                  .toList()) {
            Survey survey = surveys.get(GroupId.of(replica.getGroup()));
            if (survey != null) {
              survey.replicas().add(replica);
            }
          }
          then.accept(surveys);
        });
  }

  /**
   * Lists what {@code cluster recover} would override. It needs no controller and changes nothing.
   */
  public static void preview(
      Services services, Calls calls, Consumer<RecoverClusterResponse> then) {
    ClusterMetadata metadata = services.metadata();
    survey(
        services,
        calls,
        unfenced(allGroups(metadata)),
        surveys -> {
          Outcome outcome = new Outcome(new TreeMap<>(), new TreeMap<>());
          surveys.forEach(
              (group, survey) -> {
                if (!metadata.exists(group)) {
                  return;
                }
                // Once the controller is overridden, its in-sync records are no longer trusted.
                if (survey.replicas().isEmpty()) {
                  outcome.refusals().put(group, unreachable(metadata, group));
                } else if (survey.quorum().usesInSyncSet() || !survey.canElect()) {
                  UncleanElection.Builder election = survey.describe();
                  boolean allThere =
                      election.getAwaitedBrokersCount() + election.getWipedBrokersCount() == 0;
                  if (!allThere) {
                    outcome
                        .elections()
                        .put(
                            group,
                            election
                                .setLossless(
                                    election.getLossless() && !survey.quorum().usesInSyncSet())
                                .build());
                  }
                }
              });
          then.accept(toResponse(metadata, outcome));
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
                    outcome -> {
                      UncleanElection election = outcome.elections().get(group);
                      if (election != null) {
                        reply.done(ElectUncleanResponse.newBuilder().setElection(election).build());
                      } else {
                        reply.refuse(
                            outcome
                                .refusals()
                                .getOrDefault(group, Refusals.unknownTopic(request.getTopic())));
                      }
                    })));
  }

  void recoverAll(RecoverGroupsRequest request, Reply<RecoverClusterResponse> reply) {
    // Queued behind the decision that records the new era.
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
                            reply.after(outcome -> reply.done(toResponse(metadata, outcome)))))));
  }

  private void rescueStuck() {
    List<GroupId> groups = stuck.stream().filter(this::looksLeaderless).toList();
    stuck.clear();
    run(groups, this::isFlagDue, false, Reply.of(outcome -> {}, refusal -> {}));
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
      Reply<Outcome> reply) {
    Reply<Outcome> finished =
        Reply.of(
            outcome -> {
              reply.done(outcome);
              services.timers().soon(this::runNext);
            },
            refusal -> {
              reply.refuse(refusal);
              services.timers().soon(this::runNext);
            });
    Outcome outcome = new Outcome(new TreeMap<>(), new TreeMap<>());
    survey(
        services,
        calls,
        unfenced(groups),
        surveys -> {
          Map<GroupId, Integer> fences = new TreeMap<>();
          surveys.values().forEach(survey -> plan(survey, mayLose, fences, outcome));
          if (dryRun || fences.isEmpty()) {
            finished.done(outcome);
            return;
          }
          outcome.elections().clear();
          // A deposed controller must not fence a group that its successor has already rescued.
          decisions
              .table()
              .confirm(
                  Reply.of(
                      index ->
                          survey(
                              services,
                              calls,
                              fences,
                              fenced ->
                                  decisions.submit(
                                      rows -> choose(fenced, fences, mayLose, outcome, rows),
                                      finished)),
                      refusal -> finished.refuse(Decisions.NOT_CONTROLLER)));
        });
  }

  private void runNext() {
    runs.removeFirst();
    if (!runs.isEmpty()) {
      runs.getFirst().run();
    }
  }

  private void plan(
      Survey survey, Predicate<GroupId> mayLose, Map<GroupId, Integer> fences, Outcome outcome) {
    GroupId group = survey.group();
    if (!metadata.exists(group)) {
      return;
    }
    if (survey.replicas().isEmpty()) {
      outcome.refusals().put(group, unreachable(metadata, group));
      return;
    }
    boolean doubted =
        metadata.isInSyncDoubted(group)
            && (survey.quorum().usesInSyncSet() || metadata.target(group).inSyncRule());
    int seen = Math.max(survey.highestGeneration(), metadata.partition(group).getGeneration());
    int generation = Eras.generationAfter(seen, metadata.cluster().getEra());
    if (!doubted && (survey.hasLeader() || survey.canElect() || isStarting(survey))) {
      outcome
          .refusals()
          .put(
              group,
              Refusals.of(
                  ErrorCode.ELECTION_NOT_NEEDED,
                  metadata.label(group)
                      + " has a leader, or can elect one without losing anything."));
    } else if (generation < 0) {
      String message =
          metadata.label(group)
              + " has had as many unclean elections as leader epochs allow. Copy it to a new topic.";
      LOG.error(message);
      outcome.refusals().put(group, Refusals.of(ErrorCode.POLICY_VIOLATION, message));
    } else if (survey.isLossless() || mayLose.test(group)) {
      fences.put(group, generation);
      outcome.elections().put(group, survey.describe().build());
    }
  }

  /** Whether the replica that the last override chose is there, and has only to hear of it. */
  private boolean isStarting(Survey survey) {
    PartitionRecord record = metadata.partition(survey.group());
    return survey.highestGeneration() <= record.getGeneration()
        && survey.replicas().stream()
            .anyMatch(
                replica ->
                    replica.getReplica().equals(record.getChosen())
                        && replica.getGeneration() < record.getGeneration());
  }

  private Outcome choose(
      Map<GroupId, Survey> surveys,
      Map<GroupId, Integer> fences,
      Predicate<GroupId> mayLose,
      Outcome outcome,
      List<Row> rows) {
    fences.forEach(
        (group, generation) -> {
          Survey survey = surveys.get(group);
          PartitionRecord record = metadata.partition(group);
          if (!metadata.exists(group)) {
            return;
          }
          if (survey == null
              || survey.replicas().isEmpty()
              || survey.highestGeneration() != generation
              || record.getGeneration() >= generation
              || !(survey.isLossless() || mayLose.test(group))) {
            outcome.refusals().put(group, unreachable(metadata, group));
            return;
          }
          UncleanElection election =
              survey
                  .describe()
                  .setGeneration(generation)
                  .setTimeMs(services.peers().lateTimeMillis())
                  .build();
          rows.add(
              MetadataRows.of(
                  record.toBuilder()
                      .setGeneration(generation)
                      // The chosen copy must outlive a move that only the old history finished.
                      .setVersion(record.getVersion() + 1)
                      .setChosen(survey.best().getReplica())
                      .setChosenTerms(survey.best().getTerms())
                      .setChosenLastIndex(survey.best().getLastIndex())
                      .build()));
          rows.add(
              MetadataRows.of(
                  LossRecord.newBuilder()
                      .setGroup(group.toName())
                      .setElection(election)
                      .addAllAwaited(Names.names(survey.others()))
                      .build()));
          outcome.elections().put(group, election);
          log(group, election);
        });
    return outcome;
  }

  private void log(GroupId group, UncleanElection election) {
    if (election.getLossless()) {
      LOG.info(
          "{} goes on from the copy on broker {}, with nothing lost",
          metadata.label(group),
          election.getLeader());
    } else {
      LOG.warn(
          "Unclean election: {} goes on from offset {} on broker {}; records from offset {} may be lost",
          metadata.label(group),
          election.getCutOffset(),
          election.getLeader(),
          election.getAtRiskFrom());
    }
  }

  private static Refusal unreachable(ClusterMetadata metadata, GroupId group) {
    return Refusals.of(
        ErrorCode.ELIGIBLE_LEADERS_NOT_AVAILABLE,
        "No replica of %s answers. Start %s, with an empty disk if need be, or reassign the partition to a live broker."
            .formatted(metadata.label(group), Names.inWords(holders(metadata, group))));
  }

  private static RecoverClusterResponse toResponse(ClusterMetadata metadata, Outcome outcome) {
    RecoverClusterResponse.Builder response =
        RecoverClusterResponse.newBuilder().addAllElections(outcome.elections().values());
    outcome
        .refusals()
        .forEach(
            (group, refusal) -> {
              Topic topic = metadata.topic(group.topic());
              if (topic != null && refusal.getCode() != ErrorCode.ELECTION_NOT_NEEDED) {
                response.addUnrecoverable(
                    TopicPartition.newBuilder()
                        .setTopic(topic.name())
                        .setPartition(group.partition()));
              }
            });
    return response.build();
  }

  /** In a young cluster, a survivor's metadata may not yet list even the survivor. */
  private static List<Integer> asked(Services services, GroupId group) {
    List<Integer> nodes = new ArrayList<>(holders(services.metadata(), group));
    if (group.equals(GroupId.CONTROLLER)) {
      Stream.concat(Stream.of(services.nodeId()), services.peers().all().stream().map(Peer::id))
          .filter(node -> services.metadata().node(node) == null)
          .forEach(nodes::add);
    }
    return nodes;
  }

  private static List<Integer> holders(ClusterMetadata metadata, GroupId group) {
    if (group.equals(GroupId.CONTROLLER)) {
      return metadata.nodes().stream().map(node -> node.getInfo().getId()).toList();
    }
    PartitionRecord record = metadata.partition(group);
    List<Integer> brokers = new ArrayList<>();
    for (Seat seat : Iterables.concat(record.getReplicasList(), record.getLeavingList())) {
      brokers.add(seat.getBroker());
    }
    return brokers;
  }

  private static List<GroupId> allGroups(ClusterMetadata metadata) {
    return metadata.partitions().stream().map(record -> GroupId.of(record.getGroup())).toList();
  }

  private static Map<GroupId, Integer> unfenced(Collection<GroupId> groups) {
    Map<GroupId, Integer> fences = new TreeMap<>();
    groups.forEach(group -> fences.put(group, 0));
    return fences;
  }
}
