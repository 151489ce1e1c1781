package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.env.GroupId;
import java.util.List;

/**
 * An entry that this node cannot read, and has not repaired yet.
 *
 * @param firstOffset the first of its records
 * @param endOffset the offset after its last record; {@code firstOffset} if it holds no records, as
 *     in the logs of the controller and the offset groups
 * @param awaited the brokers that may yet give a good copy
 */
public record Damage(
    GroupId group,
    long index,
    long term,
    long firstOffset,
    long endOffset,
    boolean committed,
    State state,
    List<Integer> awaited) {
  /** Whether consumers are held up by it, and the search for a good copy has failed so far. */
  public boolean isHole() {
    return committed && endOffset > firstOffset && state != State.REPAIRING;
  }

  /** How far the search for a good copy has come. */
  public enum State {
    /** The other replicas are being asked, or their copy is being written. */
    REPAIRING,
    /** No replica that answered has a good copy, but some could not be asked. */
    WAITING,
    /** Every other replica has been asked, and none has a good copy. */
    LOST
  }
}
