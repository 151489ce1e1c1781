package dev.quorumlog.admin.mirror;

import static java.util.function.Predicate.not;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.common.util.concurrent.RateLimiter;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.Survey.Item;
import dev.quorumlog.admin.mirror.Survey.Step;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.Fetcher;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A running mirror. Its lanes copy records, while the caller's thread keeps all else in step. */
final class Mirror implements AutoCloseable {
  private static final int LANES = 4;
  private static final Duration TICK = Duration.ofMillis(20);

  /** A look at everything may take up to a fifth of the time. */
  private static final int REST_PER_LOOK = 4;

  private final Session session;
  private final Source source;
  private final Target target;
  private final Notices notices;
  private final Reporter reporter;
  private final Survey survey;
  private final Survey.Settings settings;
  private final FollowedTopics topics;
  private final GroupMirror groups;
  private final AccessMirror access;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Future<?>> workers = new ArrayList<>();
  private final LongAdder copiedBytes = new LongAdder();
  private final @Nullable RateLimiter limiter;

  private volatile boolean ended;
  private Set<String> liveGroups = Set.of();

  Mirror(
      Session session,
      Source source,
      Target target,
      Survey.Settings settings,
      Consumer<Progress> show) {
    notices = new Notices(session.terminal());
    this.session = session;
    this.source = source;
    this.target = target;
    this.settings = settings;
    survey = new Survey(source, target, settings);
    topics = new FollowedTopics(survey, notices);
    groups = new GroupMirror(source.catalog(), target, notices);
    access = new AccessMirror(source.catalog(), target.admin(), notices);
    reporter = new Reporter(target.admin(), topics, copiedBytes::sum, notices, show);
    long limit = settings.maxBytesPerSecond();
    limiter = limit == 0 ? null : RateLimiter.create(limit);
  }

  Reporter reporter() {
    return reporter;
  }

  /** By topic or by rule: why it is stopped or cannot be copied. */
  Map<String, String> obstacles() {
    Map<String, String> all = new TreeMap<>(topics.obstacles());
    all.putAll(access.blockers());
    return all;
  }

  /** By name: the ids of the topics here, which change when one is copied anew. */
  Map<String, Long> topicIds() {
    return topics.ids();
  }

  List<String> extraRules() {
    return access.extraRules();
  }

  /** Those whose offsets were left alone at the last look. */
  Set<String> liveGroups() {
    return liveGroups;
  }

  /**
   * Everything is read before anything is changed. A first run refuses if any topic is blocked. A
   * later one does not let one topic hold up those that it has been following.
   */
  void start() {
    List<Item> items = target.patiently(survey::take);
    List<String> blockers =
        items.stream().filter(item -> item.step() == Step.BLOCKED).map(Item::note).toList();
    if (!blockers.isEmpty() && items.stream().noneMatch(item -> item.step() == Step.FOLLOW)) {
      blockers.forEach(session.terminal()::say);
      throw new CommandFailedException("Nothing was changed.");
    }
    source.catalog().groups(settings.groups());
    apply(items);
    for (int i = 0; i < LANES; i++) {
      int lane = i;
      workers.add(
          threads.submit(
              new Lane(
                  source, target, () -> tracksOf(lane), this::pace, () -> ended, fetchBytes())));
    }
    workers.add(threads.submit(() -> reporter.reportUntil(() -> ended)));
  }

  /** Under a limit, each lane takes a quarter of a second's worth at a time. */
  private int fetchBytes() {
    long limit = settings.maxBytesPerSecond();
    return (int) (limit == 0 ? Fetcher.MAX_BYTES : Math.min(Fetcher.MAX_BYTES, limit / LANES + 1));
  }

  private List<Track> tracksOf(int lane) {
    return topics
        .tracks()
        .filter(
            track -> {
              TopicPartition partition = track.partition();
              return Math.floorMod(partition.topic().hashCode() + partition.partition(), LANES)
                  == lane;
            })
        .toList();
  }

  private void pace(long bytes) {
    copiedBytes.add(bytes);
    if (limiter != null && bytes > 0) {
      // The limiter lets a caller through on credit, so the second call pays for the first.
      limiter.acquire((int) bytes);
      limiter.acquire();
    }
  }

  private void apply(List<Item> items) {
    // Rules come first, since they may have to keep a new topic from somebody.
    if (settings.access() && items.stream().anyMatch(item -> item.step() != Step.PROMOTED)) {
      access.copy();
    }
    for (Item item : items) {
      Survey.Wanted wanted = item.wanted();
      if (wanted != null) {
        wanted.blueprint().leftOut().forEach(note -> notices.accept("Warning: " + note));
      }
    }
    topics.apply(items);
  }

  private void copyGroups() {
    if (topics.tracks().findAny().isPresent()) {
      List<Catalog.Group> found = source.catalog().groups(settings.groups());
      liveGroups = groups.copy(found, topics.followed());
      try {
        groups.copySettings(source.catalog().groupSettings(settings.groups()));
      } catch (QuorumlogException e) {
        if (e.isRetriable()) {
          throw e;
        }
        notices.accept("Warning: groups' own settings are not copied. " + Problems.describe(e));
      }
    }
  }

  /** Compares the partitions that may have missed a deletion, once they have caught up. */
  private void checkCompacted(Predicate<Track> isReady) {
    for (MirroredTopic topic : topics.followed().values()) {
      for (Track track : topic.tracks()) {
        TopicPartition partition = track.partition();
        if (topic.isFollowed() && topic.isUnchecked(partition.partition()) && isReady.test(track)) {
          try (Sides sides = Sides.of(source, target)) {
            Comparison.Difference found = sides.comparison(partition, true).firstDifference();
            if (found == null) {
              topic.setUnchecked(partition.partition(), false);
            } else {
              topic.settle(partition, found);
            }
          }
        }
      }
    }
  }

  /** Keeps following, through any failure of either side, until it is told to end. */
  void follow(BooleanSupplier toEnd) {
    Duration rest = Duration.ofSeconds(1);
    while (!await(toEnd, Comparators.min(rest, Duration.ofMinutes(1)))) {
      Stopwatch look = Stopwatch.createStarted();
      rest = settings.interval();
      try {
        apply(survey.take());
        copyGroups();
        rest = Comparators.max(rest, look.elapsed().multipliedBy(REST_PER_LOOK));
        checkCompacted(Track::isCaughtUp);
      } catch (QuorumlogException | CommandFailedException e) {
        notices.accept("Warning: " + Problems.describe(e));
      }
    }
  }

  /** Returns once all that the source has now is here, and then the groups' offsets. */
  void catchUp(BooleanSupplier interrupted) {
    while (true) {
      Map<TopicPartition, Bounds> goals =
          target.patiently(() -> source.bounds(topics.tracks().map(Track::partition).toList()));
      Predicate<Track> isThere =
          track -> track.hasReached(Objects.requireNonNull(goals.get(track.partition())));
      long before = topics.tracks().mapToLong(Track::end).sum();
      BooleanSupplier done = () -> interrupted.getAsBoolean() || topics.tracks().allMatch(isThere);
      while (!await(done, session.timeout())) {
        long ends = topics.tracks().mapToLong(Track::end).sum();
        if (ends == before) {
          throw stuck(topics.tracks().filter(isThere.negate()).toList());
        }
        before = ends;
      }
      if (interrupted.getAsBoolean()) {
        throw new CommandFailedException("Interrupted. Run the same command again to go on.");
      }
      // A second mirror may have stored the pieces with gaps, or have stopped a topic.
      Map<String, CopiedTopic> copies = target.patiently(() -> target.copies(List.of()));
      topics.followed().forEach((name, topic) -> topic.learn(copies.get(name)));
      // All have reached their goals. One that is being joined anew must not escape the check.
      checkCompacted(track -> true);
      if (topics.followed().values().stream().noneMatch(MirroredTopic::isDropped)) {
        target.patiently(
            () -> {
              copyGroups();
              return true;
            });
        return;
      }
      apply(survey.take());
    }
  }

  private static CommandFailedException stuck(List<Track> behind) {
    return new CommandFailedException(
        "The copy of %s does not move. %s",
        Words.some(Lists.transform(behind, Track::partition)),
        behind.stream().map(Track::problem).filter(not(String::isEmpty)).findFirst().orElse(""));
  }

  /** Says whether it came true in time. A lane that has met a bug ends the command. */
  private boolean await(BooleanSupplier condition, Duration limit) {
    return Polling.until(
        () -> {
          workers.stream().filter(Future::isDone).forEach(Futures::getUnchecked);
          return condition.getAsBoolean();
        },
        met -> met,
        TICK,
        limit);
  }

  /** A lane ends after the fetch that it has in hand. */
  @Override
  public void close() {
    ended = true;
    MoreExecutors.shutdownAndAwaitTermination(threads, Duration.ofSeconds(8));
  }
}
