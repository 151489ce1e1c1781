package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import java.util.function.Consumer;

/** A table needs no entry that it has applied: a follower that does gets a snapshot. */
record TableRepairRules(Replica replica) implements RepairRules {
  @Override
  public long firstIndex() {
    return replica.raft().log().base().index() + 1;
  }

  @Override
  public boolean discard(Entry head) {
    if (head.index() > replica.machine().appliedIndex()) {
      return false;
    }
    replica.raft().log().rebase(head.index(), Position.START);
    replica.services().disk().add(new Change.TruncatePrefix(replica.slot(), head.index() + 1));
    return true;
  }

  @Override
  public void adopt(DamagedEntry damaged, int peer, EntryResponse answer, Consumer<Outcome> then) {
    ByteString payload = answer.getPayload();
    boolean same =
        payload.size() == damaged.payloadBytes() && payload.startsWith(damaged.head().payload());
    if (same) {
      replica.rewrites().put(damaged.head().withPayload(payload));
    }
    then.accept(same ? Outcome.REPAIRED : Outcome.REFUSED);
  }
}
