package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.UncleanElection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides, from surveys, which groups of one run start a new generation, and from which replica.
 * Where that may lose a committed record, only {@code mayLose} lets it go on.
 */
final class Overrides {
  private static final Logger LOG = LoggerFactory.getLogger(Overrides.class);

  private final Services services;
  private final ClusterMetadata metadata;
  private final Predicate<GroupId> mayLose;
  private final Map<GroupId, Integer> fences = new TreeMap<>();
  private final Map<GroupId, UncleanElection> elections = new TreeMap<>();
  private final Map<GroupId, Refusal> refusals = new TreeMap<>();

  Overrides(Services services, Predicate<GroupId> mayLose) {
    this.services = services;
    this.mayLose = mayLose;
    metadata = services.metadata();
  }

  /** The generation that each planned override will start. */
  Map<GroupId, Integer> fences() {
    return fences;
  }

  @Nullable UncleanElection election(GroupId group) {
    return elections.get(group);
  }

  Optional<Refusal> refusal(GroupId group) {
    return Optional.ofNullable(refusals.get(group));
  }

  /** Says what would become of a group once the controller's in-sync records are in doubt. */
  void foresee(Survey survey) {
    GroupId group = survey.group();
    if (isCandidate(survey) && (survey.quorum().usesInSyncSet() || !survey.canElect())) {
      UncleanElection.Builder election = survey.describe();
      if (election.getAwaitedBrokersCount() + election.getWipedBrokersCount() > 0) {
        election.setLossless(election.getLossless() && !survey.quorum().usesInSyncSet());
        elections.put(group, election.build());
      }
    }
  }

  /** Decides whether a group is to be fenced for an override. */
  void plan(Survey survey) {
    GroupId group = survey.group();
    if (!isCandidate(survey)) {
      return;
    }
    boolean doubted =
        metadata.isInSyncDoubted(group)
            && (survey.quorum().usesInSyncSet() || metadata.target(group).inSyncRule());
    int seen = Math.max(survey.highestGeneration(), metadata.partition(group).getGeneration());
    int generation = RecoveryEpochs.generationAfter(seen, metadata.cluster());
    if (!doubted && (survey.hasLeader() || survey.canElect() || isStarting(survey))) {
      refusals.put(
          group,
          Refusals.of(
              ErrorCode.ELECTION_NOT_NEEDED,
              metadata.label(group) + " has a leader, or can elect one without losing anything."));
    } else if (generation < 0) {
      String message =
          metadata.label(group)
              + " has had as many unclean elections as leader epochs allow. Copy it to a new topic.";
      LOG.error(message);
      refusals.put(group, Refusals.of(ErrorCode.POLICY_VIOLATION, message));
    } else if (survey.isLossless() || mayLose.test(group)) {
      fences.put(group, generation);
      elections.put(group, survey.describe().build());
    }
  }

  /** Whether the group exists and some replica answered. If none did, that is its refusal. */
  private boolean isCandidate(Survey survey) {
    boolean exists = metadata.exists(survey.group());
    if (exists && survey.replicas().isEmpty()) {
      refusals.put(survey.group(), unreachable(survey.group()));
    }
    return exists && !survey.replicas().isEmpty();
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

  /** Records the best replica of each fenced group as the chosen one. */
  Overrides choose(Map<GroupId, Survey> surveys, List<Row> rows) {
    elections.clear();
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
            refusals.put(group, unreachable(group));
            return;
          }
          UncleanElection election =
              survey
                  .describe()
                  .setGeneration(generation)
                  .setTimeMs(
                      Math.max(services.peers().lateTimeMillis(), metadata.lastCutMillis() + 1))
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
                      .setChosenTerms(survey.best().getTerms())
                      .setChosenStartOffset(survey.best().getStartOffset())
                      .build()));
          elections.put(group, election);
          log(group, election);
        });
    return this;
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

  private Refusal unreachable(GroupId group) {
    return Refusals.of(
        ErrorCode.ELIGIBLE_LEADERS_NOT_AVAILABLE,
        "No replica of %s answers. Start %s, with an empty disk if need be, or reassign the partition to a live broker."
            .formatted(metadata.label(group), Names.inWords(Surveyor.holders(metadata, group))));
  }

  RecoverClusterResponse toResponse() {
    RecoverClusterResponse.Builder response =
        RecoverClusterResponse.newBuilder().addAllElections(elections.values());
    refusals.forEach(
        (group, refusal) -> {
          Topic topic = metadata.topic(group.topic());
          if (topic != null && refusal.getCode() != ErrorCode.ELECTION_NOT_NEEDED) {
            response.addUnrecoverable(
                TopicPartition.newBuilder().setTopic(topic.name()).setPartition(group.partition()));
          }
        });
    return response.build();
  }
}
