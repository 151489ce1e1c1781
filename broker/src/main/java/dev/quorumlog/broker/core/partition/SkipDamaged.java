package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.replica.Damage;
import dev.quorumlog.broker.core.replica.Holes;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Repair;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One {@code partition skip-damaged}, on the leader. The decision is an entry for each hole. */
public final class SkipDamaged {
  private static final int TIMEOUT_MILLIS = 20_000;

  private final Replica replica;
  private final SkipDamagedRequest request;
  private final Reply<SkipDamagedResponse> reply;
  private final long deadline;

  public SkipDamaged(
      Replica replica, SkipDamagedRequest request, Reply<SkipDamagedResponse> reply) {
    this.replica = replica;
    this.request = request;
    this.reply = reply;
    deadline = replica.nowMillis() + TIMEOUT_MILLIS;
  }

  /** Searches once more first, since a good copy may have returned. */
  public void start() {
    afterSearch(chosen(), () -> replica.whenWritable(deadline, reply.after(this::decide)));
  }

  private void decide(Leadership leadership) {
    List<Repair> repairs = chosen().stream().filter(one -> one.describe().isHole()).toList();
    List<Damage> holes = repairs.stream().map(Repair::describe).toList();
    SkipDamagedResponse response =
        SkipDamagedResponse.newBuilder()
            .addAllRanges(Holes.of(replica.services().metadata(), holes))
            .build();
    Refusal refusal = refusal(leadership);
    if (request.getDryRun() || holes.isEmpty()) {
      reply.done(response);
    } else if (refusal != null) {
      reply.refuse(refusal);
    } else {
      Proposals proposals = ((Partition) replica.machine()).proposals();
      holes.forEach(hole -> proposals.append(leadership, order(hole)));
      leadership.await(
          Leadership.Until.HELD,
          replica.raft().log().lastIndex(),
          deadline,
          reply.after(index -> afterSearch(repairs, () -> reply.done(response))));
    }
  }

  private @Nullable Refusal refusal(Leadership leadership) {
    return replica.services().metadata().hasFormat(2)
        ? leadership.shortage()
        : Refusals.untilUpgraded("Skipping damaged records");
  }

  private Command order(Damage hole) {
    return new Command.Skip(
        SkippedEntry.newBuilder()
            .setIndex(hole.index())
            .setTerm(hole.term())
            .setFirstOffset(hole.firstOffset())
            .setEndOffset(hole.endOffset())
            .setTimeMs(replica.services().env().clock().wallMillis())
            .build());
  }

  private List<Repair> chosen() {
    return replica.repairs().of(replica).stream()
        .filter(repair -> request.getOnlyCount() == 0 || isNamed(repair.describe()))
        .toList();
  }

  private boolean isNamed(Damage damage) {
    return request.getOnlyList().stream()
        .anyMatch(
            range ->
                range.getFirstOffset() <= damage.firstOffset()
                    && damage.endOffset() - 1 <= range.getLastOffset());
  }

  private void afterSearch(List<Repair> repairs, Runnable then) {
    List<Repair> open = repairs.stream().filter(repair -> !repair.isOver()).toList();
    Countdown left = new Countdown(open.size(), then);
    for (Repair repair : open) {
      replica.repairs().await(repair, Reply.of(done -> left.arrive(), why -> left.arrive()));
    }
  }
}
