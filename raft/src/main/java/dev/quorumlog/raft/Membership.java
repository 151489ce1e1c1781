package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Sets;
import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.nio.ByteBuffer;
import java.util.Collection;

/**
 * Who is in a group. It takes effect as soon as it is in a replica's log.
 *
 * @param learners get the log but have no say
 * @param targetVersion of the {@link Target} that it was made for; no leader steers by an older one
 */
public record Membership(
    Quorum quorum, ImmutableSortedSet<ReplicaId> learners, long targetVersion) {
  /** Of a replica that has yet to hear from a leader. */
  public static final Membership UNKNOWN = of(new Quorum.Majority(ImmutableSortedSet.of()));

  private static final byte MAJORITY = 0;
  private static final byte IN_SYNC = 1;
  private static final byte JOINT = 2;

  public static Membership of(Quorum quorum) {
    return new Membership(quorum, ImmutableSortedSet.of(), 0);
  }

  /** Voters and learners. */
  public ImmutableSortedSet<ReplicaId> members() {
    return ImmutableSortedSet.copyOf(Sets.union(quorum.voters(), learners));
  }

  public boolean isJoint() {
    return quorum instanceof Quorum.Joint;
  }

  /** The form that is stored and sent. */
  public ByteString encode() {
    ByteArrayDataOutput out = ByteStreams.newDataOutput();
    writeQuorum(out, quorum);
    writeReplicas(out, learners);
    out.writeLong(targetVersion);
    return ByteString.copyFrom(out.toByteArray());
  }

  /** The reverse of {@link #encode}. */
  public static Membership decode(ByteString bytes) {
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    return new Membership(readQuorum(in), readReplicas(in), in.getLong());
  }

  private static void writeQuorum(ByteArrayDataOutput out, Quorum quorum) {
    if (quorum instanceof Quorum.Joint joint) {
      out.writeByte(JOINT);
      writeQuorum(out, joint.outgoing());
      writeQuorum(out, joint.incoming());
    } else {
      out.writeByte(quorum.usesInSyncSet() ? IN_SYNC : MAJORITY);
      writeReplicas(out, quorum.voters());
    }
  }

  private static Quorum readQuorum(ByteBuffer in) {
    byte rule = in.get();
    return switch (rule) {
      case MAJORITY -> new Quorum.Majority(readReplicas(in));
      case IN_SYNC -> new Quorum.InSync(readReplicas(in));
      case JOINT -> new Quorum.Joint(readQuorum(in), readQuorum(in));
      default -> throw new IllegalArgumentException("unknown quorum rule " + rule);
    };
  }

  private static void writeReplicas(ByteArrayDataOutput out, Collection<ReplicaId> replicas) {
    out.writeInt(replicas.size());
    for (ReplicaId replica : replicas) {
      out.writeInt(replica.broker());
      out.writeLong(replica.incarnation());
      out.writeInt(replica.assignmentEpoch());
    }
  }

  private static ImmutableSortedSet<ReplicaId> readReplicas(ByteBuffer in) {
    ImmutableSortedSet.Builder<ReplicaId> replicas = ImmutableSortedSet.naturalOrder();
    for (int left = in.getInt(); left > 0; left--) {
      replicas.add(new ReplicaId(in.getInt(), in.getLong(), in.getInt()));
    }
    return replicas.build();
  }
}
