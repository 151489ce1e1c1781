package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import org.jspecify.annotations.Nullable;

/** Keeps writers out of a topic while it is being copied, and the copier out afterwards. */
final class ClosedTopics {
  private ClosedTopics() {}

  /** Why the topic does not take the piece, if it does not. */
  static @Nullable Refusal objection(Topic topic, RestoreBatchesRequest piece) {
    if (piece.getTopicId() == 0) {
      return topic.refusalOfWriters();
    }
    if (piece.getTopicId() != topic.id()) {
      return Refusals.unknownTopic(topic.name(), piece.getTopicId());
    }
    Copy.State state = topic.record().getCopy().getState();
    boolean copies = piece.getBatchesCount() > 0 || piece.getStartOffset() > 0;
    return topic.isClosed() && state == (copies ? Copy.State.COPYING : Copy.State.SEALED)
        ? null
        : Refusals.of(
            ErrorCode.POLICY_VIOLATION,
            "Topic " + topic.name() + " has been stopped or opened, and takes no more copies.");
  }
}
