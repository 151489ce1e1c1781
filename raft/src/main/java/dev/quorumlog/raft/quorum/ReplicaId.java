package dev.quorumlog.raft.quorum;

/**
 * Names one copy of a log. A copy that has forgotten its votes must never get its old name back, so
 * the name changes both when the disk is replaced and when the copy is deleted and made again.
 *
 * @param broker the node's id
 * @param incarnation made at random when the node's store was created
 * @param assignmentEpoch rises each time the group is assigned to a broker that did not hold it
 */
public record ReplicaId(int broker, long incarnation, int assignmentEpoch)
    implements Comparable<ReplicaId> {
  @Override
  public int compareTo(ReplicaId other) {
    if (broker != other.broker) {
      return Integer.compare(broker, other.broker);
    }
    if (assignmentEpoch != other.assignmentEpoch) {
      return Integer.compare(assignmentEpoch, other.assignmentEpoch);
    }
    return Long.compare(incarnation, other.incarnation);
  }

  @Override
  public String toString() {
    return broker + "." + assignmentEpoch + "/" + Long.toHexString(incarnation & 0xffff);
  }
}
