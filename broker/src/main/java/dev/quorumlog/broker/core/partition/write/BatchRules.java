package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecordError;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a topic's settings ask of a batch at one moment. Any thread may use it. */
final class BatchRules {
  private static final int MAX_RECORD_ERRORS = 1000;

  /** So that an answer is never much larger than its request. */
  private static final int BYTES_PER_RECORD_ERROR = 16;

  private static final String KEYLESS = "It has no key, and the topic is compacted.";
  private static final String TOO_EARLY =
      "Its timestamp is further back than message.timestamp.before.max.ms allows.";
  private static final String TOO_LATE =
      "Its timestamp is further ahead than message.timestamp.after.max.ms allows.";

  /**
   * A batch as it is to be stored, or why it cannot be. A refusal counts only once the batch is
   * known to be no retry.
   */
  record Verdict(CheckedBatch batch, @Nullable Refusal refusal, List<RecordError> recordErrors) {
    static Verdict of(CheckedBatch batch, @Nullable Refusal refusal) {
      return new Verdict(batch, refusal, List.of());
    }
  }

  private final String topic;
  private final TopicSettings settings;
  private final long nowMillis;

  BatchRules(Topic topic, long nowMillis) {
    this.topic = topic.name();
    this.nowMillis = nowMillis;
    settings = topic.settings();
  }

  /** Whether {@link #judge} would go through the records, which the node's loop must not do. */
  boolean takesWork(CheckedBatch batch) {
    return checkSize(batch) == null && (hasBadRecord(batch) || needsRecompression(batch));
  }

  /** The most memory that {@link #judge} gives back. */
  int maxBytes() {
    return settings.maxMessageBytes();
  }

  Verdict judge(CheckedBatch batch) {
    Refusal refusal = checkSize(batch);
    try {
      if (refusal == null && hasBadRecord(batch)) {
        return blameRecords(batch);
      }
      if (refusal == null && needsRecompression(batch)) {
        Compression compression = settings.compression().orElseThrow();
        return Verdict.of(
            batch.recompressed(compression, settings.compressionLevel(), maxBytes()), null);
      }
    } catch (InvalidBatchException e) {
      refusal = Refusals.invalidBatch(e);
    }
    return Verdict.of(batch, refusal);
  }

  private @Nullable Refusal checkSize(CheckedBatch batch) {
    if (batch.sizeBytes() > settings.maxMessageBytes()) {
      return Refusals.of(
          ErrorCode.MESSAGE_TOO_LARGE,
          "A batch of %s bytes is over the max.message.bytes of topic %s, %s. Send less, or raise that setting."
              .formatted(batch.sizeBytes(), topic, settings.maxMessageBytes()));
    }
    if (batch.header().compression() != Compression.NONE
        && batch.largestRecordBytes() > settings.maxRecordBytes()) {
      return Refusals.of(
          ErrorCode.INVALID_RECORD,
          "A record of %s bytes is over the max.decompressed.message.bytes of topic %s, %s."
              .formatted(batch.largestRecordBytes(), topic, settings.maxRecordBytes()));
    }
    return null;
  }

  private boolean needsRecompression(CheckedBatch batch) {
    return settings.compression().isPresent()
        && settings.compression().get() != batch.header().compression();
  }

  private boolean hasBadRecord(CheckedBatch batch) {
    return (settings.compact() && batch.hasKeylessRecord())
        || settings.isTooFarBehind(batch.minTimestamp(), nowMillis)
        || settings.isTooFarAhead(batch.header().maxTimestamp(), nowMillis);
  }

  private Verdict blameRecords(CheckedBatch batch) throws InvalidBatchException {
    int most = Math.min(MAX_RECORD_ERRORS, batch.sizeBytes() / BYTES_PER_RECORD_ERROR);
    List<RecordError> errors = new ArrayList<>();
    batch.forEachRecord(
        (index, hasKey, timestamp) -> {
          String fault = fault(hasKey, timestamp);
          if (fault != null && errors.size() < most) {
            errors.add(RecordError.newBuilder().setIndex(index).setMessage(fault).build());
          }
        });
    // As in Kafka, a bad timestamp decides the code of a batch that has both faults.
    Refusal refusal =
        errors.stream()
            .filter(error -> !error.getMessage().equals(KEYLESS))
            .findFirst()
            .map(
                error ->
                    Refusals.of(
                        ErrorCode.INVALID_TIMESTAMP,
                        "Topic %s refuses a record of the batch. %s"
                            .formatted(topic, error.getMessage())))
            .orElseGet(
                () ->
                    Refusals.of(
                        ErrorCode.INVALID_RECORD,
                        "Topic " + topic + " is compacted, so every record needs a key."));
    return new Verdict(batch, refusal, errors);
  }

  private @Nullable String fault(boolean hasKey, long timestamp) {
    if (settings.compact() && !hasKey) {
      return KEYLESS;
    }
    if (timestamp != CheckedBatch.NO_TIMESTAMP && settings.isTooFarBehind(timestamp, nowMillis)) {
      return TOO_EARLY;
    }
    return settings.isTooFarAhead(timestamp, nowMillis) ? TOO_LATE : null;
  }
}
