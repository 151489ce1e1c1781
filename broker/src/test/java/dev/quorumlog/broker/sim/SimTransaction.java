package dev.quorumlog.broker.sim;

/** A transaction that a client began, what it was told, and how it has been seen to end. */
final class SimTransaction {
  final String transactionalId;
  final boolean version1;

  /** Its producer has asked for a commit, and has not been told that there will be none. */
  boolean mayCommit;

  private final SimCluster cluster;
  private final int number;
  private String seenCommitted;
  private String seenAborted;
  private boolean acknowledged;

  SimTransaction(SimCluster cluster, String transactionalId, boolean version1, int number) {
    this.cluster = cluster;
    this.transactionalId = transactionalId;
    this.version1 = version1;
    this.number = number;
  }

  /** Its producer has been told that it committed. */
  void acknowledge() {
    acknowledged = true;
    check();
  }

  /** Its producer has been told that it did not. */
  void deny() {
    // An override may have undone the decision, of which markers were out already.
    mayCommit &= cluster.mayBeRecovered();
    check();
  }

  /** One of its batches or offsets has taken effect, or has been discarded. */
  void seen(boolean committed, String where) {
    if (committed) {
      seenCommitted = where;
    } else {
      seenAborted = where;
    }
    check();
  }

  /** Whether no log, not even a discarded one, can hold an abort marker for it. */
  boolean isSurelyCommitted() {
    return acknowledged && !cluster.mayBeRecovered();
  }

  private void check() {
    if (seenCommitted != null && !mayCommit) {
      throw new Violation("no aborted transaction takes effect", this + " in " + seenCommitted);
    }
    if (seenAborted == null || cluster.mayBeRecovered()) {
      return;
    }
    if (seenCommitted != null) {
      throw new Violation(
          "no transaction is torn",
          this + " is committed in " + seenCommitted + " and aborted in " + seenAborted);
    }
    if (acknowledged) {
      throw new Violation("no commit is lost", this + " is aborted in " + seenAborted);
    }
  }

  @Override
  public String toString() {
    return "transaction %d of %s (version %d)".formatted(number, transactionalId, version1 ? 1 : 2);
  }
}
