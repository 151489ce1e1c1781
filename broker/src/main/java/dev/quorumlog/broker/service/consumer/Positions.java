package dev.quorumlog.broker.service.consumer;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.ItemFilter;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where a hosted consumer's client stands in each partition, and what of that is committed. */
public final class Positions {
  /** The consumer, which knows the group. */
  interface Owner {
    /** Null outside the group's membership. */
    @Nullable MemberIdentity identity();

    void sent();

    void committed();
  }

  private final HostedConsumer.Options options;
  private final Reading reading;
  private final CommitQueue commits;
  private final Owner owner;

  /** The last one, for as long as it can be taken back. */
  private @Nullable Delivery delivery;

  private boolean commitsGaps;

  Positions(HostedConsumer.Options options, Reading reading, CommitQueue commits, Owner owner) {
    this.options = options;
    this.reading = reading;
    this.commits = commits;
    this.owner = owner;
    commitsGaps = options.autoCommit();
  }

  /**
   * Once the client has committed all that it was given, also commits any offsets after that which
   * hold no record. It is for a client that cannot learn its position, and never seeks.
   */
  public void commitGapsToo() {
    commitsGaps = true;
  }

  /** Says that what a poll has just given is being sent by a way that can fail. */
  public Delivery deliver(List<Page> pages) {
    delivery = new Delivery(pages);
    return delivery;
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
  public List<CommittedOffset> current() {
    return reading.cursors().stream()
        .filter(cursor -> cursor.offset != Cursor.UNKNOWN)
        .map(this::positionOfClient)
        .toList();
  }

  private CommittedOffset positionOfClient(Cursor cursor) {
    Long start = delivery == null || delivery.isSent ? null : delivery.starts.get(cursor.partition);
    return start == null
        ? cursor.position()
        : cursor.position().toBuilder().setOffset(start).clearLeaderEpoch().build();
  }

  /** Gives a result for each offset. A member may commit only for the partitions that it holds. */
  public void commit(List<CommittedOffset> offsets, Consumer<List<Refusal>> onResults) {
    if (delivery != null && delivery.isSent) {
      delivery = null;
    }
    var request = CommitOffsetsRequest.newBuilder().setGroup(options.group());
    MemberIdentity member = owner.identity();
    if (member != null) {
      request.setMember(member);
    }
    var held = new ItemFilter<>(offsets, offset -> addIfHeld(request, offset));
    Consumer<List<Refusal>> report =
        sent -> onResults.accept(held.merge(sent, (offset, why) -> why));
    if (request.getOffsetsCount() == 0) {
      commits.afterAll(() -> report.accept(List.of()));
      return;
    }
    commits.add(
        request.build(),
        Reply.of(
            answer -> {
              for (int index = 0; index < request.getOffsetsCount(); index++) {
                noteCommit(request.getOffsets(index), answer.getResults(index));
              }
              report.accept(answer.getResultsList());
              commitGaps();
              owner.committed();
            },
            refusal -> report.accept(Collections.nCopies(request.getOffsetsCount(), refusal))));
  }

  private @Nullable Refusal addIfHeld(
      CommitOffsetsRequest.Builder request, CommittedOffset offset) {
    Cursor cursor = reading.cursor(partitionOf(offset));
    if (cursor == null && request.hasMember()) {
      return notHeld(partitionOf(offset));
    }
    // The epoch lets the coordinator see that an unclean election has discarded this place.
    request.addOffsets(
        cursor != null && cursor.offset == offset.getOffset()
            ? cursor.position().toBuilder().mergeFrom(offset).build()
            : offset);
    return null;
  }

  /** A new poll says that the client has what was sent. What was not is read again. */
  void beforePoll() {
    if (delivery != null && !delivery.isSent) {
      delivery.lost();
    }
    delivery = null;
    autoCommit();
  }

  void dropAll() {
    delivery = null;
    reading.reset(List.of(), () -> {});
  }

  private void noteCommit(CommittedOffset offset, Refusal result) {
    Cursor cursor = reading.cursor(partitionOf(offset));
    if (cursor != null
        && result.getCode() == ErrorCode.NONE
        && offset.getOffset() >= cursor.uncommitted) {
      cursor.uncommitted = Cursor.UNKNOWN;
    }
  }

  void commitGaps() {
    List<Cursor> pastGaps = commitsGaps ? reading.takeGaps() : List.of();
    if (!pastGaps.isEmpty()) {
      commit(pastGaps.stream().map(Cursor::position).toList(), results -> {});
    }
  }

  /** One that fails is made up for by the next, since the cursors stay uncommitted. */
  void autoCommit() {
    if (options.autoCommit()) {
      List<CommittedOffset> moved = uncommitted().map(this::positionOfClient).toList();
      if (!moved.isEmpty()) {
        commit(moved, results -> {});
      }
    }
  }

  Stream<Cursor> uncommitted() {
    return reading.cursors().stream().filter(cursor -> cursor.uncommitted != Cursor.UNKNOWN);
  }

  private Cursor replacement(TopicPartition partition) {
    if (reading.cursor(partition) == null) {
      throw new RefusedException(notHeld(partition));
    }
    if (delivery != null) {
      delivery.starts.remove(partition);
    }
    return new Cursor(partition);
  }

  private static TopicPartition partitionOf(CommittedOffset offset) {
    return Partitions.of(offset.getTopic(), offset.getPartition());
  }

  private static Refusal notHeld(TopicPartition partition) {
    return Refusals.of(
        ErrorCode.ILLEGAL_GENERATION,
        "Partition %d of %s is not assigned to this consumer now."
            .formatted(partition.getPartition(), quote(partition.getTopic())));
  }

  /** A poll's records on their way to the client. Until they are sent, they are not committed. */
  public final class Delivery {
    /** Where the client stood before them. */
    private final Map<TopicPartition, Long> starts = new HashMap<>();

    private boolean isSent;

    private Delivery(List<Page> pages) {
      pages.forEach(page -> starts.put(page.partition(), page.records().get(0).getOffset()));
    }

    /** They have left whole. */
    public void sent() {
      isSent = true;
      owner.sent();
    }

    /**
     * They did not arrive, so they are read again, unless the client has polled or committed since.
     */
    public void lost() {
      if (equals(delivery)) {
        delivery = null;
        seek(starts);
      }
    }
  }
}
