package dev.quorumlog.admin.mirror;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Piece;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Fetcher;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.CorruptBatchException;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ReadResult;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One thread's share of the partitions. It holds one fetch at a time, and reads no more until that
 * is stored, which is what bounds the mirror's memory.
 */
final class Lane implements Runnable {
  /** A lane that has caught up rests, and the longer the less it finds. */
  private static final long SHORTEST_REST_MILLIS = 25;

  private static final long LONGEST_REST_MILLIS = 400;
  private static final Duration TICK = Duration.ofMillis(SHORTEST_REST_MILLIS);

  private final Source source;
  private final Target target;
  private final Supplier<List<Track>> tracks;
  private final LongConsumer copied;
  private final BooleanSupplier ended;
  private final int fetchBytes;

  /** It tells {@code copied} of bytes that it has stored, and waits there if they came too fast. */
  Lane(
      Source source,
      Target target,
      Supplier<List<Track>> tracks,
      LongConsumer copied,
      BooleanSupplier ended,
      int fetchBytes) {
    this.fetchBytes = fetchBytes;
    this.source = source;
    this.target = target;
    this.tracks = tracks;
    this.copied = copied;
    this.ended = ended;
  }

  @Override
  public void run() {
    try (Sides sides = Sides.of(source, target)) {
      long restMillis = SHORTEST_REST_MILLIS;
      while (!ended.getAsBoolean()) {
        List<Track> own = tracks.get();
        boolean moved = round(sides, own);
        restMillis = moved ? SHORTEST_REST_MILLIS : Math.min(LONGEST_REST_MILLIS, 2 * restMillis);
        if (!moved || own.stream().allMatch(track -> track.lagOffsets() == 0)) {
          Polling.until(ended::getAsBoolean, is -> is, TICK, Duration.ofMillis(restMillis));
        }
      }
    }
  }

  /** Says whether anything was stored. */
  private boolean round(Sides sides, List<Track> own) {
    // A fetch is filled from its first partition on, so those that have waited longest go first.
    List<Track> due =
        own.stream()
            .filter(Track::isDue)
            .sorted(Comparator.comparingLong(Track::servedAtNanos))
            .toList();
    join(sides, due);
    Map<Integer, Map<Track, Fetcher.Want>> byLeader = new TreeMap<>();
    for (Track track : due) {
      Fetcher.Want want = track.want(fetchBytes);
      if (want != null && track.isDue()) {
        byLeader
            .computeIfAbsent(want.leader().broker(), first -> new LinkedHashMap<>())
            .put(track, want);
      }
    }
    boolean moved = false;
    for (Map<Track, Fetcher.Want> wants : byLeader.values()) {
      moved |= !ended.getAsBoolean() && store(fetch(sides, wants));
    }
    return moved;
  }

  private void join(Sides sides, List<Track> due) {
    Map<String, SourceTopic> before = source.topics();
    List<Track> loose = due.stream().filter(track -> !isJoined(track, before)).toList();
    if (loose.isEmpty()) {
      return;
    }
    attempt(
        loose,
        () -> {
          source.refreshUnlessFresh();
          target.refreshUnlessFresh();
          List<TopicPartition> partitions = Lists.transform(loose, Track::partition);
          // The copy first: beside a second mirror it could otherwise seem ahead of the source.
          Map<TopicPartition, Bounds> ours = target.knownBounds(partitions);
          Map<TopicPartition, Bounds> theirs = source.knownBounds(partitions);
          for (Track track : loose) {
            TopicPartition partition = track.partition();
            if (!ended.getAsBoolean() && track.isDue()) {
              attempt(
                  List.of(track),
                  () -> join(sides, track, theirs.get(partition), ours.get(partition)));
            }
          }
        });
  }

  private void join(Sides sides, Track track, @Nullable Bounds there, @Nullable Bounds here) {
    TopicPartition partition = track.partition();
    SourceTopic now = source.topics().get(partition.topic());
    if (now == null || partition.partition() >= now.leaders().size()) {
      throw new QuorumlogException(
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, "the source no longer shows " + partition, false);
    }
    if (there == null || here == null) {
      throw new QuorumlogException(
          ErrorCode.LEADER_NOT_AVAILABLE,
          "%s has no leader %s".formatted(partition, here == null ? "here" : "at the source"),
          false);
    }
    track.join(sides, now, there, here);
  }

  private static boolean isJoined(Track track, Map<String, SourceTopic> topics) {
    SourceTopic now = topics.get(track.partition().topic());
    return now != null
        && track.partition().partition() < now.leaders().size()
        && track.isJoinedTo(now);
  }

  private Map<Track, Piece> fetch(Sides sides, Map<Track, Fetcher.Want> wants) {
    Map<Track, Piece> pieces = new LinkedHashMap<>();
    attempt(
        wants.keySet(),
        () -> {
          Stopwatch sinceFetch = Stopwatch.createStarted();
          Iterator<ReadResult> results =
              sides
                  .fetcher()
                  .fetch(List.copyOf(wants.values()), Isolation.READ_UNCOMMITTED)
                  .iterator();
          for (Track track : wants.keySet()) {
            ReadResult result = results.next();
            attempt(
                List.of(track),
                () -> pieces.compute(track, (same, none) -> track.take(sides, result, sinceFetch)));
          }
        });
    return pieces;
  }

  private boolean store(Map<Track, Piece> pieces) {
    Iterator<AppendCopiesResponse.Result> results =
        target.append(pieces.values().stream().map(Piece::request).toList()).iterator();
    long bytes = 0;
    boolean moved = false;
    for (Map.Entry<Track, Piece> each : pieces.entrySet()) {
      AppendCopiesResponse.Result result = results.next();
      if (result.hasRefusal()) {
        each.getKey().fail(QuorumlogException.of(result.getRefusal()));
      } else {
        each.getKey().stored(each.getValue(), result.getAppended().getEndOffset());
        bytes += each.getValue().sizeBytes();
        moved = true;
      }
    }
    copied.accept(bytes);
    return moved;
  }

  /** A failure costs only the partitions that the step was for. */
  private static void attempt(Collection<Track> tracks, Runnable step) {
    try {
      step.run();
    } catch (QuorumlogException e) {
      tracks.forEach(track -> track.fail(e));
    } catch (CorruptBatchException | CommandFailedException e) {
      var failure =
          new QuorumlogException(ErrorCode.CORRUPT_MESSAGE, String.valueOf(e.getMessage()), false);
      tracks.forEach(track -> track.fail(failure));
    }
  }
}
