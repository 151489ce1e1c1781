package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Position;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One term of a replica's leading, once it is ready: appends, and those who wait on them. */
public final class Leadership {
  /** What a waiter waits for. */
  public enum Until {
    /** The entry is on the leader's disk. */
    SYNCED_HERE,
    /** The entry is committed, applied, and on min.insync.replicas disks. */
    HELD,
    /** A quorum has answered the round. */
    CONFIRMED
  }

  private record Waiter(Until until, long number, long deadline, Reply<Long> reply) {}

  private final Replica replica;
  private final Leader leader;
  private final TailMemory memory;
  private final long term;
  private final long firstOwnIndex;
  private List<Waiter> waiters = new ArrayList<>();
  private long uncommittedBytes;
  private boolean ended;

  Leadership(Replica replica, Leader leader, TailMemory memory) {
    this.replica = replica;
    this.leader = leader;
    this.memory = memory;
    term = replica.raft().term();
    firstOwnIndex = replica.raft().log().lastIndex() + 1;
  }

  public long term() {
    return term;
  }

  public Leader leader() {
    return leader;
  }

  /** Whether the replica still leads in this term. */
  public boolean isCurrent() {
    return !ended && replica.raft().leadership() == leader;
  }

  /** Why a write that needs min.insync.replicas copies cannot be taken, if it cannot. */
  public @Nullable Refusal shortage() {
    if (leader.isr().size() < replica.target().minCopies()) {
      return Refusals.of(ErrorCode.NOT_ENOUGH_REPLICAS, replica.explain().tooFewInSync(leader));
    }
    if (leader.awaitsController() && replica.isControllerLongGone()) {
      return Refusals.of(ErrorCode.NOT_ENOUGH_REPLICAS, replica.explain().cannotShrink(leader));
    }
    return null;
  }

  /** Appends an entry. Only a task that {@link Replica#whenWritable} runs may call it. */
  public Entry append(Entry.Kind kind, Position position, ByteString payload) {
    Entry entry = leader.propose(kind, position, payload);
    uncommittedBytes += entry.weightBytes();
    memory.addUncommitted(entry.weightBytes());
    return entry;
  }

  /**
   * Appends an entry when the replica can take one, and replies once it is held. It is written only
   * in this term, which decided on it, and only if there is no objection by then.
   */
  public void submit(
      long deadline,
      Supplier<@Nullable Refusal> objection,
      Supplier<Entry> append,
      Reply<Long> reply) {
    replica.whenWritable(
        deadline,
        reply.after(
            current -> {
              Refusal refusal = current == this ? objection.get() : replica.explain().notLeader();
              if (refusal == null) {
                await(Until.HELD, append.get().index(), deadline, reply);
              } else {
                reply.refuse(refusal);
              }
            }));
  }

  /** Replies with the index once the entry is safe. Any refusal says that it may be written. */
  public void await(Until until, long index, long deadline, Reply<Long> reply) {
    waiters.add(new Waiter(until, index, deadline, reply));
    replica.needFlush();
  }

  /** Replies with the applied index once the replica is proved to have led after this call. */
  public void confirm(long deadline, Reply<Long> reply) {
    if (isCurrent()) {
      await(Until.CONFIRMED, leader.startRound(), deadline, reply);
    } else {
      reply.refuse(replica.explain().notLeader());
    }
  }

  /** Whether a write should wait a moment rather than be taken or refused now. */
  boolean isBusy() {
    return leader.isHandingOver()
        || !memory.hasRoomFor(uncommittedBytes)
        || (leader.isr().size() < replica.target().minCopies() && !leader.isSettled());
  }

  void applied(Entry entry) {
    boolean proposed = entry.kind() == Entry.Kind.RECORDS || entry.kind() == Entry.Kind.COMMAND;
    if (proposed && entry.index() >= firstOwnIndex) {
      uncommittedBytes -= entry.weightBytes();
      memory.addUncommitted(-entry.weightBytes());
    }
  }

  void flush(long now) {
    if (waiters.isEmpty()) {
      return;
    }
    long applied = replica.machine().appliedIndex();
    long held = Math.min(applied, leader.heldIndex(replica.target().minCopies()));
    long durable = replica.raft().log().durableIndex();
    Refusal shortage = leader.isSettled() ? shortage() : null;
    // A reply may add waiters.
    List<Waiter> all = waiters;
    waiters = new ArrayList<>();
    for (Waiter waiter : all) {
      long reached =
          switch (waiter.until()) {
            case SYNCED_HERE -> durable;
            case HELD -> held;
            case CONFIRMED -> leader.confirmedRound();
          };
      if (waiter.number() <= reached) {
        waiter.reply().done(waiter.until() == Until.CONFIRMED ? applied : waiter.number());
      } else if (waiter.until() == Until.HELD && shortage != null) {
        fail(waiter, shortage);
      } else if (now >= waiter.deadline()) {
        fail(waiter, Refusals.of(ErrorCode.REQUEST_TIMED_OUT, replica.explain().slow()));
      } else {
        waiters.add(waiter);
        replica.flushAt(Math.min(waiter.deadline(), now + Replica.ELECTION_GRACE_MILLIS));
      }
    }
  }

  void end(Refusal why) {
    ended = true;
    memory.addUncommitted(-uncommittedBytes);
    List<Waiter> all = waiters;
    waiters = new ArrayList<>();
    all.forEach(waiter -> fail(waiter, why));
  }

  private static void fail(Waiter waiter, Refusal why) {
    if (waiter.until() == Until.CONFIRMED) {
      waiter.reply().refuse(why);
      return;
    }
    Refusal.Builder uncertain = why.toBuilder().setMayHaveBeenWritten(true);
    if (why.getCode() == ErrorCode.NOT_ENOUGH_REPLICAS) {
      uncertain.setCode(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    }
    waiter.reply().refuse(uncertain.build());
  }
}
