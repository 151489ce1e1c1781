package dev.quorumlog.broker.core.partition;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.ProducerRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.Change;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The last batches of each idempotent producer, derived from the log. Applied entries make the
 * lasting state; a leader lays its own uncommitted appends over that, and drops them if it resigns,
 * so an ordinary truncation has nothing to undo.
 */
public final class Producers {
  private static final int MAX_PRODUCERS = 10_000;
  private static final int REMEMBERED_BATCHES = 5;
  private static final int HALF_WAY = Integer.MAX_VALUE / 2;
  private static final int FROM_START = -1;
  private static final String PREFIX = "p/";

  /** A producer's batch in the log. */
  public record Batch(
      int firstSequence, int lastSequence, long baseOffset, long index, long timestamp) {
    public static Batch of(BatchHeader header, long index) {
      return new Batch(
          header.baseSequence(),
          header.lastSequence(),
          header.baseOffset(),
          index,
          header.maxTimestamp());
    }
  }

  /**
   * One producer, with at least one batch.
   *
   * @param joinedAt the sequence from which the log is known to have had all its batches, or {@link
   *     #FROM_START}. The batch there may have overtaken others.
   */
  public record Producer(
      int epoch, ImmutableList<Batch> batches, long lastWrittenMillis, int joinedAt) {
    public Batch last() {
      return batches.get(batches.size() - 1);
    }

    public int nextSequence() {
      return BatchHeader.sequenceAfter(last().lastSequence(), 1);
    }

    public boolean hasPassed(BatchHeader header) {
      // Sequences wrap, so the nearer way round decides whether a batch is behind or ahead.
      return header.producerEpoch() == epoch && behindBy(header.lastSequence()) < HALF_WAY;
    }

    /** Whether a batch that it has passed is sure to have been written. */
    public boolean vouchesFor(BatchHeader header) {
      return joinedAt == FROM_START || behindBy(header.baseSequence()) <= behindBy(joinedAt);
    }

    private int behindBy(int sequence) {
      return (last().lastSequence() - sequence) & Integer.MAX_VALUE;
    }

    public @Nullable Batch find(BatchHeader header) {
      for (Batch batch : batches) {
        if (batch.firstSequence() == header.baseSequence()
            && batch.lastSequence() == header.lastSequence()) {
          return batch;
        }
      }
      return null;
    }
  }

  /** Least recently written first. */
  private final Map<Long, Producer> applied = new LinkedHashMap<>();

  private final Map<Long, Producer> appended = new LinkedHashMap<>();
  private final Set<Long> unsaved = new LinkedHashSet<>();
  private final LongPredicate hasOpenTransaction;
  private boolean forgotSome;

  Producers(Map<String, ByteString> rows, boolean forgotSome, LongPredicate hasOpenTransaction) {
    this.hasOpenTransaction = hasOpenTransaction;
    this.forgotSome = forgotSome;
    rows.entrySet().stream()
        .filter(row -> row.getKey().startsWith(PREFIX))
        .map(
            row ->
                Map.entry(
                    Long.valueOf(row.getKey().substring(PREFIX.length())), decode(row.getValue())))
        .sorted(Comparator.comparingLong(producer -> producer.getValue().last().index()))
        .forEach(producer -> applied.put(producer.getKey(), producer.getValue()));
  }

  /** Whether a producer that is unknown here may have written before. */
  public boolean forgotSome() {
    return forgotSome;
  }

  /** As of the leader's last append. */
  public @Nullable Producer latest(long id) {
    Producer producer = appended.get(id);
    return producer != null ? producer : applied.get(id);
  }

  /** As of the applied entries, by id. */
  public Map<Long, Producer> applied() {
    return Collections.unmodifiableMap(applied);
  }

  public void append(Entry entry, BatchHeader header) {
    if (header.hasSequence()) {
      appended.put(header.producerId(), plus(latest(header.producerId()), entry, header));
    }
  }

  void dropAppended() {
    appended.clear();
  }

  /** A snapshot's state may be ahead of its log, so an entry that it reflects changes nothing. */
  void apply(Entry entry, BatchHeader header, long expiryMillis) {
    long id = header.producerId();
    Producer old = applied.get(id);
    if (!header.hasSequence() || (old != null && old.last().index() >= entry.index())) {
      return;
    }
    Producer overlay = appended.get(id);
    boolean overlayEnds = overlay != null && overlay.last().index() == entry.index();
    applied.remove(id);
    applied.put(id, overlay != null && overlayEnds ? overlay : plus(old, entry, header));
    unsaved.add(id);
    if (overlayEnds) {
      appended.remove(id);
    }
    expire(entry.position().appendedAtMillis() - expiryMillis);
  }

  /** Forgets the batches after an index, which an override has discarded. */
  void truncateAfter(long index) {
    for (Map.Entry<Long, Producer> known : List.copyOf(applied.entrySet())) {
      Producer producer = known.getValue();
      if (producer.last().index() > index) {
        ImmutableList<Batch> kept =
            producer.batches().stream()
                .filter(batch -> batch.index() <= index)
                .collect(ImmutableList.toImmutableList());
        unsaved.add(known.getKey());
        if (kept.isEmpty()) {
          applied.remove(known.getKey());
          forgotSome = true;
        } else {
          applied.put(
              known.getKey(),
              new Producer(
                  producer.epoch(), kept, producer.lastWrittenMillis(), producer.joinedAt()));
        }
      }
    }
  }

  /** Gives the changes that bring the stored rows up to date. */
  void save(long slot, Consumer<Change> changes) {
    for (long id : unsaved) {
      Producer producer = applied.get(id);
      changes.accept(
          producer == null
              ? new Change.RemoveRow(slot, PREFIX + id)
              : new Change.PutRow(slot, PREFIX + id, encode(producer)));
    }
    unsaved.clear();
  }

  void copyRowsTo(Map<String, ByteString> rows) {
    applied.forEach((id, producer) -> rows.put(PREFIX + id, encode(producer)));
  }

  private void expire(long beforeMillis) {
    var eldest = applied.entrySet().iterator();
    // The last is the one that has just written.
    for (int left = applied.size(); left > 1; left--) {
      Map.Entry<Long, Producer> next = eldest.next();
      if (applied.size() <= MAX_PRODUCERS && next.getValue().lastWrittenMillis() >= beforeMillis) {
        return;
      }
      if (!hasOpenTransaction.test(next.getKey())) {
        unsaved.add(next.getKey());
        eldest.remove();
        forgotSome = true;
      }
    }
  }

  private static Producer plus(@Nullable Producer old, Entry entry, BatchHeader header) {
    ImmutableList.Builder<Batch> batches =
        ImmutableList.builderWithExpectedSize(REMEMBERED_BATCHES);
    // A leader that had forgotten the producer may have let it start anywhere, or skip sequences.
    int joinedAt = header.baseSequence();
    if (old == null || old.epoch() != header.producerEpoch()) {
      joinedAt = joinedAt == 0 ? FROM_START : joinedAt;
    } else if (old.nextSequence() == header.baseSequence()) {
      // No retry is from further back than half way round.
      joinedAt = old.behindBy(old.joinedAt()) < HALF_WAY ? old.joinedAt() : FROM_START;
      int size = old.batches().size();
      batches.addAll(old.batches().subList(Math.max(0, size - REMEMBERED_BATCHES + 1), size));
    }
    batches.add(Batch.of(header, entry.index()));
    return new Producer(
        header.producerEpoch(), batches.build(), entry.position().appendedAtMillis(), joinedAt);
  }

  private static ByteString encode(Producer producer) {
    ProducerRecord.Builder record =
        ProducerRecord.newBuilder()
            .setEpoch(producer.epoch())
            .setLastWrittenMs(producer.lastWrittenMillis())
            .setJoinedLate(producer.joinedAt() != FROM_START);
    if (record.getJoinedLate()) {
      record.setJoinedAt(producer.joinedAt());
    }
    for (Batch batch : producer.batches()) {
      record.addBatches(
          ProducerRecord.Batch.newBuilder()
              .setFirstSequence(batch.firstSequence())
              .setLastSequence(batch.lastSequence())
              .setBaseOffset(batch.baseOffset())
              .setIndex(batch.index())
              .setTimestamp(batch.timestamp()));
    }
    return record.build().toByteString();
  }

  private static Producer decode(ByteString bytes) {
    ProducerRecord record = Stored.parse(ProducerRecord.parser(), bytes);
    int joinedAt =
        record.hasJoinedAt()
            ? record.getJoinedAt()
            : record.getBatches(record.getBatchesCount() - 1).getFirstSequence();
    return new Producer(
        record.getEpoch(),
        record.getBatchesList().stream()
            .map(
                batch ->
                    new Batch(
                        batch.getFirstSequence(),
                        batch.getLastSequence(),
                        batch.getBaseOffset(),
                        batch.getIndex(),
                        batch.getTimestamp()))
            .collect(ImmutableList.toImmutableList()),
        record.getLastWrittenMs(),
        record.getJoinedLate() ? joinedAt : FROM_START);
  }
}
