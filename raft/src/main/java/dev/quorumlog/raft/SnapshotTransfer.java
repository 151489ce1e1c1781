package dev.quorumlog.raft;

import dev.quorumlog.raft.RaftMessage.SnapshotPart;
import dev.quorumlog.raft.SendWindow.Traffic;
import dev.quorumlog.raft.quorum.ReplicaId;
import org.jspecify.annotations.Nullable;

/** Streams one snapshot to one follower, a part at a time. A lost part ends the transfer. */
final class SnapshotTransfer {
  private final Raft raft;
  private final RaftHost host;
  private final ReplicaId to;
  private final long id;
  private final RaftStorage.Snapshot source;
  private int sequence;
  private long sentThroughBytes;
  private long sentBytes;

  /** Set while a part is being read or is unanswered. */
  private @Nullable Traffic holding;

  private @Nullable LogBase sentBase;
  private boolean closed;

  SnapshotTransfer(Raft raft, ReplicaId to, long id) {
    this.raft = raft;
    this.to = to;
    this.id = id;
    host = raft.host();
    source = host.storage().openSnapshot();
  }

  long sentThroughBytes() {
    return sentThroughBytes;
  }

  long sentBytes() {
    return sentBytes;
  }

  boolean isCompletedBy(long matchIndex) {
    return sentBase != null && matchIndex >= sentBase.index();
  }

  /** Starts on the next part if it may, and says whether it did. */
  boolean flush(Traffic traffic) {
    if (holding != null || sentBase != null || !host.window().admits(to.broker(), traffic)) {
      return false;
    }
    holding = traffic;
    host.window().take(to.broker(), traffic, Progress.MESSAGE_BYTES);
    source.next(Progress.MESSAGE_BYTES, this::send);
    return true;
  }

  void stored(RaftMessage.SnapshotPartStored stored) {
    if (stored.transferId() == id && stored.sequence() == sequence) {
      sequence++;
      release();
    }
  }

  void close() {
    closed = true;
    release();
    source.close();
  }

  private void send(RaftStorage.Snapshot.Part part) {
    if (closed) {
      return;
    }
    if (holding != null) {
      long bytes = part.entries().stream().mapToLong(Entry::weightBytes).sum();
      sentBytes += bytes;
      host.window().sent(to.broker(), holding, bytes);
    }
    sentBase = part.base();
    if (sentBase != null) {
      sentThroughBytes = sentBase.position().totalBytes();
    } else if (!part.entries().isEmpty()) {
      sentThroughBytes = part.entries().get(part.entries().size() - 1).position().totalBytes();
    }
    host.send(
        to, new SnapshotPart(raft.term(), id, sequence, part.entries(), part.rows(), sentBase));
  }

  private void release() {
    if (holding != null) {
      host.window().release(to.broker(), holding, Progress.MESSAGE_BYTES);
      holding = null;
    }
  }
}
