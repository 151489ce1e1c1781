package dev.quorumlog.broker.core.cluster;

import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.internal.Call;

/**
 * Keeps a call that a link has held up from starting after its client was told that it failed. By
 * then the client may have made the topic again, or written what a late delete would take.
 *
 * <p>A caller that gives up withdraws the call in its heartbeats, and tells its client only after a
 * grace. The receiver starts the call only if the caller's latest heartbeat does not withdraw it,
 * and echoes one that the receiver sent less than that grace ago. So no two clocks are compared.
 */
record LateCalls(Peers peers) {

  /** Marks a call that would do harm if it were late, and returns its grace; 0 for any other. */
  long guard(Operation<?, ?> operation, Call.Builder call) {
    if (operation.harmfulIfLate()) {
      call.setBootId(peers.bootId()).setGraceMs(peers.timeoutMillis());
    }
    return call.getGraceMs();
  }

  /** Whether the caller may no longer be waiting for a guarded call. */
  boolean isLate(int from, Call call) {
    if (call.getGraceMs() == 0) {
      return false;
    }
    Peer peer = peers.get(from);
    return peer == null
        || peer.heartbeat.getBootId() != call.getBootId()
        || peer.heartbeat.getCallsWithdrawn() >= call.getId()
        || !peers.isEchoing(peer, call.getGraceMs());
  }
}
