package dev.quorumlog.broker.core.host;

import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/** The node's own condition, as far as its replicas must heed it. The node keeps it current. */
public final class Health {
  private boolean starting = true;
  private boolean stopping;
  private boolean diskStuck;
  private boolean diskFull;
  private @Nullable Refusal withoutMetadata;

  /** It has not yet heard whether an override took its groups away while it was down. */
  public boolean isStarting() {
    return starting;
  }

  public void started() {
    starting = false;
  }

  /**
   * Set while the node's disk has never had the cluster's metadata, as after a wipe. To such a node
   * the cluster looks empty, so it gives this for any question about it.
   */
  public @Nullable Refusal withoutMetadata() {
    return withoutMetadata;
  }

  public void setWithoutMetadata(@Nullable Refusal refusal) {
    withoutMetadata = refusal;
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
