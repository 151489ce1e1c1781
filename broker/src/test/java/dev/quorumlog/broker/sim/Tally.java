package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.store.Change;
import java.util.List;

/** Counts what all nodes send and write. Messages count only if they pass the wire format. */
final class Tally {
  /**
   * Totals over the whole cluster.
   *
   * @param messages those of Raft, and calls between nodes
   * @param reports of who leads a group, once for each node that is told
   * @param bytes of messages and reports
   * @param uptimeWrites those of nothing but how long a node has run, which are counted apart
   * @param changes the entries and rows that are written or removed
   */
  record Counts(
      long heartbeats,
      long heartbeatBytes,
      long messages,
      long reports,
      long bytes,
      long diskWrites,
      long changes,
      long uptimeWrites) {}

  private long heartbeats;
  private long heartbeatBytes;
  private long messages;
  private long reports;
  private long bytes;
  private long diskWrites;
  private long changes;
  private long uptimeWrites;

  void heard(Heartbeat heartbeat) {
    heartbeats++;
    heartbeatBytes += heartbeat.getSerializedSize();
  }

  void sent(List<PeerMessage> frame, int frameBytes) {
    bytes += frameBytes;
    for (PeerMessage message : frame) {
      if (message instanceof PeerMessage.ForNode forNode && forNode.control().hasReports()) {
        reports += forNode.control().getReports().getReportsCount();
      } else {
        messages++;
      }
    }
  }

  void written(List<Change> write) {
    if (write.size() == 1
        && write.get(0) instanceof Change.PutRow row
        && row.key().equals("uptime")) {
      uptimeWrites++;
      return;
    }
    diskWrites++;
    changes += write.size();
  }

  /** What is counted while the work runs. */
  Counts during(Runnable work) {
    heartbeats = 0;
    heartbeatBytes = 0;
    messages = 0;
    reports = 0;
    bytes = 0;
    diskWrites = 0;
    changes = 0;
    uptimeWrites = 0;
    work.run();
    return new Counts(
        heartbeats, heartbeatBytes, messages, reports, bytes, diskWrites, changes, uptimeWrites);
  }
}
