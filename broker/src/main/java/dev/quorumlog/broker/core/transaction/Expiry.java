package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;

/** Forgets transactional ids that have been idle for long. */
record Expiry(TransactionContext context, Ledger ledger) {
  /** Flink draws a new id for each checkpoint, so a full table gives up ids this idle. */
  static final int CROWDED_IDLE_MILLIS = 3_600_000;

  private static final int IDS_IN_TICK = 1_000;

  void tick() {
    forget(context.metadata().settings().transactionalIdExpiryMillis(), IDS_IN_TICK);
  }

  /** Refuses if there is no room for another id, and none can be made. */
  void makeRoom() {
    while (ledger.bytes() >= Limits.ID_BYTES) {
      if (!forget(CROWDED_IDLE_MILLIS, 1)) {
        throw new RefusedException(
            ErrorCode.POLICY_VIOLATION,
            ("This coordinator holds its limit of %d bytes of transactional ids, all used within"
                    + " the last hour. Use ids again, or lower transactional.id.expiration.ms.")
                .formatted(Limits.ID_BYTES));
      }
    }
  }

  private boolean forget(long idleMillis, int most) {
    long before = context.logTimeMillis() - idleMillis;
    List<TransactionalId> expired =
        ledger.all().stream()
            .takeWhile(id -> id.row.getUsedMs() <= before)
            .filter(TransactionalId::isIdle)
            .limit(most)
            .toList();
    expired.forEach(ledger::remove);
    return !expired.isEmpty();
  }
}
