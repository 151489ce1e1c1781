package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.replica.Explanations;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.replica.StateMachine;
import dev.quorumlog.broker.core.replica.StoredReplica;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.List;

/** Makes and finds this node's partitions, and has each checked for cleaning in turn. */
public final class Partitions {

  private final Services services;
  private final Replicas replicas;
  private final Compactions compactions;
  private final Coordinators coordinators;
  private long cleanedAt;
  private boolean cleaning;

  public Partitions(Services services, Replicas replicas, Coordinators coordinators) {
    this.coordinators = coordinators;
    this.services = services;
    this.replicas = replicas;

    compactions = new Compactions(services);
    cleanedAt = services.nowMillis();
    services.timers().every(() -> Math.min(1000, checkMillis()), this::cleanIfDue);
  }

  public StateMachine create(Replica replica, StoredReplica saved) {
    return new Partition(replica, saved, compactions, coordinators);
  }

  public Coordinators coordinators() {
    return coordinators;
  }

  /** Deletes the records below an offset, on the leader, and replies with the new start. */
  public void deleteRecords(String topic, int partition, long beforeOffset, Reply<Long> reply) {
    local(topic, 0, partition).cleaner().retention().deleteBefore(beforeOffset, reply);
  }

  /** This node's replica of a partition; refuses if it has none. */
  public Partition local(String topic, long topicId, int partition) {
    Refusal unaware = services.health().withoutMetadata();
    if (unaware != null) {
      throw new RefusedException(unaware);
    }
    GroupId group = services.metadata().requireGroup(topic, topicId, partition);
    if (!group.holdsRecords()) {
      throw new RefusedException(
          ErrorCode.INVALID_TOPIC_EXCEPTION, InternalTopic.of(group.topic()).holdsNoRecords());
    }
    Replica replica = replicas.get(group);
    if (replica == null) {
      throw new RefusedException(Explanations.notLeader(services, group));
    }
    return (Partition) replica.machine();
  }

  private long checkMillis() {
    return services.metadata().settings().retentionCheckMillis();
  }

  private void cleanIfDue() {
    if (cleaning || services.nowMillis() - cleanedAt < checkMillis()) {
      return;
    }
    cleanedAt = services.nowMillis();
    cleaning = true;
    services
        .slicer()
        .forEach(
            List.copyOf(replicas.all()),
            replica -> {
              if (replica.machine() instanceof Partition partition) {
                partition.cleaner().check();
              }
            },
            () -> cleaning = false);
  }
}
