package dev.quorumlog.broker.core.node;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.PartitionRepairRules;
import dev.quorumlog.broker.core.replica.RepairRules;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.CompactionProgress;
import dev.quorumlog.internal.EntryRequest;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.EntryResponse.Holding;
import dev.quorumlog.internal.HeadsRequest;
import dev.quorumlog.internal.HeadsResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Answers other nodes that look for a good copy of an entry. */
record RepairCalls(Services services, Replicas replicas) {
  private static final int PAGE_HEADS = 1024;

  void register(Handlers handlers) {
    handlers
        .on(PeerOperations.FETCH_ENTRY, this::fetchEntry)
        .on(PeerOperations.FETCH_HEADS, this::fetchHeads);
  }

  private void fetchEntry(EntryRequest request, Reply<EntryResponse> reply) {
    Replica replica = replicas.get(GroupId.of(request.getGroup()));
    EntryResponse.Builder answer = EntryResponse.newBuilder();
    if (replica == null) {
      fromQuarantine(request, answer, reply);
      return;
    }
    Raft raft = replica.raft();
    raft.leaveTermsBefore(request.getLeaveTermsBefore());
    answer.setReplica(Names.name(raft.self())).setTerm(raft.term());
    long index = request.getIndex();
    long term = raft.log().termAt(index);
    if (index > raft.log().lastIndex() || (term != 0 && term != request.getTerm())) {
      fromQuarantine(request, answer.setHolding(Holding.NEVER_HAD), reply);
    } else if (!replica.stores(index, request.getTerm())) {
      reply.done(answer.setHolding(Holding.DELETED).setCommitted(term != 0).build());
    } else {
      fromLog(replica, request, answer.setCommitted(index <= raft.commitIndex()), reply);
    }
  }

  private void fromLog(
      Replica replica,
      EntryRequest request,
      EntryResponse.Builder answer,
      Reply<EntryResponse> reply) {
    long slot = replica.slot();
    long index = request.getIndex();
    long history = replica.history();
    CompactionProgress before = replica.machine().repairRules().compaction();
    readSynced(
        store -> store.entries(slot, index, index, 1),
        found -> {
          if (replica.history() != history || !replica.stores(index, request.getTerm())) {
            fetchEntry(request, reply);
            return;
          }
          RepairRules rules = replica.machine().repairRules();
          CompactionProgress after = rules.compaction();
          if (before != null && after != null) {
            // Each bound is taken where it is sure to hold for what was read.
            answer.setCompaction(
                after.toBuilder().setCleanThroughIndex(before.getCleanThroughIndex()));
          }
          Entry copy = copyIn(replica, slot, index, found);
          boolean skipped = rules.isSkipped(index, request.getTerm());
          if (copy == null && found.damaged() == null && !skipped) {
            answer.setHolding(Holding.COMPACTED);
          } else if (copy != null
              && copy.term() == request.getTerm()
              && !(skipped && BatchHeader.of(copy.payload()).recordCount() == 0)) {
            answer.setHolding(Holding.COPY).setPayload(copy.payload());
          } else {
            Optional.ofNullable(rules.refusedCopy(index, request.getTerm()))
                .ifPresent(answer::setPayload);
          }
          reply.done(answer.build());
        },
        reply);
  }

  private static @Nullable Entry copyIn(Replica replica, long slot, long index, Entries found) {
    DamagedEntry damaged = found.damaged();
    if (damaged == null) {
      return found.intact().isEmpty() ? null : found.intact().get(0);
    }
    replica.repairs().report(replica, slot, damaged);
    return replica.raft().log().intactEntry(index);
  }

  /** An override may have moved the entry aside here, and kept it elsewhere. */
  private void fromQuarantine(
      EntryRequest request, EntryResponse.Builder answer, Reply<EntryResponse> reply) {
    List<Long> slots = replicas.quarantines().slotsOf(GroupId.of(request.getGroup()));
    long index = request.getIndex();
    readSynced(
        store ->
            slots.stream()
                .flatMap(slot -> store.entries(slot, index, index, 1).intact().stream())
                .filter(entry -> entry.term() == request.getTerm())
                .findFirst(),
        copy -> {
          copy.ifPresent(entry -> answer.setHolding(Holding.COPY).setPayload(entry.payload()));
          reply.done(answer.build());
        },
        reply);
  }

  private void fetchHeads(HeadsRequest request, Reply<HeadsResponse> reply) {
    Replica replica = replicas.get(GroupId.of(request.getGroup()));
    if (replica == null || !(replica.machine() instanceof Partition partition)) {
      throw new RefusedException(ErrorCode.NOT_LEADER_OR_FOLLOWER, "This node has no such log.");
    }
    long slot = replica.slot();
    long history = replica.history();
    long first = request.getFirstIndex();
    readSynced(
        store -> store.heads(slot, first, request.getLastIndex(), PAGE_HEADS),
        heads -> {
          PartitionRepairRules rules = partition.repairRules();
          if (replica.history() != history || first < rules.firstIndex()) {
            reply.refuse(Refusals.of(ErrorCode.OFFSET_OUT_OF_RANGE, "Those entries are gone."));
            return;
          }
          long last =
              heads.size() < PAGE_HEADS
                  ? request.getLastIndex()
                  : heads.get(PAGE_HEADS - 1).index();
          HeadsResponse.Builder page =
              HeadsResponse.newBuilder().setLastIndex(last).setCompaction(rules.compaction());
          heads.forEach(head -> page.putHeads(head.index(), head.payload()));
          rules.skipped().stream()
              .filter(entry -> entry.getIndex() >= first && entry.getIndex() <= last)
              .forEach(entry -> page.putHeads(entry.getIndex(), ByteString.EMPTY));
          reply.done(page.build());
        },
        reply);
  }

  /** Waits for the sync, so that the term and the log that an answer speaks of are on disk. */
  private <T> void readSynced(Function<StoreReader, T> read, Consumer<T> then, Reply<?> reply) {
    services.disk().tryReadSynced(read, then, () -> reply.refuse(Refusals.failedRead()));
  }
}
