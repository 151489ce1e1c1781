package dev.quorumlog.broker.replica;

/** The node's own condition, as far as its replicas must heed it. The node keeps it current. */
public final class Health {
  private boolean starting = true;
  private boolean stopping;
  private boolean diskStuck;
  private boolean diskFull;

  /** It has not yet heard whether an override took its groups away while it was down. */
  public boolean isStarting() {
    return starting;
  }

  public void started() {
    starting = false;
  }

  public boolean isStopping() {
    return stopping;
  }

  public void stop() {
    stopping = true;
  }

  public boolean isDiskStuck() {
    return diskStuck;
  }

  public void setDiskStuck(boolean stuck) {
    diskStuck = stuck;
  }

  public boolean isDiskFull() {
    return diskFull;
  }

  public void setDiskFull(boolean full) {
    diskFull = full;
  }
}
