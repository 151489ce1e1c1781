package dev.quorumlog.broker.core.share;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.share.Unfinished.Run;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Header;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.GivenUp;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes dead letters, with Kafka's headers.
 *
 * @param maxBytes the largest batch that the dead-letter topic takes
 */
record Letters(String group, String topic, int partition, long timeMillis, int maxBytes) {
  static final int BATCH_BYTES = 1 << 20;

  private static final String PREFIX = "__dlq.errors.";

  /** A batch with the letters of all doomed records below an offset. */
  record Packed(ByteString batch, long endOffset) {}

  /** A record that is gone, or too large, gets a letter with only its origin. */
  Packed pack(List<Run> doomed, Collecting.Found found) {
    Unpacked originals =
        Unpacked.tryOf(found.batches(), found.held(), BATCH_BYTES)
            .orElse(new Unpacked(new TreeMap<>(), Long.MAX_VALUE, 0));
    long unread =
        found.unread().isEmpty() ? Long.MAX_VALUE : found.unread().get(0).getFirstOffset();
    long end = Math.min(unread, originals.endOffset());
    var batch = new BatchBuilder();
    for (Run run : doomed) {
      for (long offset = run.first(); offset <= run.last() && offset < end; offset++) {
        LogRecord letter = letter(run, offset, originals.records().get(offset));
        if (batch.recordCount() > 0
            && batch.sizeBytes() + sizeOf(letter) > Math.min(maxBytes, BATCH_BYTES)) {
          return new Packed(batch.buildShared(), offset);
        }
        batch.append(timeMillis, letter.key(), letter.value(), letter.headers());
      }
    }
    return new Packed(batch.buildShared(), end);
  }

  private LogRecord letter(Run run, long offset, @Nullable LogRecord original) {
    String why =
        run.cause() == GivenUp.Cause.REJECTED
            ? "A worker rejected the record."
            : "The record reached its delivery limit.";
    if (original != null) {
      List<Header> headers = new ArrayList<>(original.headers());
      headers.addAll(origin(run, offset, why));
      var copy = new LogRecord(offset, timeMillis, original.key(), original.value(), headers);
      if (BatchHeader.SIZE + sizeOf(copy) <= maxBytes) {
        return copy;
      }
      why += " It is too large for this topic's max.message.bytes, so it is not copied.";
    }
    return new LogRecord(offset, timeMillis, null, null, origin(run, offset, why));
  }

  private List<Header> origin(Run run, long offset, String why) {
    return List.of(
        header("topic", topic),
        header("partition", Integer.toString(partition)),
        header("offset", Long.toString(offset)),
        header("group", group),
        header("delivery.count", Integer.toString(run.deliveries())),
        header("message", why));
  }

  private static Header header(String name, String value) {
    return new Header(PREFIX + name, ByteString.copyFromUtf8(value));
  }

  private static long sizeOf(LogRecord record) {
    return BatchBuilder.recordSizeBound(record.key(), record.value(), record.headers());
  }
}
