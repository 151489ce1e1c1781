package dev.quorumlog.broker.core.partition;

import com.google.common.collect.Maps;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.LogExtents;
import dev.quorumlog.internal.LogExtents.Extent;
import dev.quorumlog.internal.LogExtentsRequest;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.Terms;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Tells other nodes how large this one's logs are, and where they start. A follower whose disk is
 * full is sent no entries, and so no order to delete: it asks its leaders, and deletes as they
 * have.
 */
public final class Extents {
  private static final int ASK_MILLIS = 1000;

  private final Services services;
  private final Replicas replicas;
  private final Calls calls;
  private boolean asking;

  public Extents(Services services, Replicas replicas, Calls calls) {
    this.services = services;
    this.replicas = replicas;
    this.calls = calls;
    services.timers().every(() -> ASK_MILLIS, this::askIfFull);
  }

  public void register(Handlers handlers) {
    handlers.on(PeerOperations.LOG_EXTENTS, (request, reply) -> reply.done(describe(request)));
  }

  private LogExtents describe(LogExtentsRequest request) {
    Stream<Replica> asked =
        request.getGroupsCount() == 0
            ? replicas.all().stream()
            : request.getGroupsList().stream()
                .map(name -> replicas.get(GroupId.of(name)))
                .filter(Objects::nonNull);
    LogExtents.Builder answer = LogExtents.newBuilder();
    for (Replica replica : asked.toList()) {
      if (replica.machine() instanceof Partition partition) {
        Raft raft = replica.raft();
        answer.addExtents(
            Extent.newBuilder()
                .setGroup(replica.group().toName())
                .setRecordBytes(partition.recordBytes())
                .setStartOffset(partition.startOffset())
                .setLeadsInTerm(replica.leadership() == null ? 0 : raft.term())
                .setVoter(raft.membership().quorum().voters().contains(raft.self())));
      }
    }
    return answer.build();
  }

  private void askIfFull() {
    if (asking || !services.health().isDiskFull() || !services.metadata().hasFormat(2)) {
      return;
    }
    Map<Integer, LogExtentsRequest.Builder> builders = new TreeMap<>();
    for (Replica replica : replicas.all()) {
      int leader = services.directory().leaderOf(replica.group());
      if (replica.machine().recordBytes() > 0 && leader >= 0 && leader != services.nodeId()) {
        builders
            .computeIfAbsent(leader, unused -> LogExtentsRequest.newBuilder())
            .addGroups(replica.group().toName());
      }
    }
    asking = true;
    calls.gather(
        Maps.transformValues(builders, LogExtentsRequest.Builder::build),
        PeerOperations.LOG_EXTENTS,
        ASK_MILLIS,
        answers -> {
          asking = false;
          answers.values().forEach(answer -> answer.getExtentsList().forEach(this::follow));
        });
  }

  private void follow(Extent leader) {
    Replica replica = replicas.get(GroupId.of(leader.getGroup()));
    if (replica == null
        || !(replica.machine() instanceof Partition partition)
        || !isLedBy(replica.raft(), leader)
        || Math.min(leader.getStartOffset(), partition.endOffset()) <= partition.startOffset()) {
      return;
    }
    long history = replica.history();
    var range = partition.appliedRange();
    replica.readSynced(
        store -> Cut.before(store, range, at -> at.endOffset() > leader.getStartOffset()),
        cut -> {
          if (replica.history() == history
              && isLedBy(replica.raft(), leader)
              && cut.throughIndex() >= partition.firstIndex()) {
            partition.delete(cut.deletion());
          }
        });
  }

  /** Only then does an offset mean the same record on both. */
  private static boolean isLedBy(Raft raft, Extent leader) {
    return leader.getLeadsInTerm() != 0
        && raft.term() == leader.getLeadsInTerm()
        && raft.generation() == Terms.generationOf(raft.term());
  }
}
