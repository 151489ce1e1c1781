package dev.quorumlog.admin.backup;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.TopicInfo;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Copies one partition's committed batches, as they are stored, into a file of a backup. */
record LogExport(
    Session session,
    Path directory,
    TopicInfo topic,
    int topicIndex,
    int partition,
    boolean compacted)
    implements Callable<Manifest.Log> {
  private static final int MAX_STARTS = 5;
  private static final Duration PAUSE = Duration.ofMillis(50);

  @Override
  public Manifest.Log call() throws IOException {
    Path file = Manifest.fileOf(directory, topicIndex, partition);
    Path timesFile = Manifest.timesFileOf(directory, topicIndex, partition);
    for (int attempt = 1; ; attempt++) {
      try {
        return copy(file, timesFile);
      } catch (QuorumlogException e) {
        // Retention has overtaken the copy, and what was copied would be followed by a hole.
        if (e.code() != ErrorCode.OFFSET_OUT_OF_RANGE || attempt == MAX_STARTS) {
          throw e;
        }
        Files.deleteIfExists(file);
        Files.deleteIfExists(timesFile);
      }
    }
  }

  private Manifest.Log copy(Path file, Path timesFile) throws IOException {
    long start = offset(OffsetQuery.Kind.EARLIEST);
    long end = offset(OffsetQuery.Kind.LATEST);
    if (start >= end) {
      return new Manifest.Log(topicIndex, partition, start, start, 0, 0, "", null);
    }
    var read =
        PartitionRead.newBuilder()
            .setTopic(topic.getName())
            .setTopicId(topic.getId())
            .setPartition(partition)
            .setOffset(start)
            .setWithAges(true);
    long records = 0;
    try (var channel = OwnerOnly.createFile(file);
        var timesChannel = OwnerOnly.createFile(timesFile)) {
      var hashed = new HashingOutputStream(Hashing.sha256(), Channels.newOutputStream(channel));
      var out = new BufferedOutputStream(hashed, 1 << 16);
      var hashedTimes =
          new HashingOutputStream(Hashing.sha256(), Channels.newOutputStream(timesChannel));
      var times = new DataOutputStream(new BufferedOutputStream(hashedTimes));
      while (read.getOffset() < end) {
        ReadResult result = readSome(read.build());
        // A key that compaction took from this part has its newer value further on.
        end = compacted ? result.getEndOffset() : end;
        // By the later of two clocks, so that one which is behind ages nothing.
        long now = Math.max(System.currentTimeMillis(), result.getTimeMs());
        for (int i = 0; i < result.getBatchesCount(); i++) {
          ByteString batch = result.getBatches(i);
          BatchHeader header = check(batch);
          batch.writeTo(out);
          long readable =
              header.baseOffset() >= start
                  ? header.recordCount()
                  : Batches.records(batch).stream()
                      .filter(record -> record.offset() >= start)
                      .count();
          records += readable;
          // A leader that has yet to be upgraded gives no ages.
          long age = i < result.getAgesMsCount() ? result.getAgesMs(i) : 0;
          new AppendTime(now - age, (int) readable).writeTo(times);
          read.setOffset(header.lastOffset() + 1).setLastEpoch(header.leaderEpoch());
        }
      }
      out.flush();
      channel.force(true);
      times.flush();
      timesChannel.force(true);
      return new Manifest.Log(
          topicIndex,
          partition,
          start,
          read.getOffset(),
          records,
          channel.size(),
          hashed.hash().toString(),
          new Manifest.Times(timesChannel.size(), hashedTimes.hash().toString()));
    }
  }

  /** A restore would refuse such a batch, and that is too late to learn of it. */
  private BatchHeader check(ByteString batch) {
    try {
      return CheckedBatch.checkStored(batch.toByteArray()).header();
    } catch (InvalidBatchException e) {
      throw new CommandFailedException("CORRUPT_MESSAGE: " + this + ": " + e.getMessage() + ".");
    }
  }

  private ReadResult readSome(PartitionRead read) {
    return await(
        () -> session.admin().readBatches(read),
        result -> result.getBatchesCount() > 0 && !result.getEndIsLowerBound());
  }

  private long offset(OffsetQuery.Kind kind) {
    var asked = List.of(new TopicPartition(topic.getName(), partition));
    OffsetAnswer answer =
        await(() -> session.offsets(asked, kind).get(0), found -> !found.getIsLowerBound());
    Problems.throwIfRefused(answer.getRefusal());
    return answer.getOffset();
  }

  private <T> T await(Supplier<T> ask, Predicate<T> fromLeader) {
    T answer = Polling.until(ask, fromLeader, PAUSE, session.timeout());
    if (!fromLeader.test(answer)) {
      throw new CommandFailedException(
          "LEADER_NOT_AVAILABLE: %s cannot be read to its end, so the backup is unfinished. See: quorumlog cluster doctor",
          this);
    }
    return answer;
  }

  @Override
  public String toString() {
    return topic.getName() + "-" + partition;
  }
}
