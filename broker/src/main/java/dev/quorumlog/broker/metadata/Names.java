package dev.quorumlog.broker.metadata;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaName;
import dev.quorumlog.internal.Seat;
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
    return new ReplicaId(name.getBroker(), name.getIncarnation(), name.getSeat());
  }

  public static ImmutableSortedSet<ReplicaId> replicas(Collection<ReplicaName> names) {
    return ImmutableSortedSet.copyOf(names.stream().map(Names::replica).toList());
  }

  public static ReplicaName name(ReplicaId replica) {
    return ReplicaName.newBuilder()
        .setBroker(replica.broker())
        .setIncarnation(replica.incarnation())
        .setSeat(replica.seat())
        .build();
  }

  public static List<ReplicaName> names(Collection<ReplicaId> replicas) {
    return replicas.stream().map(Names::name).toList();
  }

  public static List<Integer> brokers(Collection<Seat> seats) {
    // Not a stream, since a Metadata answer does this for every partition.
    List<Integer> brokers = new ArrayList<>(seats.size());
    seats.forEach(seat -> brokers.add(seat.getBroker()));
    return Collections.unmodifiableList(brokers);
  }

  /** A broker's seat in a partition, whether it is staying or leaving. */
  public static @Nullable Seat seatOf(int broker, PartitionRecord record) {
    Seat seat = seatOf(broker, record.getReplicasList());
    return seat != null ? seat : seatOf(broker, record.getLeavingList());
  }

  /** Every flush of a replica comes here, so it makes no iterator. */
  private static @Nullable Seat seatOf(int broker, List<Seat> seats) {
    for (int i = 0; i < seats.size(); i++) {
      if (seats.get(i).getBroker() == broker) {
        return seats.get(i);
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
