package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.core.controller.Controller;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.broker.core.table.TableMachine;
import java.util.List;

/**
 * The controller's table on this node: it feeds the metadata and, while it leads, the controller.
 */
final class MetadataMachine implements TableMachine {
  private final Replica replica;
  private final Replicas replicas;
  private final Controller controller;
  private final Presence presence;
  private final UserOffers userOffers;
  private boolean loaded;

  MetadataMachine(
      Replica replica,
      Replicas replicas,
      Controller controller,
      Presence presence,
      UserOffers userOffers) {
    this.userOffers = userOffers;
    this.replica = replica;
    this.replicas = replicas;
    this.controller = controller;
    this.presence = presence;
  }

  @Override
  public void apply(List<Row> rows) {
    applyRows(rows, false);
  }

  @Override
  public void applyRolledBack(List<Row> rows) {
    userOffers.keepThrough(() -> applyRows(rows, true));
  }

  @Override
  public void lead(TableLeader leader) {
    controller.lead(replica, leader);
  }

  @Override
  public void resign() {
    controller.resign();
  }

  @Override
  public void tick() {
    controller.tidy();
  }

  private void applyRows(List<Row> rows, boolean rolledBack) {
    ClusterMetadata.Delta delta = replica.services().metadata().apply(rows);
    if (loaded) {
      replicas.follow(delta, rolledBack);
      if (delta.touchesEverything()) {
        presence.nodesChanged();
      }
    }
    loaded = true;
  }
}
