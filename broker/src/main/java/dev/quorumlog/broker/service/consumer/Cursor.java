package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A hosted consumer's place in one partition. A seek makes a new one, so old answers miss it. */
final class Cursor {
  static final long UNKNOWN = -1;
  static final int NO_EPOCH = -1;

  final TopicPartition partition;

  /** The next offset to hand out. */
  long offset = UNKNOWN;

  /** Of the record before {@link #offset}. */
  int epoch = NO_EPOCH;

  /** How to find the offset while it is unknown; null asks for the committed one. */
  OffsetQuery.@Nullable Kind lookup;

  /** The offset after the last record handed out, until a commit reaches it. */
  long uncommitted = UNKNOWN;

  /** The offset that was out of range, while another is looked up for that reason. */
  long overtaken = UNKNOWN;

  /** A call about it is under way, or it rests after one that failed. */
  boolean busy;

  boolean hasRecords;

  Cursor(TopicPartition partition) {
    this.partition = partition;
  }

  FetchRequest.Builder fetch(Isolation isolation) {
    var fetch =
        FetchRequest.newBuilder()
            .setTopic(partition.getTopic())
            .setPartition(partition.getPartition())
            .setIsolation(isolation)
            .setOffset(offset);
    return epoch == NO_EPOCH ? fetch : fetch.setLastEpoch(epoch);
  }

  CommittedOffset position() {
    var position = Partitions.position(partition, offset);
    return (epoch == NO_EPOCH ? position : position.setLeaderEpoch(epoch)).build();
  }

  void advance(FetchResponse fetched) {
    offset = fetched.getNextOffset();
    epoch = fetched.hasLastEpoch() ? fetched.getLastEpoch() : epoch;
    hasRecords = offset < fetched.getEndOffset();
    if (fetched.getRecordsCount() > 0) {
      uncommitted = fetched.getRecords(fetched.getRecordsCount() - 1).getOffset() + 1;
    }
  }

  /** Its offset is out of range. */
  void reset(OffsetQuery.Kind kind) {
    long refused = Math.max(offset, overtaken);
    lookUp(kind);
    overtaken = refused;
  }

  void lookUp(OffsetQuery.@Nullable Kind kind) {
    overtaken = UNKNOWN;
    offset = UNKNOWN;
    lookup = kind;
    uncommitted = UNKNOWN;
    hasRecords = false;
  }
}
