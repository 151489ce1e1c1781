package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.internal.SkippedEntry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.StoreReader;
import java.util.Optional;

/**
 * What a partition's COMMAND entry orders. Each kind says how it is stored, from which replicated
 * format it may be written, and what applying it does. That must follow from the log alone.
 */
public sealed interface Command {
  PartitionCommand.Builder encode();

  /** The replicated format that the cluster must have agreed on before a leader writes it. */
  int format();

  void applyTo(Partition partition);

  /** Empty for a kind that this release does not know, which must never be taken for another. */
  static Optional<Command> decode(ByteString payload) {
    PartitionCommand stored = Stored.parse(PartitionCommand.parser(), payload);
    long through = stored.getThroughIndex();
    Position position =
        new Position(
            stored.getEndOffset(),
            stored.getTotalBytes(),
            stored.getMaxTimestamp(),
            stored.getAppendedAtMs());
    return switch (stored.getKindCase()) {
      case START_OFFSET -> Optional.of(new Delete(through, position, stored.getStartOffset()));
      case TOMBSTONE_HORIZON_MS ->
          Optional.of(new Compact(through, position, stored.getTombstoneHorizonMs()));
      case SKIP -> Optional.of(new Skip(stored.getSkip()));
      case PRODUCER_EXPIRY_MS -> Optional.of(new ProducerExpiry(stored.getProducerExpiryMs()));
      case PREFACE -> Optional.of(new PrefacePart(stored.getPreface()));
      case RESTATE -> Optional.of(new Restate());
      case KIND_NOT_SET -> Optional.empty();
    };
  }

  private static PartitionCommand.Builder through(long index, Position position) {
    return PartitionCommand.newBuilder()
        .setThroughIndex(index)
        .setEndOffset(position.endOffset())
        .setTotalBytes(position.totalBytes())
        .setMaxTimestamp(position.maxTimestamp())
        .setAppendedAtMs(position.appendedAtMillis());
  }

  /** Deletes the entries through an index, and hides the records below an offset. */
  record Delete(long throughIndex, Position position, long startOffset) implements Command {
    @Override
    public PartitionCommand.Builder encode() {
      return through(throughIndex, position).setStartOffset(startOffset);
    }

    @Override
    public int format() {
      return 1;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.delete(this);
    }
  }

  /** Compacts the entries through an index. Only a node of format 1 goes by the horizon. */
  record Compact(long throughIndex, Position position, long horizonMillis) implements Command {
    @Override
    public PartitionCommand.Builder encode() {
      return through(throughIndex, position).setTombstoneHorizonMs(horizonMillis);
    }

    @Override
    public int format() {
      return 1;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.compact(this);
    }
  }

  /** Lets consumers pass an entry of which no good copy is left. */
  record Skip(SkippedEntry entry) implements Command {
    @Override
    public PartitionCommand.Builder encode() {
      return PartitionCommand.newBuilder().setSkip(entry);
    }

    @Override
    public int format() {
      return 2;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.repairRules().skip(entry);
    }
  }

  /** The leader's {@code producer.id.expiration.ms}, for the batches that follow. */
  record ProducerExpiry(long millis) implements Command {
    @Override
    public PartitionCommand.Builder encode() {
      return PartitionCommand.newBuilder().setProducerExpiryMs(millis);
    }

    @Override
    public int format() {
      return 2;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.setProducerExpiry(millis);
    }
  }

  /** A part of what the next entry means for transactions. */
  record PrefacePart(ByteString bytes) implements Command {
    /** With its tag and its length, it fits in a head. */
    static final int MAX_BYTES = StoreReader.HEAD_BYTES - 2;

    @Override
    public PartitionCommand.Builder encode() {
      return PartitionCommand.newBuilder().setPreface(bytes);
    }

    @Override
    public int format() {
      return 2;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.transactions().applyPreface(partition.appliedIndex(), partition.endOffset(), bytes);
    }
  }

  /** Replaces the open transactions with those of its preface. */
  record Restate() implements Command {
    @Override
    public PartitionCommand.Builder encode() {
      return PartitionCommand.newBuilder().setRestate(true);
    }

    @Override
    public int format() {
      return 2;
    }

    @Override
    public void applyTo(Partition partition) {
      partition.restate();
    }
  }
}
