package dev.quorumlog.broker.service.consumer;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Finds where cursors start: at the committed offset, at an end, or where a log was cut. */
record Locator(LoopCalls calls, HostedConsumer.Options options) {

  /** Tries once for each cursor, then reports the first refusal, or one whose code is NONE. */
  void locate(List<Cursor> cursors, Consumer<Refusal> done) {
    List<Cursor> fresh = cursors.stream().filter(cursor -> cursor.lookup == null).toList();
    if (fresh.isEmpty()) {
      lookUp(cursors, done);
      return;
    }
    var fetch = FetchOffsetsRequest.newBuilder().setGroup(options.group()).setRequireStable(true);
    fresh.forEach(cursor -> fetch.addPartitions(cursor.partition));
    calls.call(
        GroupOperations.FETCH_OFFSETS,
        fetch.build(),
        fetched -> {
          List<Cursor> settled = new ArrayList<>(cursors);
          for (int index = 0; index < fresh.size(); index++) {
            Cursor cursor = fresh.get(index);
            // A transaction may yet replace its offset, so it stays unplaced and is tried again.
            if (fetched.getUnstableList().contains(cursor.partition)) {
              settled.remove(cursor);
            } else {
              startAt(cursor, fetched.getOffsets(index));
            }
          }
          lookUp(settled, done);
        },
        done);
  }

  private void startAt(Cursor cursor, CommittedOffset committed) {
    if (committed.getOffset() < 0) {
      cursor.lookUp(options.reset());
    } else {
      cursor.offset = committed.getOffset();
      cursor.epoch = committed.hasLeaderEpoch() ? committed.getLeaderEpoch() : Cursor.NO_EPOCH;
    }
  }

  private void lookUp(List<Cursor> cursors, Consumer<Refusal> done) {
    List<Cursor> asked = new ArrayList<>();
    var list = ListOffsetsRequest.newBuilder();
    for (Cursor cursor : cursors) {
      if (cursor.offset == Cursor.UNKNOWN && cursor.lookup != null) {
        asked.add(cursor);
        list.addQueries(
            Partitions.query(cursor.partition, cursor.lookup)
                .setIsolation(options.isolation())
                .setLeaderEpoch(cursor.epoch));
      }
    }
    Refusal unplaced =
        cursors.stream()
            .filter(cursor -> cursor.offset == Cursor.UNKNOWN && cursor.lookup == null)
            .findFirst()
            .map(Locator::noOffset)
            .orElse(Refusal.getDefaultInstance());
    if (asked.isEmpty()) {
      done.accept(unplaced);
      return;
    }
    calls.when(
        calls.api().listOffsets(calls.caller(), list.build()),
        listed -> {
          Refusal first = unplaced;
          for (int index = 0; index < asked.size(); index++) {
            OffsetAnswer answer =
                LowerBounds.refuseIfUnsure(
                    list.getQueries(index).getKind(), listed.getAnswers(index));
            if (!answer.hasRefusal()) {
              place(asked.get(index), answer);
            } else if (first.getCode() == ErrorCode.NONE) {
              first = answer.getRefusal();
            }
          }
          done.accept(first);
        },
        done);
  }

  private static void place(Cursor cursor, OffsetAnswer answer) {
    if (answer.getIsLowerBound() && answer.getOffset() == Long.MAX_VALUE) {
      return; // A survivor that has not seen the epoch end. A leader will say where it did.
    }
    boolean truncated = cursor.lookup == OffsetQuery.Kind.END_OF_EPOCH && answer.getOffset() >= 0;
    // A survivor may still start below what the cursor has read, and then has the rest too.
    long lowest = answer.getIsLowerBound() ? cursor.overtaken : Cursor.UNKNOWN;
    // With no record of that epoch or an earlier one left, all that the log holds is unread.
    cursor.lookUp(answer.getOffset() < 0 ? OffsetQuery.Kind.EARLIEST : null);
    cursor.offset = Math.max(answer.getOffset(), lowest);
    // Without one, it would not hear of an election that comes before its next record.
    cursor.epoch = truncated ? answer.getLeaderEpoch() : Cursor.NO_EPOCH;
  }

  private static Refusal noOffset(Cursor cursor) {
    return Refusals.of(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        "The group has no offset for partition %d of %s, and auto.offset.reset is none."
            .formatted(cursor.partition.getPartition(), quote(cursor.partition.getTopic())));
  }
}
