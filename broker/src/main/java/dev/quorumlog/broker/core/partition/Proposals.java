package dev.quorumlog.broker.core.partition;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.Preface;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.CheckedBatch;
import org.jspecify.annotations.Nullable;

/** Puts a leader's batches and commands into its partition's log. */
public final class Proposals {
  private static final int TIMEOUT_MILLIS = 30_000;
  private static final int RETRY_MILLIS = 1000;

  private final Partition partition;
  private final Replica replica;
  private final Coordinators coordinators;

  /** Each term states it anew, so that no batch depends on an entry that an override discards. */
  private long expiryTerm;

  private long expiryMillis;

  private @Nullable TransactionLeader transactions;

  Proposals(Partition partition, Coordinators coordinators) {
    this.coordinators = coordinators;
    this.partition = partition;
    replica = partition.replica();
  }

  /** Only a task that {@link Replica#whenWritable} runs may call it. */
  public TransactionLeader transactions(Leadership leadership) {
    TransactionLeader leader = transactions;
    if (leader == null) {
      leader = new TransactionLeader(partition, leadership, coordinators);
      transactions = leader;
      leader.start();
    }
    return leader;
  }

  /** Whether the log, committed or not, may hold a transaction. */
  public boolean hasTransactions() {
    return transactions != null || partition.transactions().isUsed();
  }

  /** Takes up the open transactions, whether or not anything is written to the partition. */
  void lead(Leadership leadership) {
    if (partition.transactions().isUsed() && leadership.isCurrent()) {
      replica.whenWritable(
          deadline(),
          Reply.of(
              this::transactions,
              refusal -> replica.services().timers().after(RETRY_MILLIS, () -> lead(leadership))));
    }
  }

  void resign() {
    transactions = null;
  }

  /** Appends a batch at an offset that is not below the log's end. */
  public Entry append(
      Leadership leadership, CheckedBatch batch, long baseOffset, long stampMillis) {
    return append(leadership, Preface.getDefaultInstance(), batch, baseOffset, stampMillis);
  }

  Entry append(
      Leadership leadership,
      Preface preface,
      CheckedBatch batch,
      long baseOffset,
      long stampMillis) {
    stateProducerExpiry(leadership);
    appendParts(leadership, preface);
    BatchHeader header = batch.header();
    Position next =
        endingAt(baseOffset)
            .plus(
                header.lastOffsetDelta() + 1,
                batch.sizeBytes(),
                // No search by time ends at a marker.
                header.isMarker() ? CheckedBatch.NO_TIMESTAMP : header.maxTimestamp(),
                stampMillis);
    Entry entry =
        leadership.append(
            Entry.Kind.RECORDS, next, batch.stamp(baseOffset, (int) leadership.term()));
    partition.producers().append(entry, BatchHeader.of(entry.payload()));
    replica
        .services()
        .counters()
        .appended(header.isMarker() ? 0 : header.recordCount(), batch.sizeBytes());
    return entry;
  }

  /** Appends a command. One that hides records beyond the log's end moves the end there. */
  public Entry append(Leadership leadership, Command command) {
    checkState(isAgreed(command), "%s needs a newer replicated format", command);
    long startOffset = command instanceof Command.Delete delete ? delete.startOffset() : 0;
    return leadership.append(
        Entry.Kind.COMMAND,
        endingAt(Math.max(startOffset, endOffset())),
        command.encode().build().toByteString());
  }

  void restate(Leadership leadership, Preface open) {
    appendParts(leadership, open);
    append(leadership, new Command.Restate());
  }

  /** The offset after the last record appended, committed or not. */
  public long endOffset() {
    return replica.raft().log().lastPosition().endOffset();
  }

  /** Replies once a command is applied. */
  void submit(Leadership decidedBy, Command command, Reply<Long> reply) {
    decidedBy.submit(deadline(), () -> null, () -> append(decidedBy, command), reply);
  }

  /** The same, for a caller that will decide again whatever becomes of it. */
  void submit(Leadership decidedBy, Command command, Runnable then) {
    submit(decidedBy, command, Reply.of(index -> then.run(), refusal -> then.run()));
  }

  long deadline() {
    return replica.nowMillis() + TIMEOUT_MILLIS;
  }

  private void appendParts(Leadership leadership, Preface preface) {
    int size = preface.getSerializedSize();
    ByteString bytes = size == 0 ? ByteString.EMPTY : preface.toByteString();
    for (int from = 0; from < size; from += Command.PrefacePart.MAX_BYTES) {
      int to = Math.min(size, from + Command.PrefacePart.MAX_BYTES);
      append(leadership, new Command.PrefacePart(bytes.substring(from, to)));
    }
  }

  private void stateProducerExpiry(Leadership leadership) {
    var expiry =
        new Command.ProducerExpiry(replica.services().metadata().settings().producerExpiryMillis());
    if ((expiryTerm != leadership.term() || expiryMillis != expiry.millis()) && isAgreed(expiry)) {
      expiryTerm = leadership.term();
      expiryMillis = expiry.millis();
      append(leadership, expiry);
    }
  }

  private boolean isAgreed(Command command) {
    // A log with a transaction shows the agreement, even to a node whose metadata is behind.
    return command.format() == 1
        || (command.format() == 2 && partition.transactions().isUsed())
        || replica.services().metadata().hasFormat(command.format());
  }

  private Position endingAt(long endOffset) {
    Position last = replica.raft().log().lastPosition();
    return new Position(endOffset, last.totalBytes(), last.maxTimestamp(), last.appendedAtMillis());
  }
}
