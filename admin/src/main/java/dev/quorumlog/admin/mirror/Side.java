package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.v1.Isolation;

/** One partition, at the source or in the copy. */
interface Side {
  Bounds bounds();

  LogWalk walk(long startOffset, long endOffset, Isolation isolation);
}
