package dev.quorumlog.broker.transport.kafka.wire;

import com.google.protobuf.ByteString;
import java.util.List;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.RecordsSend;

/** Batches in an answer, which {@link AnswerOutput} copies from where they lie. */
public record StoredBatches(List<ByteString> batches, int sizeInBytes) implements BaseRecords {
  public static final StoredBatches NONE = new StoredBatches(List.of(), 0);

  public static StoredBatches of(List<ByteString> batches) {
    int size = 0;
    for (ByteString batch : batches) {
      size += batch.size();
    }
    return size == 0 ? NONE : new StoredBatches(batches, size);
  }

  @Override
  public RecordsSend<? extends BaseRecords> toSend() {
    throw new UnsupportedOperationException("Only Kafka's own network layer sends this way.");
  }
}
