package dev.quorumlog.raft;

/** Bounds the bytes that all of a node's leaders have sent to one peer and not had answered. */
public interface SendWindow {
  /** Why bytes are sent. Each has its own limit, so that refilling never starves new writes. */
  enum Traffic {
    /** Entries that are still in memory. */
    LIVE,
    /** Entries or a snapshot from disk, for a voter. */
    CATCH_UP,
    /** The same for a learner, which may also be throttled. */
    MOVE
  }

  /** Whether there is room. If not, the replica is flushed again once there is. */
  boolean admits(int broker, Traffic traffic);

  /** Whether the follower must be sent no entries, since its disk has no room for what it lacks. */
  default boolean isOutOfSpace(Progress follower) {
    return false;
  }

  /** Holds room. */
  void take(int broker, Traffic traffic, long bytes);

  /** Counts bytes toward the rate at which the peer is being filled. */
  void sent(int broker, Traffic traffic, long bytes);

  /** Frees room that was taken. */
  void release(int broker, Traffic traffic, long bytes);
}
