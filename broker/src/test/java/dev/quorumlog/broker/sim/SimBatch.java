package dev.quorumlog.broker.sim;

import static java.util.Comparator.comparing;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;

/** A batch that a client made, and all that became of it. */
final class SimBatch {
  final SimTopic topic;
  final int partition;
  final long number;
  final BatchHeader header;

  /** Every entry, of any term, that has carried it. */
  final List<Written> entries = new ArrayList<>(1);

  /** Null outside a transaction. */
  SimTransaction transaction;

  private final byte[] bytes;
  private int possibleWrites;
  private int possibleAppends;

  SimBatch(SimTopic topic, int partition, long number, byte[] bytes) {
    this.topic = topic;
    this.partition = partition;
    this.number = number;
    this.bytes = bytes;
    header = BatchHeader.of(ByteString.copyFrom(bytes));
  }

  /** A value that names its batch, since compaction and the leader may change the rest. */
  static ByteString value(long number, int record, int paddingBytes) {
    return ByteString.copyFromUtf8(number + "." + record + " ".repeat(paddingBytes));
  }

  ByteString bytes() {
    return ByteString.copyFrom(bytes);
  }

  /** The number of the batch that these bytes were made from. */
  static long numberOf(ByteString batch) {
    return numberIn(Batches.records(batch).get(0).value());
  }

  static long numberIn(ByteString recordValue) {
    String value = recordValue.toStringUtf8();
    return Long.parseLong(value.substring(0, value.indexOf('.')));
  }

  BatchWrite toWrite() {
    try {
      return new BatchWrite(topic.name, topic.id, partition, CheckedBatch.check(bytes.clone()))
          .in(
              transaction == null
                  ? null
                  : new BatchWrite.Transaction(transaction.transactionalId, !transaction.version1));
    } catch (InvalidBatchException e) {
      throw new IllegalStateException(e);
    }
  }

  void attempted() {
    possibleWrites++;
    possibleAppends++;
  }

  /** Checks a node's answer to one attempt, at the moment when it is given. */
  void answered(SimDisk disk, Acks acks, WriteResult result) {
    if (result.hasRefusal()) {
      refused(result.getRefusal());
      return;
    }
    // After an override, two histories may hold it at one offset. The node means its own.
    for (Written entry : entries.stream().sorted(comparing(one -> !one.isOn(disk))).toList()) {
      boolean fits = acks == Acks.ACKS_ALL ? entry.committed : entry.isOn(disk);
      if (fits && entry.firstOffset() == result.getBaseOffset()) {
        if (acks == Acks.ACKS_ALL) {
          acknowledged(entry);
        }
        return;
      }
    }
    throw new Violation(
        acks == Acks.ACKS_ALL
            ? "an acknowledged record is committed at its offset"
            : "acks=1 is answered from the leader's disk",
        this + " got offset " + result.getBaseOffset() + " and is in " + entries);
  }

  /** Checks that the batch may be in the log. */
  void checkRefusals() {
    for (Written entry : entries) {
      if (possibleAppends == 0 || (possibleWrites == 0 && entry.committed)) {
        throw new Violation("a refused write wrote nothing", this + " is in " + entry);
      }
    }
  }

  private void acknowledged(Written entry) {
    entry.acknowledged = true;
    if (entry.copies() < topic.lowestMinimum) {
      throw new Violation(
          "an acknowledged record is on min.insync.replicas disks",
          this + " in " + entry + " is on " + entry.copies() + " of " + topic.lowestMinimum);
    }
  }

  private void refused(Refusal refusal) {
    if (!refusal.getMayHaveBeenWritten()) {
      possibleWrites--;
    }
    if (refusal.getCode() == ErrorCode.NOT_ENOUGH_REPLICAS) {
      possibleAppends--;
    }
    checkRefusals();
  }

  @Override
  public String toString() {
    return "batch %d of %s/%d%s"
        .formatted(
            number,
            topic,
            partition,
            header.hasProducerId() ? " at sequence " + header.baseSequence() : "");
  }
}
