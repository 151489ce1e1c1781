package dev.quorumlog.broker.service.consumer;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SubscribeResponse.Missed;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A consumer that the broker runs for a client which has no library: it joins, heartbeats, fetches
 * and commits. Every method must be called on its loop, where its futures complete too.
 */
public final class HostedConsumer {
  /** The most topics that one may subscribe to. */
  public static final int MAX_TOPICS = 1_000;

  /** The most partitions that one may hold, since each has a fetch waiting. */
  public static final int MAX_PARTITIONS = 2_000;

  private static final int MAX_TOPIC_CHARS = 249;

  /** How long a rebalance waits for the client to commit what it was given. */
  private static final int GRACE_MILLIS = 3_000;

  /**
   * How it behaves.
   *
   * @param reset EARLIEST or LATEST, for a partition with no usable offset; null makes it an error
   * @param autoCommit commit what was handed out at the next poll, in a rebalance and at the end
   */
  public record Options(
      String group,
      String clientId,
      @Nullable String instanceId,
      int sessionMillis,
      OffsetQuery.@Nullable Kind reset,
      boolean autoCommit,
      Isolation isolation) {}

  /**
   * Records of one partition, in order.
   *
   * @param missed the offsets before them that were passed over because the first had been deleted
   */
  public record Page(
      TopicPartition partition, List<PlainRecord> records, @Nullable Missed missed) {}

  private final LoopCalls calls;
  private final Options options;
  private final Consumer<List<TopicPartition>> onAssigned;
  private final Reading reading;
  private final CommitQueue commits;
  private final Positions positions;
  private @Nullable HostedMember member;
  private @Nullable Refusal failure;

  /** Lets a rebalance go on; set while it waits for commits. */
  private @Nullable Runnable release;

  private List<TopicPartition> assignment = List.of();
  private int assignments;
  private boolean settled;

  /** Tells {@code onAssigned} of each assignment, before any record of it is handed out. */
  public HostedConsumer(
      LoopCalls calls, Options options, Consumer<List<TopicPartition>> onAssigned) {
    this.options = options;
    this.onAssigned = onAssigned;
    this.calls = calls;
    reading = new Reading(calls, options, () -> positions().commitGaps());
    commits = new CommitQueue(calls);
    positions = new Positions(options, reading, commits, new Membership());
  }

  /** Joins the group, or changes the topics that it asks for. */
  public void subscribe(List<String> topics) {
    List<String> names = topics.stream().distinct().sorted().toList();
    if (names.size() > MAX_TOPICS) {
      throw tooMany(names.size(), "topics", MAX_TOPICS);
    }
    names.forEach(HostedConsumer::checkTopic);
    requireRights(names.stream());
    if (member != null && failure == null) {
      member.subscribe(names);
      return;
    }
    failure = null;
    settled = false;
    member = new HostedMember(calls, options, names, new Membership());
    member.join();
  }

  /** Reads these partitions, outside the group's membership. */
  public void assign(List<TopicPartition> partitions) {
    if (partitions.size() > MAX_PARTITIONS) {
      throw tooMany(partitions.size(), "partitions", MAX_PARTITIONS);
    }
    partitions.forEach(partition -> checkTopic(partition.getTopic()));
    requireRights(partitions.stream().map(TopicPartition::getTopic));
    positions.autoCommit();
    take(partitions.stream().distinct().toList());
  }

  /** Gives up its partitions and leaves the group. It may subscribe or be assigned again. */
  public CompletableFuture<Boolean> stop() {
    positions.autoCommit();
    HostedMember leaving = member;
    member = null;
    failure = null;
    release = null;
    dropPartitions();
    reading.finish();
    CompletableFuture<Boolean> stopped = new CompletableFuture<>();
    if (leaving == null) {
      commits.afterAll(() -> stopped.complete(true));
    } else {
      leaving.halt();
      commits.afterAll(() -> leaving.leave(() -> stopped.complete(true)));
    }
    return stopped;
  }

  /** Where it stands in its partitions: for seeks and commits. */
  public Positions positions() {
    return positions;
  }

  public boolean isSubscribed() {
    return member != null;
  }

  /** Whether it knows its partitions and where it starts in them. */
  public boolean isSettled() {
    return settled;
  }

  public List<String> subscription() {
    return member == null ? List.of() : member.topics();
  }

  public List<TopicPartition> assignment() {
    return assignment;
  }

  /**
   * Gives records as soon as there are some, or none after the wait. A poll that is cancelled moves
   * no position, and one that is still waiting ends empty when the next begins.
   */
  public CompletableFuture<List<Page>> poll(int maxBytes, long waitMillis) {
    if (failure != null) {
      return failedFuture(new RefusedException(failure));
    }
    positions.beforePoll();
    return reading.poll(maxBytes, waitMillis);
  }

  /** Each of its calls is checked too, but a consumer takes a hidden topic for a missing one. */
  private void requireRights(Stream<String> topics) {
    Permit permit = calls.api().permit(calls.caller());
    permit.require(AclRule.Operation.READ, AclRule.Resource.GROUP, options.group());
    topics.forEach(topic -> permit.require(AclRule.Operation.READ, AclRule.Resource.TOPIC, topic));
  }

  private void take(List<TopicPartition> partitions) {
    dropPartitions();
    assignment = partitions;
    int mine = assignments;
    // A commit on its way says where to start.
    commits.afterAll(
        () -> {
          if (mine == assignments) {
            reading.reset(partitions, () -> announce(mine));
          }
        });
  }

  private void announce(int mine) {
    if (mine == assignments) {
      settled = true;
      onAssigned.accept(assignment);
    }
  }

  private void dropPartitions() {
    assignments++;
    settled = false;
    assignment = List.of();
    positions.dropAll();
  }

  private static void checkTopic(String name) {
    if (name.isEmpty() || name.length() > MAX_TOPIC_CHARS) {
      throw new RefusedException(
          ErrorCode.INVALID_TOPIC_EXCEPTION,
          "A topic's name has 1 to %d characters, not %d."
              .formatted(MAX_TOPIC_CHARS, name.length()));
    }
  }

  private static RefusedException tooMany(int count, String what, int limit) {
    return RefusedException.invalid(
        "This consumer would have %d %s; the limit is %d. Use more consumers."
            .formatted(count, what, limit));
  }

  private final class Membership implements HostedMember.Owner, Positions.Owner {
    @Override
    public @Nullable MemberIdentity identity() {
      return member == null ? null : member.identity();
    }

    @Override
    public void sent() {
      if (release != null) {
        positions.autoCommit();
      }
    }

    @Override
    public void committed() {
      if (release != null && positions.uncommitted().findAny().isEmpty()) {
        release.run();
      }
    }

    @Override
    public void assigned(List<TopicPartition> partitions) {
      if (partitions.size() > MAX_PARTITIONS) {
        failed(tooMany(partitions.size(), "partitions", MAX_PARTITIONS).refusal());
      } else {
        take(partitions);
      }
    }

    @Override
    public void revoking(Runnable released) {
      reading.pause();
      settled = false;
      int mine = ++assignments;
      Runnable once =
          () -> {
            if (mine == assignments) {
              release = null;
              dropPartitions();
              commits.afterAll(released);
            }
          };
      release = once;
      calls.after(GRACE_MILLIS, once);
      positions.autoCommit();
      committed();
    }

    @Override
    public void failed(Refusal refusal) {
      failure = refusal;
      release = null;
      dropPartitions();
      if (member != null) {
        member.halt();
        member.leave(() -> {});
      }
      reading.fail(refusal);
    }
  }
}
