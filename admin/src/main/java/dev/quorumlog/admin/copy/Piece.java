package dev.quorumlog.admin.copy;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.RestoreBatchesRequest;

/** Some batches for one partition of a closed topic, which it takes only if it ends as expected. */
public final class Piece {
  public static final int MAX_BATCHES = 2000;

  private final RestoreBatchesRequest.Builder request;
  private long endOffset;
  private long sizeBytes;

  public Piece(TopicPartition partition, long topicId, long expectedEndOffset) {
    endOffset = expectedEndOffset;
    request =
        RestoreBatchesRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .setTopicId(topicId)
            .setExpectedEndOffset(expectedEndOffset);
  }

  /** Passes over a batch that the log already has. */
  public void add(ByteString batch, long appendTimeMillis) {
    long lastOffset = BatchHeader.of(batch).lastOffset();
    if (lastOffset >= endOffset) {
      request.addBatches(batch).addAppendTimesMs(appendTimeMillis);
      endOffset = lastOffset + 1;
      sizeBytes += batch.size();
    }
  }

  /** Then hides the records below this offset. A log that ends sooner is left empty. */
  public Piece startAt(long offset) {
    request.setStartOffset(offset);
    return this;
  }

  public boolean hasRoom() {
    return request.getBatchesCount() < MAX_BATCHES;
  }

  public boolean isEmpty() {
    return request.getBatchesCount() == 0 && request.getStartOffset() == 0;
  }

  /** 0 if it hides nothing. */
  public long startOffset() {
    return request.getStartOffset();
  }

  /** The offset after its last batch. */
  public long endOffset() {
    return endOffset;
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  public RestoreBatchesRequest request() {
    return request.setTimeMs(System.currentTimeMillis()).build();
  }
}
