package dev.quorumlog.broker.contract.env;

import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.Quota;
import org.jspecify.annotations.Nullable;

/** Hears, on the node's loop, of the changes that bear on who may do what. */
public interface MetadataWatcher {
  /** A user's row is now this, or gone. */
  default void user(String name, @Nullable UserRecord record) {}

  /** The topic with that id has this name, or is gone. */
  default void topic(long id, @Nullable String name) {}

  /** The cluster's settings are now these. */
  default void settings(ClusterSettings settings) {}

  /** An entity's quota is now this; one with no limits is gone. */
  default void quota(Quota quota) {}
}
