package dev.quorumlog.broker.service.consumer;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SubscribeResponse.Missed;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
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
      boolean autoCommit) {}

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
  private @Nullable HostedMember member;
  private @Nullable Refusal failure;

  /** The last one, for as long as it can be taken back. */
  private @Nullable Delivery delivery;

  /** Lets a rebalance go on; set while it waits for commits. */
  private @Nullable Runnable release;

  private List<TopicPartition> assignment = List.of();
  private int assignments;
  private boolean settled;
  private boolean commitsGaps;

  /** Tells {@code onAssigned} of each assignment, before any record of it is handed out. */
  public HostedConsumer(
      Api api,
      Caller caller,
      ScheduledExecutorService loop,
      Options options,
      Consumer<List<TopicPartition>> onAssigned) {
    this.options = options;
    this.onAssigned = onAssigned;
    calls = new LoopCalls(api, caller, loop);
    reading = new Reading(calls, options, this::commitGaps);
    commitsGaps = options.autoCommit();
    commits = new CommitQueue(calls);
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
    autoCommit();
    take(partitions.stream().distinct().toList());
  }

  /** Gives up its partitions and leaves the group. It may subscribe or be assigned again. */
  public CompletableFuture<Boolean> stop() {
    autoCommit();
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

  /**
   * Once the client has committed all that it was given, also commits any offsets after that which
   * hold no record. It is for a client that cannot learn its position, and never seeks.
   */
  public void commitGapsToo() {
    commitsGaps = true;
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
    if (delivery != null && !delivery.isSent()) {
      takeBack(delivery);
    }
    delivery = null;
    autoCommit();
    return reading.poll(maxBytes, waitMillis);
  }

  /** Says that what a poll has just given is being sent by a way that can fail. */
  public Delivery deliver(List<Page> pages) {
    delivery = new Delivery(this, pages);
    return delivery;
  }

  void onSent() {
    if (release != null) {
      autoCommit();
    }
  }

  void takeBack(Delivery lost) {
    if (lost.equals(delivery)) {
      delivery = null;
      seek(lost.starts());
    }
  }

  /** Sets the next offsets to read, of partitions that it holds. */
  public void seek(Map<TopicPartition, Long> offsets) {
    List<Cursor> cursors = new ArrayList<>();
    offsets.forEach(
        (partition, offset) -> {
          Cursor cursor = replacement(partition);
          cursor.offset = offset;
          cursor.uncommitted = options.autoCommit() ? offset : Cursor.UNKNOWN;
          // Not looked up, since the offset is known; but not the committed one either.
          cursor.lookup = OffsetQuery.Kind.EARLIEST;
          cursors.add(cursor);
        });
    reading.replace(cursors, () -> {});
  }

  /** Moves to the EARLIEST or LATEST offset of partitions that it holds. */
  public CompletableFuture<Boolean> seekTo(OffsetQuery.Kind end, List<TopicPartition> partitions) {
    List<Cursor> cursors = partitions.stream().map(this::replacement).toList();
    cursors.forEach(cursor -> cursor.lookUp(end));
    CompletableFuture<Boolean> placed = new CompletableFuture<>();
    reading.replace(cursors, () -> placed.complete(true));
    return placed;
  }

  /** Where it stands in each partition whose place is known. */
  public List<CommittedOffset> positions() {
    return reading.cursors().stream()
        .filter(cursor -> cursor.offset != Cursor.UNKNOWN)
        .map(this::positionOfClient)
        .toList();
  }

  private CommittedOffset positionOfClient(Cursor cursor) {
    Long start =
        delivery == null || delivery.isSent() ? null : delivery.starts().get(cursor.partition);
    return start == null
        ? cursor.position()
        : cursor.position().toBuilder().setOffset(start).clearLeaderEpoch().build();
  }

  /** Gives a result for each offset. A member may commit only for the partitions that it holds. */
  public void commit(List<CommittedOffset> offsets, Consumer<List<Refusal>> onResults) {
    if (delivery != null && delivery.isSent()) {
      delivery = null;
    }
    var request = CommitOffsetsRequest.newBuilder().setGroup(options.group());
    if (member != null) {
      request.setMember(member.identity());
    }
    List<Refusal> results = new ArrayList<>();
    List<Integer> sent = new ArrayList<>();
    for (CommittedOffset offset : offsets) {
      Cursor cursor = reading.cursor(partitionOf(offset));
      if (cursor == null && member != null) {
        results.add(notHeld(partitionOf(offset)));
        continue;
      }
      sent.add(results.size());
      results.add(Refusal.getDefaultInstance());
      // The epoch lets the coordinator see that an unclean election has discarded this place.
      request.addOffsets(
          cursor != null && cursor.offset == offset.getOffset()
              ? cursor.position().toBuilder().mergeFrom(offset).build()
              : offset);
    }
    if (sent.isEmpty()) {
      commits.afterAll(() -> onResults.accept(results));
      return;
    }
    commits.add(
        request.build(),
        Reply.of(
            answer -> {
              for (int index = 0; index < sent.size(); index++) {
                results.set(sent.get(index), answer.getResults(index));
                noteCommit(request.getOffsets(index), answer.getResults(index));
              }
              onResults.accept(results);
              commitGaps();
              releaseIfCommitted();
            },
            refusal -> {
              sent.forEach(index -> results.set(index, refusal));
              onResults.accept(results);
            }));
  }

  /** Each of its calls is checked too, but a consumer takes a hidden topic for a missing one. */
  private void requireRights(Stream<String> topics) {
    Permit permit = calls.api().permit(calls.caller());
    permit.require(Grant.Right.READ, Grant.Resource.GROUP, options.group());
    topics.forEach(topic -> permit.require(Grant.Right.READ, Grant.Resource.TOPIC, topic));
  }

  private void noteCommit(CommittedOffset offset, Refusal result) {
    Cursor cursor = reading.cursor(partitionOf(offset));
    if (cursor != null
        && result.getCode() == ErrorCode.NONE
        && offset.getOffset() >= cursor.uncommitted) {
      cursor.uncommitted = Cursor.UNKNOWN;
    }
  }

  private void commitGaps() {
    List<Cursor> pastGaps = commitsGaps ? reading.takeGaps() : List.of();
    if (!pastGaps.isEmpty()) {
      commit(pastGaps.stream().map(Cursor::position).toList(), results -> {});
    }
  }

  /** One that fails is made up for by the next, since the cursors stay uncommitted. */
  private void autoCommit() {
    if (options.autoCommit()) {
      List<CommittedOffset> moved = uncommitted().map(this::positionOfClient).toList();
      if (!moved.isEmpty()) {
        commit(moved, results -> {});
      }
    }
  }

  private Stream<Cursor> uncommitted() {
    return reading.cursors().stream().filter(cursor -> cursor.uncommitted != Cursor.UNKNOWN);
  }

  private void releaseIfCommitted() {
    if (release != null && uncommitted().findAny().isEmpty()) {
      release.run();
    }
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
    delivery = null;
    assignments++;
    settled = false;
    assignment = List.of();
    reading.reset(List.of(), () -> {});
  }

  private Cursor replacement(TopicPartition partition) {
    if (reading.cursor(partition) == null) {
      throw new RefusedException(notHeld(partition));
    }
    if (delivery != null) {
      delivery.starts().remove(partition);
    }
    return new Cursor(partition);
  }

  private static TopicPartition partitionOf(CommittedOffset offset) {
    return TopicPartition.newBuilder()
        .setTopic(offset.getTopic())
        .setPartition(offset.getPartition())
        .build();
  }

  private static Refusal notHeld(TopicPartition partition) {
    return Refusals.of(
        ErrorCode.ILLEGAL_GENERATION,
        "Partition %d of %s is not assigned to this consumer now."
            .formatted(partition.getPartition(), quote(partition.getTopic())));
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
    return new RefusedException(
        ErrorCode.INVALID_REQUEST,
        "This consumer would have %d %s; the limit is %d. Use more consumers."
            .formatted(count, what, limit));
  }

  private final class Membership implements HostedMember.Owner {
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
      autoCommit();
      releaseIfCommitted();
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
