package dev.quorumlog.admin.backup;

import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Piece;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.CopiedTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Sends one partition's files back, a piece at a time. Nobody else can write to its topic, so the
 * log's end says where to go on, after a lost answer as after a restore that was killed.
 */
final class LogImport implements Callable<Manifest.Log> {
  private static final int PIECE_BYTES = 1 << 20;

  private record Timed(ByteString batch, long millis) {}

  private final Target target;
  private final Part.Place place;
  private final TopicPartition partition;
  private final long topicId;
  private final Manifest.Log log;
  private final boolean keepAge;
  private final List<Timed> waiting = new ArrayList<>();
  private long waitingBytes;

  /** Null while they are in doubt. */
  private @Nullable Bounds stored;

  LogImport(Target target, Path directory, CopiedTopic topic, Manifest.Log log, boolean keepAge) {
    this.target = target;
    this.log = log;
    this.keepAge = keepAge;
    topicId = topic.getTopicId();
    partition = new TopicPartition(topic.getTopic(), log.partition());
    place = log.place(directory);
  }

  @Override
  public Manifest.Log call() throws IOException {
    long from = Math.max(stored().end(), log.startOffset());
    for (Part part : log.parts()) {
      if (part.endOffset() > from) {
        part.forEach(place, (batch, time) -> add(batch, time, from));
      }
    }
    send();
    if (stored().end() != log.endOffset()) {
      throw new CommandFailedException(
          "%s ends at %s, where the backup ends at %s.",
          partition, stored().end(), log.endOffset());
    }
    return log;
  }

  private void add(ByteString batch, @Nullable AppendTime time, long from) {
    if (BatchHeader.of(batch).lastOffset() < from) {
      return;
    }
    waiting.add(new Timed(batch, keepAge && time != null ? time.millis() : Long.MAX_VALUE));
    waitingBytes += batch.size();
    if (waitingBytes >= PIECE_BYTES || waiting.size() == Piece.MAX_BATCHES) {
      send();
    }
  }

  private void send() {
    stored = target.patiently(this::trySend);
    waiting.clear();
    waitingBytes = 0;
  }

  private Bounds trySend() {
    Bounds before = stored();
    var piece = new Piece(partition, topicId, before.end());
    waiting.forEach(each -> piece.add(each.batch(), each.millis()));
    if (before.start() < log.startOffset()) {
      piece.startAt(log.startOffset());
    }
    if (piece.isEmpty()) {
      return before;
    }
    stored = null;
    AppendCopiesResponse.Result result = target.append(List.of(piece.request())).get(0);
    if (result.hasRefusal()) {
      target.refreshUnlessFresh();
      throw QuorumlogException.of(result.getRefusal());
    }
    long end = result.getAppended().getEndOffset();
    return new Bounds(log.startOffset(), end, end);
  }

  private Bounds stored() {
    if (stored == null) {
      stored = target.bounds(partition);
    }
    return stored;
  }
}
