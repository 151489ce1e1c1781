package dev.quorumlog.it.history;

/** Something in a history that a correct log cannot do, with the events that show it. */
public record Anomaly(Kind kind, String evidence) {
  /** The promise that was broken. */
  public enum Kind {
    /** An acknowledged record is not in the log. */
    LOST,
    /** A record is in the log twice. */
    DOUBLED,
    /** One producer's acknowledged records are not in the order sent. */
    REORDERED,
    /** A record is not where its acknowledgement or a reader put it. */
    MOVED,
    /** A record that was refused was read or stored. */
    REFUSED_BUT_WRITTEN,
    /** A record was read and is now gone. */
    VANISHED,
    /** One offset had two values. */
    TWO_VALUES,
    /** A value that nobody sent was read or stored, as with damaged bytes. */
    NEVER_SENT,
    /** The log's offsets are not dense. */
    GAP,
    /** A reader or a group passed over a record. */
    SKIPPED,
    /** A committed offset is lower than one that was acknowledged or seen before. */
    COMMIT_WENT_BACK,
    /** A committed offset was refused, or never asked for. */
    COMMIT_NEVER_MADE,
    /** A reader of committed records got one whose transaction did not commit. */
    ABORTED_READ,
    /** Some of a transaction's records and offsets took effect, and some did not. */
    TORN_TRANSACTION,
    /** A record of a transaction whose commit was acknowledged is not there to be read. */
    LOST_COMMIT,
    /** A share group finished a record that no worker did, and that has no dead letter. */
    JOB_VANISHED,
    /** A share group delivered a record again after confirming that it was accepted. */
    JOB_REPEATED,
    /** A last stable offset stays behind the end, and does not move. */
    HANGING_TRANSACTION
  }

  @Override
  public String toString() {
    return kind + ": " + evidence;
  }
}
