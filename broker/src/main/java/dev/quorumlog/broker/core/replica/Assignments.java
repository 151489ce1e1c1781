package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens, makes and deletes a node's replicas as the metadata assigns them. */
public final class Assignments {
  private static final Logger LOG = LoggerFactory.getLogger(Replicas.class);

  /** Reports on a deleted group may still be on their way for this long. */
  private static final int LATE_REPORT_MILLIS = 10_000;

  /** Why the metadata is being followed. Only a change that this node has seen deletes a copy. */
  private enum Cause {
    START,
    CHANGE,
    ROLLBACK
  }

  private final Services services;
  private final Replicas replicas;

  /** Copies on disk of groups that the metadata does not list. */
  private final Set<GroupId> unopened = new TreeSet<>();

  /** Those of them that are being read. */
  private final Set<GroupId> reopening = new TreeSet<>();

  /** Copies on their way to deletion, each with the record that sent it there. */
  private final Map<GroupId, PartitionRecord> retiring = new TreeMap<>();

  Assignments(Services services, Replicas replicas) {
    this.services = services;
    this.replicas = replicas;
  }

  /** Whether a group's copy is about to be deleted, so that nothing may come to rely on it. */
  public boolean isRetiring(GroupId group) {
    return retiring.containsKey(group);
  }

  /** Whether the controller knows of all that this node has quarantined, or is about to. */
  public boolean hasReportedLosses() {
    return retiring.isEmpty() && replicas.quarantines().areAllReported();
  }

  /**
   * Opens what is on disk: the controller's replica, whose rows are the metadata, and then those
   * that the metadata knows. The rest stay on disk untouched, since only a deletion that this node
   * has seen may remove a copy.
   */
  public void open(StoreReader store) {
    Map<GroupId, ReplicaRecord> stored = new LinkedHashMap<>();
    NavigableMap<String, ByteString> catalog = store.rows(DiskQueue.CATALOG);
    for (ByteString bytes : Slots.withPrefix(catalog, ReplicaStorage.RECORD_PREFIX).values()) {
      ReplicaRecord record = Stored.parse(ReplicaRecord.parser(), bytes);
      stored.put(GroupId.of(record.getGroup()), record);
    }
    ReplicaRecord metadataRecord = stored.remove(GroupId.CONTROLLER);
    if (metadataRecord != null) {
      replicas.open(replicas.read(store, metadataRecord));
    }
    for (PartitionRecord partition : services.metadata().partitions()) {
      GroupId group = GroupId.of(partition.getGroup());
      ReplicaRecord record = stored.remove(group);
      if (record != null) {
        replicas.open(replicas.read(store, record));
      }
      follow(group, Cause.START);
    }
    SalvagedSlots.dropWhenReplaced(catalog, services, replicas);
    unopened.addAll(stored.keySet());
    if (!unopened.isEmpty()) {
      LOG.warn("Keeping {} replicas of topics that the metadata does not list", unopened.size());
    }
  }

  /**
   * Follows a change of the metadata.
   *
   * @param rolledBack the change came with {@code cluster recover}, so what is missing from the
   *     metadata was forgotten rather than deleted
   */
  public void follow(ClusterMetadata.Delta delta, boolean rolledBack) {
    List<GroupId> fresh = new ArrayList<>();
    for (GroupId group : delta.groups()) {
      if (!rolledBack && isNewHere(group)) {
        fresh.add(group);
      } else {
        follow(group, rolledBack ? Cause.ROLLBACK : Cause.CHANGE);
      }
    }
    // Making a replica can wait: until then it has promised nothing, and a restart makes it too.
    services.slicer().forEach(fresh, this::createIfStillNew, () -> {});
    List<GroupId> gone =
        delta.groups().stream().filter(group -> !services.metadata().exists(group)).toList();
    if (!gone.isEmpty()) {
      gone.forEach(services.directory()::remove);
      services.timers().after(LATE_REPORT_MILLIS, () -> gone.forEach(services.directory()::remove));
    }
    if (delta.touchesEverything()) {
      for (Replica replica : replicas.all()) {
        if (!replica.group().equals(GroupId.CONTROLLER) && !isRetiring(replica.group())) {
          replica.readMetadata();
        }
      }
    }
  }

  private boolean isNewHere(GroupId group) {
    return replicas.get(group) == null && services.metadata().exists(group);
  }

  private void createIfStillNew(GroupId group) {
    if (isNewHere(group)) {
      follow(group, Cause.CHANGE);
    }
  }

  private void follow(GroupId group, Cause cause) {
    Replica replica = replicas.get(group);
    if (cause == Cause.ROLLBACK && retiring.remove(group) != null && replica != null) {
      replica.storage().dropPlan();
    }
    if (!services.metadata().exists(group)) {
      if (replica != null) {
        close(replica, cause == Cause.CHANGE);
      }
      if (cause == Cause.CHANGE) {
        replicas.quarantines().removeAll(group);
      }
      return;
    }
    if (unopened.contains(group)) {
      if (reopening.add(group)) {
        services.disk().afterSync(() -> reopen(group));
      }
      return;
    }
    if (isRetiring(group)) {
      return;
    }
    PartitionRecord record = services.metadata().partition(group);
    AssignedReplica assigned = Names.assignedTo(services.nodeId(), record);
    if (replica != null && hasLostItsAssignment(replica, assigned, cause)) {
      if (MissedOverride.isIn(record, replica)) {
        retire(replica, record);
        return;
      }
      // A copy that a rolled-back metadata never listed is kept.
      if (cause == Cause.CHANGE
          && Names.assignedTo(services.nodeId(), replica.assignment()) != null) {
        close(replica, true);
        replica = null;
      }
    }
    if (replica == null && assigned != null) {
      replica = create(group, record, assigned, cause);
    }
    if (replica != null) {
      replica.readMetadata();
    }
  }

  /**
   * A copy whose broker is listed with another assignment epoch has lost its own only if this node
   * saw it go. Otherwise a rollback has forgotten its epoch, and it asks the controller to record
   * it again.
   */
  private boolean hasLostItsAssignment(
      Replica replica, @Nullable AssignedReplica assigned, Cause cause) {
    return assigned == null
        || (!holds(replica, assigned)
            && cause == Cause.CHANGE
            && holds(replica, Names.assignedTo(services.nodeId(), replica.assignment())));
  }

  /**
   * A partition that a rollback or damage took from the metadata is back. Its old copy may hold
   * records.
   */
  private void reopen(GroupId group) {
    String key = ReplicaStorage.RECORD_PREFIX + group;
    services
        .env()
        .disk()
        .read(
            store ->
                replicas.read(
                    store,
                    Stored.parse(
                        ReplicaRecord.parser(),
                        Objects.requireNonNull(store.rows(DiskQueue.CATALOG).get(key)))),
            saved -> {
              reopening.remove(group);
              if (services.metadata().exists(group) && unopened.remove(group)) {
                replicas.open(saved);
                follow(group, Cause.START);
                Replica replica = replicas.get(group);
                if (replica != null && !isRetiring(group) && hasBeenMovedAway(replica)) {
                  close(replica, true);
                }
              }
            });
  }

  /**
   * Whether the metadata has seen this copy's assignment end, with no rollback that could have
   * forgotten it instead. A node that had lost its metadata has missed that change.
   */
  private boolean hasBeenMovedAway(Replica replica) {
    PartitionRecord record = services.metadata().partition(replica.group());
    return Names.assignedTo(services.nodeId(), record) == null
        && record.getVersion() > replica.raft().self().assignmentEpoch()
        && RecoveryEpochs.of(replica.raft().generation())
            == services.metadata().cluster().getRecoveryEpoch();
  }

  /**
   * Deletes a copy that was moved away after an override which it never met. No leader will tell it
   * what to give up, and it may be the only one that can say what was lost.
   */
  private void retire(Replica replica, PartitionRecord record) {
    retiring.put(replica.group(), record);
    replica.raft().fence(record.getGeneration());
    long common = MissedOverride.commonIndex(record, replica);
    int generation = replica.raft().generation();
    replica
        .storage()
        .planDiscard(
            common,
            discard -> {
              if (replicas.get(replica.group()) != replica
                  || !retiring.remove(replica.group(), record)) {
                return;
              }
              if (replica.raft().generation() == generation) {
                discard.quarantine(record.getGeneration());
              }
              close(replica, true);
              follow(replica.group(), Cause.CHANGE);
            });
  }

  private static boolean holds(Replica replica, @Nullable AssignedReplica assigned) {
    return assigned != null
        && assigned.getAssignmentEpoch() == replica.raft().self().assignmentEpoch();
  }

  private Replica create(
      GroupId group, PartitionRecord record, AssignedReplica assigned, Cause cause) {
    if (cause == Cause.ROLLBACK && !isOfThisRecoveryEpoch(record)) {
      // The forgotten history may have had a copy vote with this assignment epoch, and then deleted
      // it. So the new one takes an epoch that no controller gives out, and has that recorded.
      return replicas.create(
          group, services.env().random().nextInt(Integer.MIN_VALUE, 0), Membership.UNKNOWN);
    }
    var founders = Names.replicas(record.getFoundersList());
    Quorum quorum =
        record.getFoundedInSync() ? new Quorum.InSync(founders) : new Quorum.Majority(founders);
    return replicas.create(group, assigned.getAssignmentEpoch(), Membership.of(quorum));
  }

  /** Whether it was made, or has been overridden, since the latest recovery. */
  private boolean isOfThisRecoveryEpoch(PartitionRecord record) {
    Replica metadata = Objects.requireNonNull(replicas.get(GroupId.CONTROLLER));
    return Math.max(record.getRecoveryEpoch(), RecoveryEpochs.of(record.getGeneration()))
        == RecoveryEpochs.of(metadata.raft().generation());
  }

  private void close(Replica replica, boolean delete) {
    replicas.remove(replica.group());
    retiring.remove(replica.group());
    if (!delete) {
      unopened.add(replica.group());
    }
    replica.close(
        services.metadata().exists(replica.group())
            ? Explanations.notLeader(services, replica.group())
            : Refusals.of(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, "The topic was deleted."),
        delete);
  }
}
