package dev.quorumlog.admin.backup;

import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.copy.Tombstones;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.records.Markers;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Copies one partition's batches, as they are stored, into the files of a backup. */
final class LogExport {
  private static final int MAX_STARTS = 5;
  private static final Duration PAUSE = Duration.ofMillis(50);

  /** A later backup drops whole parts as they expire, so this bounds what it keeps needlessly. */
  private static final long PART_BYTES = 256 << 20;

  private final Session session;
  private final Target cluster;
  private final Manifest.Topic topic;
  private final TopicPartition partition;
  private final Part.Place place;
  private final List<Part> parts = new ArrayList<>();
  private Earlier.@Nullable Log earlier;
  private @Nullable PartWriter writer;
  private long copiedBytes;

  /**
   * What the parts hold, and when the copy of it began, if it has been copied to an earlier cut.
   */
  private record Copied(Manifest.Log log, Instant at) {}

  private @Nullable Copied copied;
  private boolean needsLaterCut;

  LogExport(
      Session session,
      Target cluster,
      Manifest.Topic topic,
      Part.Place place,
      Earlier.@Nullable Log earlier) {
    this.session = session;
    this.cluster = cluster;
    this.topic = topic;
    this.place = place;
    this.earlier = earlier;
    partition = new TopicPartition(topic.name(), place.partition());
  }

  /** What it has read from the cluster. */
  long copiedBytes() {
    return copiedBytes;
  }

  /** Whether it had to read past the last cut, and met a commit there that others may lack. */
  boolean needsLaterCut() {
    return needsLaterCut;
  }

  /** The settings are those in force for the topic. */
  Manifest.Log copyTo(long cut, Map<String, String> settings) throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        Instant at = Instant.now();
        copied = new Copied(copy(cut, settings), at);
        return copied.log();
      } catch (QuorumlogException e) {
        // What has been copied would be followed by a hole, or by another history.
        boolean overtaken =
            e.code() == ErrorCode.OFFSET_OUT_OF_RANGE || e.code() == ErrorCode.LOG_TRUNCATED;
        if (!overtaken || attempt == MAX_STARTS) {
          throw e;
        }
        discard();
      } finally {
        if (writer != null) {
          writer.close();
        }
      }
    }
  }

  private Manifest.Log copy(long cut, Map<String, String> settings) throws IOException {
    Bounds bounds = cluster.bounds(partition);
    long start = copied == null ? bounds.start() : copied.log().startOffset();
    var read =
        PartitionRead.newBuilder()
            .setTopic(topic.name())
            .setTopicId(topic.id())
            .setPartition(place.partition())
            .setOffset(start)
            .setIsolation(Isolation.READ_UNCOMMITTED)
            .setAsStored(true)
            .setWithAges(true);
    long records = copied == null ? share(start, read) : goOn(copied.log(), read);
    boolean goesOn = !parts.isEmpty();
    // Only an unclean election leaves a log shorter than its cut.
    long end = Math.min(cut, bounds.end());
    boolean thinned = false;
    needsLaterCut = false;
    // Where it goes on from an earlier backup, one read at least shows that the history is the
    // same.
    for (boolean unsure = goesOn; unsure || read.getOffset() < end; unsure = false) {
      ReadResult result = readSome(read.build(), read.getOffset() < end);
      // By the later of two clocks, so that one which is behind ages nothing.
      long now = Math.max(System.currentTimeMillis(), result.getTimeMs());
      for (int i = 0; i < result.getBatchesCount(); i++) {
        ByteString batch = result.getBatches(i);
        BatchHeader header = check(batch);
        if (!thinned && read.getOffset() >= end) {
          break;
        }
        if (Tombstones.isThinned(header, read.getOffset())) {
          if (goesOn && mayLackDeletions(settings)) {
            discard();
            return copy(cut, settings);
          }
          thinned = true;
        }
        // A key that compaction took from this part has its newer value further on.
        end = thinned ? result.getEndOffset() : end;
        needsLaterCut |= header.baseOffset() >= cut && header.isMarker() && Markers.commits(batch);
        // A leader that has yet to be upgraded gives no ages.
        long age = i < result.getAgesMsCount() ? result.getAgesMs(i) : 0;
        var time = new AppendTime(now - age, Part.readable(batch, start));
        write(batch, time);
        records += time.records();
        read.setOffset(header.lastOffset() + 1).setLastEpoch(header.leaderEpoch());
      }
    }
    finishPart();
    return new Manifest.Log(
        place.topic(),
        place.partition(),
        start,
        read.getOffset(),
        records,
        read.getLastEpoch(),
        List.copyOf(parts));
  }

  /**
   * Takes over the earlier backup's parts, moves the read to their end, and counts their records.
   */
  private long share(long start, PartitionRead.Builder read) throws IOException {
    if (earlier == null) {
      return 0;
    }
    parts.addAll(earlier.share(place, start, session.terminal()));
    if (parts.isEmpty()) {
      return 0;
    }
    read.setOffset(earlier.log().endOffset()).setLastEpoch(earlier.log().lastEpoch());
    if (start == earlier.log().startOffset()) {
      return earlier.log().records();
    }
    var records = new LongAdder();
    parts.get(0).forEach(place, (batch, time) -> records.add(Part.readable(batch, start)));
    return records.sum() + parts.stream().skip(1).mapToLong(Part::records).sum();
  }

  private static long goOn(Manifest.Log log, PartitionRead.Builder read) {
    read.setOffset(log.endOffset());
    if (!log.parts().isEmpty()) {
      read.setLastEpoch(log.lastEpoch());
    }
    return log.records();
  }

  private boolean mayLackDeletions(Map<String, String> settings) {
    Instant now = Instant.now();
    return copied != null
        ? Tombstones.mayBeGone(settings, Duration.between(copied.at(), now))
        : earlier != null && earlier.mayLackDeletions(settings, now);
  }

  private void write(ByteString batch, AppendTime time) throws IOException {
    if (writer == null) {
      writer = new PartWriter(place, nextNumber());
    }
    writer.add(batch, time);
    copiedBytes += batch.size();
    if (writer.sizeBytes() >= PART_BYTES) {
      finishPart();
    }
  }

  private int nextNumber() {
    return parts.isEmpty() ? 0 : parts.get(parts.size() - 1).number() + 1;
  }

  private void finishPart() throws IOException {
    if (writer != null) {
      parts.add(writer.finish());
      writer = null;
    }
  }

  /** Deletes its files. */
  void discard() throws IOException {
    finishPart();
    for (Part part : parts) {
      Files.delete(place.batches(part.number()));
      Files.delete(place.times(part.number()));
    }
    parts.clear();
    earlier = null;
    copied = null;
  }

  /** A restore would refuse such a batch, and that is too late to learn of it. */
  private BatchHeader check(ByteString batch) {
    try {
      return CheckedBatch.checkStored(batch.toByteArray()).header();
    } catch (InvalidBatchException e) {
      throw new CommandFailedException(
          "CORRUPT_MESSAGE: " + partition + ": " + e.getMessage() + ".");
    }
  }

  private ReadResult readSome(PartitionRead read, boolean expectsBatches) {
    Predicate<ReadResult> fromLeader =
        result -> (result.getBatchesCount() > 0 || !expectsBatches) && !result.getEndIsLowerBound();
    ReadResult answer =
        Polling.until(
            () -> session.admin().readBatches(read), fromLeader, PAUSE, session.timeout());
    if (!fromLeader.test(answer)) {
      throw new CommandFailedException(
          "LEADER_NOT_AVAILABLE: %s cannot be read to its end, so the backup is unfinished. See: quorumlog cluster doctor",
          partition);
    }
    return answer;
  }
}
