package dev.quorumlog.admin.backup;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Sends one partition's file back, a piece at a time, through changes of leader. */
final class LogImport implements Callable<Manifest.Log> {
  private static final int PIECE_BYTES = 1 << 20;
  private static final int PIECE_BATCHES = 2000;
  private static final Duration PAUSE = Duration.ofMillis(200);

  /**
   * What follows a batch's offset, length and leader epoch. Only the epoch changes in a restore.
   */
  private static final int CONTENT_AT = 16;

  private final Session session;
  private final Path file;
  private final @Nullable Path timesFile;
  private final TopicPartition partition;
  private final Manifest.Log log;
  private final Deque<ByteString> piece = new ArrayDeque<>();

  /** One for each batch of the piece, or none. */
  private final Deque<Long> appendTimes = new ArrayDeque<>();

  private long endOffset;

  /** Each start is sent once, since a piece that carries one is written to the audit log. */
  private long sentStartOffset;

  LogImport(
      Session session,
      Path directory,
      TopicPartition partition,
      Manifest.Log log,
      boolean keepAge) {
    this.session = session;
    this.partition = partition;
    this.log = log;
    file = log.file(directory);
    timesFile = keepAge && log.times() != null ? log.timesFile(directory) : null;
  }

  @Override
  public Manifest.Log call() throws IOException {
    if (log.sizeBytes() > 0) {
      sendFile();
    }
    if (!piece.isEmpty() || log.startOffset() > 0) {
      send(log.startOffset());
    }
    if (endOffset != log.endOffset()) {
      throw new CommandFailedException(
          "%s ends at %s, where the backup ends at %s.", partition, endOffset, log.endOffset());
    }
    return log;
  }

  private void sendFile() throws IOException {
    try (InputStream in = new BufferedInputStream(Files.newInputStream(file), 1 << 16);
        DataInputStream times = timesFile == null ? null : AppendTime.open(timesFile)) {
      long bytes = 0;
      for (byte[] head = in.readNBytes(BatchHeader.SIZE);
          head.length > 0;
          head = in.readNBytes(BatchHeader.SIZE)) {
        ByteString header = ByteString.copyFrom(head);
        int size = BatchHeader.of(header).sizeBytes();
        if (!piece.isEmpty() && (bytes + size > PIECE_BYTES || piece.size() == PIECE_BATCHES)) {
          // The start goes with the first piece, so that deleted records are not seen again.
          send(Math.min(log.startOffset(), BatchHeader.of(piece.getLast()).lastOffset() + 1));
          bytes = 0;
        }
        piece.add(header.concat(ByteString.copyFrom(in.readNBytes(size - BatchHeader.SIZE))));
        if (times != null) {
          appendTimes.add(AppendTime.readFrom(times).millis());
        }
        bytes += size;
      }
    }
  }

  private void send(long startOffset) {
    long startNanos = System.nanoTime();
    boolean uncertain = false;
    while (true) {
      var request =
          RestoreBatchesRequest.newBuilder()
              .setTopic(partition.topic())
              .setPartition(log.partition())
              .setExpectedEndOffset(endOffset)
              .addAllBatches(piece)
              .addAllAppendTimesMs(appendTimes)
              .setTimeMs(System.currentTimeMillis())
              .setStartOffset(startOffset > sentStartOffset ? startOffset : 0)
              .build();
      try {
        endOffset = session.admin().restoreBatches(request).getEndOffset();
        sentStartOffset = startOffset;
        piece.clear();
        appendTimes.clear();
        return;
      } catch (QuorumlogException e) {
        uncertain |= e.mayHaveBeenWritten();
        // The leader may hear of the new topic after the broker that made it.
        boolean mayPass =
            e.isRetriable()
                || e.code() == ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
                || (uncertain && e.code() == ErrorCode.INVALID_REQUEST);
        if (!mayPass || System.nanoTime() - startNanos > session.timeout().toNanos()) {
          throw e;
        }
      }
      Uninterruptibles.sleepUninterruptibly(PAUSE);
      if (uncertain) {
        dropWhatArrived(startOffset);
      }
    }
  }

  /** Only the very same bytes count, so another writer's records are never taken for these. */
  private void dropWhatArrived(long startOffset) {
    long storedStart =
        session.offsets(List.of(partition), OffsetQuery.Kind.EARLIEST).get(0).getOffset();
    if (piece.isEmpty() && storedStart == startOffset) {
      endOffset = Math.max(endOffset, startOffset);
    }
    // Old batches may arrive and expire before this look at them.
    while (storedStart > startOffset
        && !piece.isEmpty()
        && BatchHeader.of(piece.getFirst()).lastOffset() < storedStart) {
      dropFirst();
    }
    var read =
        PartitionRead.newBuilder()
            .setTopic(partition.topic())
            .setPartition(log.partition())
            .setOffset(Math.max(endOffset, storedStart));
    for (ByteString stored : session.admin().readBatches(read.build()).getBatchesList()) {
      ByteString sent = piece.peekFirst();
      if (sent == null
          || BatchHeader.of(sent).baseOffset() != BatchHeader.of(stored).baseOffset()
          || !sent.substring(CONTENT_AT).equals(stored.substring(CONTENT_AT))) {
        return;
      }
      dropFirst();
    }
  }

  private void dropFirst() {
    endOffset = BatchHeader.of(piece.removeFirst()).lastOffset() + 1;
    appendTimes.pollFirst();
  }
}
