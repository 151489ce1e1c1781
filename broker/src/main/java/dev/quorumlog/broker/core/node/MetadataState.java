package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableState;
import java.util.List;

/** Takes the controller's rows into this node's metadata, and has the node follow them. */
final class MetadataState implements TableState {
  private final ClusterMetadata metadata;
  private final Replicas replicas;
  private final Presence presence;
  private final UserOffers userOffers;
  private boolean loaded;

  MetadataState(
      ClusterMetadata metadata, Replicas replicas, Presence presence, UserOffers userOffers) {
    this.metadata = metadata;
    this.replicas = replicas;
    this.presence = presence;
    this.userOffers = userOffers;
  }

  @Override
  public void apply(List<Row> rows) {
    applyRows(rows, false);
  }

  @Override
  public void applyRolledBack(List<Row> rows) {
    userOffers.keepThrough(() -> applyRows(rows, true));
  }

  private void applyRows(List<Row> rows, boolean rolledBack) {
    ClusterMetadata.Delta delta = metadata.apply(rows);
    if (loaded) {
      replicas.assignments().follow(delta, rolledBack);
      if (delta.touchesEverything()) {
        presence.nodesChanged();
      }
    }
    loaded = true;
  }
}
