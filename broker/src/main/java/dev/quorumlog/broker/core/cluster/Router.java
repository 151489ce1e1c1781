package dev.quorumlog.broker.core.cluster;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls.Answered;
import dev.quorumlog.internal.Done;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Sends a call to whichever node leads a group, waiting out an election if it must. */
public record Router(Directory directory, Calls calls, Timers timers, LongSupplier metadataIndex) {
  /** How long a call waits for a leader to appear. */
  public static final int ELECTION_WAIT_MILLIS = 3000;

  private static final int POLL_MILLIS = 20;
  private static final int BRIEF_SYNC_MILLIS = 1000;
  private static final int CONTROLLER_TIMEOUT_MILLIS = 30_000;
  private static final int METADATA_WAIT_MILLIS = 5000;

  private static final Refusal NO_CONTROLLER =
      Refusals.of(
          ErrorCode.CONTROLLER_NOT_AVAILABLE,
          "The controller has no majority. Start the nodes that `quorumlog cluster status` shows as"
              + " down, or run `quorumlog cluster recover` if they are gone for good.");

  public boolean hasController() {
    return directory.leaderOf(GroupId.CONTROLLER) >= 0;
  }

  /** Calls a group's leader, again for as long as the call is known to have found none. */
  public <Q extends Message, R extends Message> void callLeader(
      GroupId group,
      Operation<Q, R> operation,
      Q request,
      long timeoutMillis,
      Refusal ifNone,
      Reply<R> reply) {
    toLeader(
        group,
        ifNone,
        reply,
        (leader, attempt) -> calls.call(leader, operation, request, timeoutMillis, attempt));
  }

  /** Calls the controller, and waits a while for this node's metadata to show what it did. */
  public <Q extends Message, R extends Message> void callController(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    Reply<Answered<R>> caughtUp =
        reply.after(done -> awaitMetadata(done, unused -> reply.done(done.response())));
    toController(operation, request, CONTROLLER_TIMEOUT_MILLIS, caughtUp);
  }

  /** Replies once this node's metadata is as new as the controller's was at the call. */
  public void syncMetadata(Reply<Long> reply) {
    Reply<Answered<Done>> caughtUp =
        reply.after(
            done ->
                awaitMetadata(
                    done,
                    reached -> {
                      if (reached) {
                        reply.done(done.metadataIndex());
                      } else {
                        reply.refuse(
                            Refusals.of(
                                ErrorCode.REQUEST_TIMED_OUT, "This node's metadata is behind."));
                      }
                    }));
    toController(
        PeerOperations.SYNC_METADATA, Done.getDefaultInstance(), ELECTION_WAIT_MILLIS, caughtUp);
  }

  /**
   * Briefly tries {@link #syncMetadata}, and says whether it worked. Only then does something's
   * absence from this node's metadata show that it does not exist.
   */
  public void trySyncMetadata(Consumer<Boolean> then) {
    if (!hasController()) {
      then.accept(false);
      return;
    }
    boolean[] synced = {false};
    boolean[] failed = {false};
    syncMetadata(Reply.of(index -> synced[0] = true, refusal -> failed[0] = true));
    await(() -> synced[0] || failed[0], BRIEF_SYNC_MILLIS, inTime -> then.accept(synced[0]));
  }

  /**
   * Says, within a time limit, whether a condition came true. It looks less often as time passes.
   */
  public void await(BooleanSupplier condition, long withinMillis, Consumer<Boolean> then) {
    poll(condition, timers.nowMillis() + withinMillis, 1, then);
  }

  private void poll(
      BooleanSupplier condition, long deadline, int pauseMillis, Consumer<Boolean> then) {
    boolean met = condition.getAsBoolean();
    if (met || timers.nowMillis() >= deadline) {
      then.accept(met);
    } else {
      timers.after(
          pauseMillis,
          () -> poll(condition, deadline, Math.min(POLL_MILLIS, pauseMillis * 2), then));
    }
  }

  private void awaitMetadata(Answered<?> done, Consumer<Boolean> then) {
    await(() -> metadataIndex.getAsLong() >= done.metadataIndex(), METADATA_WAIT_MILLIS, then);
  }

  private <Q extends Message, R extends Message> void toController(
      Operation<Q, R> operation, Q request, long timeoutMillis, Reply<Answered<R>> reply) {
    toLeader(
        GroupId.CONTROLLER,
        NO_CONTROLLER,
        reply,
        (leader, attempt) -> calls.callIndexed(leader, operation, request, timeoutMillis, attempt));
  }

  private <R> void toLeader(
      GroupId group, Refusal ifNone, Reply<R> reply, BiConsumer<Integer, Reply<R>> call) {
    long giveUpAt = timers.nowMillis() + ELECTION_WAIT_MILLIS;
    class Attempt {
      void run() {
        int leader = directory.leaderOf(group);
        if (leader < 0) {
          retry(ifNone);
        } else {
          call.accept(leader, Reply.of(reply::done, this::refused));
        }
      }

      private void refused(Refusal refusal) {
        boolean misdirected =
            switch (refusal.getCode()) {
              case NOT_CONTROLLER, NOT_COORDINATOR, NOT_LEADER_OR_FOLLOWER, BROKER_NOT_AVAILABLE ->
                  true;
              default -> false;
            };
        if (!misdirected || refusal.getMayHaveBeenWritten()) {
          reply.refuse(refusal);
        } else if (refusal.getCode() == ErrorCode.BROKER_NOT_AVAILABLE) {
          // The group has a leader, so advice on how to get one would mislead.
          retry(ifNone.toBuilder().setMessage(refusal.getMessage()).build());
        } else {
          retry(ifNone);
        }
      }

      private void retry(Refusal ifTooLate) {
        if (timers.nowMillis() >= giveUpAt) {
          reply.refuse(ifTooLate);
        } else {
          timers.after(POLL_MILLIS, this::run);
        }
      }
    }
    new Attempt().run();
  }
}
