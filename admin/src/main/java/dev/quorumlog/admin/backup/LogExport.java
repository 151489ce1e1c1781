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
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Copies one partition's batches, as they are stored, into the files of a backup. */
final class LogExport implements Callable<Manifest.Log> {
  private static final int MAX_STARTS = 5;
  private static final Duration PAUSE = Duration.ofMillis(50);

  /** A later backup drops whole parts as they expire, so this bounds what it keeps needlessly. */
  private static final long PART_BYTES = 256 << 20;

  /** A transaction's markers follow its commit by moments, and its offsets may be in the backup. */
  private static final Duration MARKER_WAIT = Duration.ofSeconds(2);

  private final Session session;
  private final Target cluster;
  private final Manifest.Topic topic;
  private final TopicPartition partition;
  private final Part.Place place;
  private final Map<String, String> settings;
  private final List<Part> parts = new ArrayList<>();
  private Earlier.@Nullable Log earlier;
  private @Nullable PartWriter writer;
  private long copiedBytes;

  /** The settings are those in force for the topic. */
  LogExport(
      Session session,
      Target cluster,
      Manifest.Topic topic,
      Map<String, String> settings,
      Part.Place place,
      Earlier.@Nullable Log earlier) {
    this.session = session;
    this.cluster = cluster;
    this.topic = topic;
    this.settings = settings;
    this.place = place;
    this.earlier = earlier;
    partition = new TopicPartition(topic.name(), place.partition());
  }

  /** What it has read from the cluster. */
  long copiedBytes() {
    return copiedBytes;
  }

  @Override
  public Manifest.Log call() throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        return copy();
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

  private Manifest.Log copy() throws IOException {
    Bounds bounds = settledBounds();
    long start = bounds.start();
    var read =
        PartitionRead.newBuilder()
            .setTopic(topic.name())
            .setTopicId(topic.id())
            .setPartition(place.partition())
            .setOffset(start)
            .setIsolation(Isolation.READ_UNCOMMITTED)
            .setAsStored(true)
            .setWithAges(true);
    long records = share(start, read);
    boolean goesOn = !parts.isEmpty();
    long end = bounds.end();
    // Where it goes on from an earlier backup, one read at least shows that the history is the
    // same.
    for (boolean unsure = goesOn; unsure || read.getOffset() < end; unsure = false) {
      ReadResult result = readSome(read.build(), read.getOffset() < end);
      // A key that compaction took from this part has its newer value further on.
      end = isCompacted() ? result.getEndOffset() : end;
      // By the later of two clocks, so that one which is behind ages nothing.
      long now = Math.max(System.currentTimeMillis(), result.getTimeMs());
      for (int i = 0; i < result.getBatchesCount(); i++) {
        ByteString batch = result.getBatches(i);
        BatchHeader header = check(batch);
        if (goesOn && mayLackDeletions() && Tombstones.isThinned(header, read.getOffset())) {
          discard();
          return copy();
        }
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

  private boolean mayLackDeletions() {
    return earlier != null && earlier.mayLackDeletions(settings, Instant.now());
  }

  private boolean isCompacted() {
    return Tombstones.isCompacted(settings);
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

  private void discard() throws IOException {
    finishPart();
    for (Part part : parts) {
      Files.delete(place.batches(part.number()));
      Files.delete(place.times(part.number()));
    }
    parts.clear();
    earlier = null;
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

  private Bounds settledBounds() {
    Bounds first = cluster.bounds(partition);
    return first.hasOpenTransaction()
        ? Polling.until(
            () -> cluster.bounds(partition), now -> now.stable() >= first.end(), PAUSE, MARKER_WAIT)
        : first;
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
