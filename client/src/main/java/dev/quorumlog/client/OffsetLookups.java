package dev.quorumlog.client;

import com.google.common.collect.Maps;
import dev.quorumlog.client.Cursor.Start;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Asks the cluster for offsets, for the application or to start cursors, on the polling thread. */
final class OffsetLookups {
  private record Commits(Map<TopicPartition, Position> positions, Set<TopicPartition> unstable) {}

  private final Brokers brokers;
  private final Mailbox mailbox;
  private final @Nullable String group;
  private final OffsetReset policy;
  private final Isolation isolation;
  private boolean starting;

  OffsetLookups(
      Brokers brokers,
      Mailbox mailbox,
      @Nullable String group,
      OffsetReset policy,
      Isolation isolation) {
    this.brokers = brokers;
    this.mailbox = mailbox;
    this.group = group;
    this.policy = policy;
    this.isolation = isolation;
  }

  Map<TopicPartition, Long> beginnings(Collection<TopicPartition> partitions) {
    var answers = list(partitions, each -> query(each, OffsetQuery.Kind.EARLIEST), false);
    return new TreeMap<>(Maps.transformValues(answers, OffsetAnswer::getOffset));
  }

  Map<TopicPartition, EndOffset> ends(Collection<TopicPartition> partitions) {
    var answers = list(partitions, each -> query(each, OffsetQuery.Kind.LATEST), true);
    return new TreeMap<>(
        Maps.transformValues(
            answers, end -> new EndOffset(end.getOffset(), end.getIsLowerBound())));
  }

  /** A partition with no record at or after its time is left out. */
  Map<TopicPartition, Long> atTimes(Map<TopicPartition, Long> timestamps) {
    Function<TopicPartition, OffsetQuery.Builder> byTime =
        each ->
            query(each, OffsetQuery.Kind.TIMESTAMP).setTimestamp(timestamps.getOrDefault(each, 0L));
    var answers = list(timestamps.keySet(), byTime, false);
    answers.values().removeIf(answer -> answer.getOffset() < 0);
    return new TreeMap<>(Maps.transformValues(answers, OffsetAnswer::getOffset));
  }

  private static OffsetQuery.Builder query(TopicPartition partition, OffsetQuery.Kind kind) {
    return OffsetQuery.newBuilder()
        .setTopic(partition.topic())
        .setPartition(partition.partition())
        .setKind(kind);
  }

  /** A survivor's end is no place to start, and a time that it lacks may be in a later record. */
  private static OffsetAnswer refuseIfUnsure(OffsetQuery.Kind asked, OffsetAnswer answer) {
    if (!answer.getIsLowerBound()
        || (asked != OffsetQuery.Kind.LATEST && answer.getOffset() >= 0)) {
      return answer;
    }
    OffsetAnswer.Builder refused = answer.toBuilder();
    refused
        .getRefusalBuilder()
        .setCode(ErrorCode.OFFSET_NOT_AVAILABLE)
        .setMessage("The partition has no leader, so its end is not known.");
    return refused.build();
  }

  /** Waits for an answer about every partition, through elections. */
  private Map<TopicPartition, OffsetAnswer> list(
      Collection<TopicPartition> partitions,
      Function<TopicPartition, OffsetQuery.Builder> query,
      boolean takesLowerBound) {
    Map<TopicPartition, OffsetAnswer> answers = new TreeMap<>();
    List<TopicPartition> left = new ArrayList<>(partitions);
    long began = Time.now();
    long deadline = began + brokers.timeout();
    for (int round = 1; !left.isEmpty(); round++) {
      ListOffsetsResponse response = Futures.await(ask(left, query, deadline - Time.now()));
      long pause = Time.backoff(round);
      for (int index = 0; index < left.size(); index++) {
        OffsetAnswer answer = response.getAnswers(index);
        if (!takesLowerBound) {
          answer = refuseIfUnsure(query.apply(left.get(index)).getKind(), answer);
        }
        if (answer.getRefusal().getCode() == ErrorCode.NONE) {
          answers.put(left.get(index), answer);
          continue;
        }
        QuorumlogException refusal = QuorumlogException.of(answer.getRefusal());
        boolean again =
            refusal.isRetriable() || (refusal.isUnknownTopic() && Time.now() - began < Time.SECOND);
        if (!again || Time.now() + 2 * pause >= deadline) {
          throw refusal.withOutcome(false);
        }
      }
      left.removeIf(answers::containsKey);
      if (!left.isEmpty()) {
        tryAnotherBroker();
        Futures.pause(pause);
      }
    }
    return answers;
  }

  /**
   * The group's committed positions, once no transaction may yet replace one. A partition that has
   * none is left out.
   */
  Map<TopicPartition, Position> committed(Collection<TopicPartition> partitions) {
    long deadline = Time.now() + brokers.timeout();
    for (int round = 1; ; round++) {
      Commits commits = Futures.await(fetchCommits(partitions));
      if (commits.unstable.isEmpty()) {
        return commits.positions;
      }
      if (Time.now() >= deadline) {
        throw new QuorumlogException(
            ErrorCode.UNSTABLE_OFFSET_COMMIT,
            "an open transaction holds the group's offsets of " + commits.unstable,
            false);
      }
      Futures.pause(Time.backoff(round));
    }
  }

  private CompletableFuture<Commits> fetchCommits(Collection<TopicPartition> partitions) {
    if (group == null || partitions.isEmpty()) {
      return CompletableFuture.completedFuture(new Commits(Map.of(), Set.of()));
    }
    FetchOffsetsRequest.Builder request =
        FetchOffsetsRequest.newBuilder().setGroup(group).setRequireStable(true);
    partitions.forEach(
        each ->
            request.addPartitionsBuilder().setTopic(each.topic()).setPartition(each.partition()));
    return brokers
        .call(GroupsGrpc.getFetchOffsetsMethod(), request.build(), Retry.READ)
        .thenApply(OffsetLookups::commits);
  }

  private static Commits commits(FetchOffsetsResponse response) {
    Map<TopicPartition, Position> positions = new TreeMap<>();
    for (CommittedOffset stored : response.getOffsetsList()) {
      if (stored.getOffset() >= 0) {
        int epoch = stored.hasLeaderEpoch() ? stored.getLeaderEpoch() : Position.NO_EPOCH;
        positions.put(
            new TopicPartition(stored.getTopic(), stored.getPartition()),
            new Position(
                stored.getOffset(), Math.max(Position.NO_EPOCH, epoch), stored.getMetadata()));
      }
    }
    Set<TopicPartition> unstable = new TreeSet<>();
    response
        .getUnstableList()
        .forEach(each -> unstable.add(new TopicPartition(each.getTopic(), each.getPartition())));
    return new Commits(positions, unstable);
  }

  /** Takes one step towards the cursor's start, and waits for it. */
  void start(Cursor cursor) {
    cursor.throwIfFailed();
    List<TopicPartition> one = List.of(cursor.partition());
    if (cursor.start() == Start.COMMITTED) {
      startAtCommit(cursor, new Commits(committed(one), Set.of()));
    } else {
      list(one, partition -> query(partition, edge(cursor)), false)
          .forEach((partition, answer) -> cursor.seek(Position.at(answer.getOffset())));
    }
  }

  /** Looks up, without waiting, where cursors start. Returns when to be called again. */
  long advance(Collection<Cursor> cursors, long now) {
    if (starting) {
      return Time.NEVER;
    }
    long wakeAt = Time.NEVER;
    Map<TopicPartition, Cursor> fromCommit = new TreeMap<>();
    Map<TopicPartition, Cursor> fromEdge = new TreeMap<>();
    for (Cursor cursor : cursors) {
      if (cursor.start() == Start.KNOWN || cursor.start() == Start.STUCK) {
        continue;
      }
      if (cursor.retryAt() > now) {
        wakeAt = Math.min(wakeAt, cursor.retryAt());
      } else {
        (cursor.start() == Start.COMMITTED ? fromCommit : fromEdge).put(cursor.partition(), cursor);
      }
    }
    if (!fromCommit.isEmpty()) {
      apply(fromCommit.values(), fetchCommits(fromCommit.keySet()), this::startAtCommit);
    } else if (!fromEdge.isEmpty()) {
      startFromEdges(fromEdge);
    }
    return wakeAt;
  }

  private void startAtCommit(Cursor cursor, Commits commits) {
    Position position = commits.positions.get(cursor.partition());
    if (commits.unstable.contains(cursor.partition())) {
      cursor.backOff();
    } else if (position == null) {
      cursor.reset(policy, noPosition(cursor.partition()));
    } else {
      cursor.seek(position);
    }
  }

  private void startFromEdges(Map<TopicPartition, Cursor> cursors) {
    List<TopicPartition> order = List.copyOf(cursors.keySet());
    CompletableFuture<Map<TopicPartition, OffsetAnswer>> lookup =
        ask(order, partition -> query(partition, edge(cursors.get(partition))), brokers.timeout())
            .thenApply(
                response -> {
                  Map<TopicPartition, OffsetAnswer> answers = new TreeMap<>();
                  for (int index = 0; index < order.size(); index++) {
                    answers.put(order.get(index), response.getAnswers(index));
                  }
                  return answers;
                });
    apply(cursors.values(), lookup, this::startAtEdge);
  }

  private void startAtEdge(Cursor cursor, Map<TopicPartition, OffsetAnswer> answers) {
    OffsetAnswer given =
        answers.getOrDefault(cursor.partition(), OffsetAnswer.getDefaultInstance());
    OffsetAnswer answer = refuseIfUnsure(edge(cursor), given);
    if (answer.getRefusal().getCode() == ErrorCode.NONE) {
      cursor.seek(Position.at(answer.getOffset()));
      return;
    }
    QuorumlogException refusal = QuorumlogException.of(answer.getRefusal());
    if (refusal.isRetriable() || refusal.isUnknownTopic()) {
      cursor.backOff();
      tryAnotherBroker();
    } else {
      cursor.fail(refusal);
    }
  }

  /** Gives a lookup's result to each cursor that has not been moved in the meantime. */
  private <T> void apply(
      Collection<Cursor> cursors, CompletableFuture<T> lookup, BiConsumer<Cursor, T> action) {
    starting = true;
    List<Cursor> asked = List.copyOf(cursors);
    int[] versions = asked.stream().mapToInt(Cursor::version).toArray();
    Futures.whenDone(
        lookup,
        () ->
            mailbox.post(
                () -> {
                  starting = false;
                  for (int index = 0; index < versions.length; index++) {
                    Cursor cursor = asked.get(index);
                    if (cursor.version() == versions[index]) {
                      Futures.when(lookup, result -> action.accept(cursor, result), cursor::fail);
                    }
                  }
                }));
  }

  private CompletableFuture<ListOffsetsResponse> ask(
      List<TopicPartition> partitions,
      Function<TopicPartition, OffsetQuery.Builder> query,
      long timeout) {
    ListOffsetsRequest.Builder request = ListOffsetsRequest.newBuilder();
    partitions.forEach(
        partition -> request.addQueries(query.apply(partition).setIsolation(isolation)));
    return brokers.call(LogGrpc.getListOffsetsMethod(), request.build(), Retry.READ, timeout);
  }

  /** The one that refused may be cut off from the rest. */
  private void tryAnotherBroker() {
    String favourite = brokers.favourite();
    if (favourite != null) {
      brokers.shun(favourite);
    }
  }

  private static OffsetQuery.Kind edge(@Nullable Cursor cursor) {
    return cursor != null && cursor.start() == Start.EARLIEST
        ? OffsetQuery.Kind.EARLIEST
        : OffsetQuery.Kind.LATEST;
  }

  private static QuorumlogException noPosition(TopicPartition partition) {
    return new QuorumlogException(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        partition + " has no committed offset and auto.offset.reset is none: seek to start",
        false);
  }
}
