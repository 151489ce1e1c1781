package dev.quorumlog.broker.core.metadata;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaName;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Converts between the ways in which replicas are named. */
public final class Names {
  private Names() {}

  public static ReplicaId replica(ReplicaName name) {
    return new ReplicaId(name.getBroker(), name.getIncarnation(), name.getAssignmentEpoch());
  }

  public static ImmutableSortedSet<ReplicaId> replicas(Collection<ReplicaName> names) {
    return ImmutableSortedSet.copyOf(names.stream().map(Names::replica).toList());
  }

  public static ReplicaName name(ReplicaId replica) {
    return ReplicaName.newBuilder()
        .setBroker(replica.broker())
        .setIncarnation(replica.incarnation())
        .setAssignmentEpoch(replica.assignmentEpoch())
        .build();
  }

  public static List<ReplicaName> names(Collection<ReplicaId> replicas) {
    return replicas.stream().map(Names::name).toList();
  }

  public static List<Integer> brokers(Collection<AssignedReplica> replicas) {
    // Not a stream, since a Metadata answer does this for every partition.
    List<Integer> brokers = new ArrayList<>(replicas.size());
    replicas.forEach(assigned -> brokers.add(assigned.getBroker()));
    return Collections.unmodifiableList(brokers);
  }

  /** The brokers that a partition is assigned to, and then those that it is leaving. */
  public static List<Integer> holders(PartitionRecord record) {
    List<Integer> holders = new ArrayList<>(brokers(record.getReplicasList()));
    holders.addAll(brokers(record.getLeavingList()));
    return holders;
  }

  /** A broker's assignment in a partition, whether it is staying or leaving. */
  public static @Nullable AssignedReplica assignedTo(int broker, PartitionRecord record) {
    AssignedReplica assigned = assignedTo(broker, record.getReplicasList());
    return assigned != null ? assigned : assignedTo(broker, record.getLeavingList());
  }

  /** Every flush of a replica comes here, so it makes no iterator. */
  private static @Nullable AssignedReplica assignedTo(int broker, List<AssignedReplica> replicas) {
    for (int i = 0; i < replicas.size(); i++) {
      if (replicas.get(i).getBroker() == broker) {
        return replicas.get(i);
      }
    }
    return null;
  }

  /** "broker 1" or "brokers 1, 2", for a message. */
  public static String inWords(Collection<Integer> brokers) {
    return (brokers.size() == 1 ? "broker " : "brokers ")
        + brokers.stream().map(String::valueOf).collect(Collectors.joining(", "));
  }
}
