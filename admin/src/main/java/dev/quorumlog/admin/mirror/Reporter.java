package dev.quorumlog.admin.mirror;

import com.google.common.base.Ascii;
import com.google.common.base.Stopwatch;
import com.google.common.collect.Maps;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ReportCopiesRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Tells the user and the cluster how far each topic is, and what holds any up. Thread-safe. */
final class Reporter {
  private static final Duration TICK = Duration.ofMillis(20);
  private static final Duration INTERVAL = Duration.ofSeconds(2);
  private static final int MAX_PROBLEM_CHARS = 500;

  private final Admin admin;
  private final FollowedTopics topics;
  private final LongSupplier copiedBytes;
  private final Notices notices;
  private final Consumer<Progress> show;
  private volatile Progress progress = Progress.NONE;

  Reporter(
      Admin admin,
      FollowedTopics topics,
      LongSupplier copiedBytes,
      Notices notices,
      Consumer<Progress> show) {
    this.admin = admin;
    this.topics = topics;
    this.copiedBytes = copiedBytes;
    this.notices = notices;
    this.show = show;
  }

  Progress progress() {
    return progress;
  }

  void reportUntil(BooleanSupplier ended) {
    Stopwatch since = Stopwatch.createStarted();
    while (!Polling.until(ended::getAsBoolean, is -> is, TICK, INTERVAL)) {
      // A partition that has yet to be looked at would pass for one with no lag.
      if (topics.tracks().allMatch(track -> track.end() >= 0 || !track.problem().isEmpty())) {
        Progress next = progress.next(copiedBytes.getAsLong(), report(), since.elapsed());
        since.reset().start();
        if (!next.text().equals(progress.text())) {
          show.accept(next);
        }
        progress = next;
      }
    }
  }

  /** The last word of a mirror that has run for that long. */
  void sumUp(Duration elapsed) {
    show.accept(Progress.NONE.next(copiedBytes.getAsLong(), report(), elapsed));
  }

  private List<Progress.Topic> report() {
    Map<String, String> problems = topics.obstacles();
    Map<String, Long> lags = new TreeMap<>(Maps.transformValues(problems, why -> 0L));
    topics
        .tracks()
        .forEach(
            track -> {
              String problem = track.problem();
              lags.merge(track.partition().topic(), track.lagOffsets(), Long::sum);
              if (!problem.isEmpty()) {
                problems.putIfAbsent(track.partition().topic(), problem);
              }
            });
    problems.values().forEach(problem -> notices.accept("Warning: " + problem));
    List<Progress.Topic> now = new ArrayList<>();
    var request = ReportCopiesRequest.newBuilder();
    Map<String, Long> ids = topics.ids();
    lags.forEach(
        (name, lag) -> {
          String problem = problems.getOrDefault(name, "");
          now.add(new Progress.Topic(name, lag, problem));
          if (ids.containsKey(name)) {
            request
                .addTopicsBuilder()
                .setTopic(name)
                .setTopicId(ids.get(name))
                .getProgressBuilder()
                .setLagOffsets(lag)
                .setProblem(Ascii.truncate(problem, MAX_PROBLEM_CHARS, "..."));
          }
        });
    try {
      if (request.getTopicsCount() > 0) {
        admin.reportCopies(request.build());
      }
    } catch (QuorumlogException e) {
      notices.accept("Warning: " + Problems.describe(e));
    }
    return now;
  }
}
