package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.StoredReplica;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.internal.Preface;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Markers;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.TornTransaction;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the entries that an unclean election discards say of transactions. For reader threads. */
public final class DiscardedTransactions {
  /** How far before the cut the id of a transaction that has ended since is looked for. */
  private static final int LOOK_BACK_ENTRIES = 20_000;

  /** The list goes into a row of the controller's. */
  private static final int MAX_LIST_BYTES = 64 << 10;

  /** How a discarded batch's transaction ended. */
  public enum Ending {
    COMMITTED,
    ABORTED,
    /** Its marker is not among the entries, or is damaged. */
    UNDECIDED
  }

  private final LogRange discarded;
  private final Map<Long, String> ids = new TreeMap<>();
  private final Map<Long, TornTransaction.Builder> open = new LinkedHashMap<>();
  private final QuarantineRecord.Builder report = QuarantineRecord.newBuilder();
  private int listBytes;

  private DiscardedTransactions(LogRange discarded) {
    this.discarded = discarded;
  }

  /** Plans, on the loop, a search for the transactions that lose records or a commit with these. */
  static Function<StoreReader, QuarantineRecord> torn(Partition partition, LogRange discarded) {
    Map<Long, String> ids = new TreeMap<>();
    partition
        .transactions()
        .open()
        .forEach(one -> ids.put(one.getProducerId(), one.getTransactionalId()));
    long from =
        partition.transactions().isUsed()
            ? discarded.firstIndex() - LOOK_BACK_ENTRIES
            : partition.appliedIndex();
    LogRange searched = discarded.from(Math.max(partition.firstIndex(), from));
    return store -> new DiscardedTransactions(discarded).search(store, searched, ids);
  }

  /** The endings of the transactional batches between two offsets of a quarantine, by offset. */
  public static Map<Long, Ending> endings(
      StoreReader store, LogRange lot, long firstOffset, long lastOffset) {
    Map<Long, Ending> endings = new TreeMap<>();
    Map<Long, List<Long>> unended = new TreeMap<>();
    Entry first = lot.firstHeadWhere(store, at -> at.endOffset() > firstOffset);
    for (Entry head :
        first == null ? List.<Entry>of() : lot.from(first.index()).batchHeads(store)) {
      BatchHeader header = BatchHeader.of(head.payload());
      boolean isWanted = header.baseOffset() <= lastOffset;
      if (!isWanted && unended.isEmpty()) {
        break;
      }
      List<Long> ended = header.isMarker() ? unended.remove(header.producerId()) : null;
      if (ended != null) {
        Ending ending = endingOf(store, lot, head);
        ended.forEach(offset -> endings.put(offset, ending));
      } else if (isWanted && header.isTransactional() && !header.isMarker()) {
        unended
            .computeIfAbsent(header.producerId(), id -> new ArrayList<>())
            .add(header.baseOffset());
      }
    }
    return endings;
  }

  /** The epochs, by producer id, of the transactions that have a batch in a range and no marker. */
  static Map<Long, Short> unmarked(StoreReader store, LogRange range, long startOffset) {
    Map<Long, Short> found = new TreeMap<>();
    for (Entry head : range.batchHeads(store)) {
      BatchHeader header = BatchHeader.of(head.payload());
      if (header.isMarker()) {
        found.remove(header.producerId());
      } else if (header.isTransactional()
          && header.recordCount() > 0
          && header.lastOffset() >= startOffset) {
        found.put(header.producerId(), header.producerEpoch());
      }
    }
    return found;
  }

  /** By the marker's record, since compaction keeps no preface. */
  private static Ending endingOf(StoreReader store, LogRange range, Entry marker) {
    List<Entry> found = store.entries(range.slot(), marker.index(), marker.index(), 1).intact();
    if (found.isEmpty() || BatchHeader.of(marker.payload()).recordCount() == 0) {
      return Ending.UNDECIDED;
    }
    return Markers.commits(found.get(0).payload()) ? Ending.COMMITTED : Ending.ABORTED;
  }

  private QuarantineRecord search(StoreReader store, LogRange range, Map<Long, String> known) {
    ids.putAll(known);
    // Null while the parts so far may lack their beginning.
    ByteString preface = null;
    long lastIndex = -1;
    for (Entry head : range.heads(store)) {
      preface = head.index() == lastIndex + 1 ? preface : null;
      lastIndex = head.index();
      if (StoredReplica.isPreface(head)) {
        ByteString part = Stored.parse(PartitionCommand.parser(), head.payload()).getPreface();
        preface = preface == null ? null : preface.concat(part);
        continue;
      }
      if (head.kind() == Entry.Kind.RECORDS && BatchHeader.isTransactional(head.payload())) {
        visit(store, head, preface);
      }
      preface = ByteString.EMPTY;
      if (report.getMoreTorn()) {
        return report.build();
      }
    }
    open.values().forEach(this::list);
    return report.build();
  }

  private void visit(StoreReader store, Entry head, @Nullable ByteString prefaceBytes) {
    BatchHeader header = BatchHeader.of(head.payload());
    long producer = header.producerId();
    Preface preface =
        Stored.parse(Preface.parser(), Objects.requireNonNullElse(prefaceBytes, ByteString.EMPTY));
    if (preface.hasBegin()) {
      ids.put(producer, preface.getBegin().getTransactionalId());
    }
    if (head.index() < discarded.firstIndex()) {
      return;
    }
    TornTransaction.Builder ended = header.isMarker() ? open.remove(producer) : null;
    if (ended != null) {
      Ending ending = endingOf(store, discarded, head);
      if (ending != Ending.ABORTED) {
        list(ended.setCommitted(ending == Ending.COMMITTED));
      }
    } else if (header.isMarker()) {
      // Its coordinator may have forgotten the commit, which then becomes an abort here.
      if (endingOf(store, discarded, head) == Ending.COMMITTED) {
        list(
            TornTransaction.newBuilder()
                .setProducerId(producer)
                .setFirstOffset(header.baseOffset())
                .setLastOffset(header.baseOffset())
                .setCommitted(true)
                .setOnlyMarker(true));
      }
    } else if (header.recordCount() > 0) {
      open.computeIfAbsent(
              producer,
              id ->
                  TornTransaction.newBuilder()
                      .setProducerId(id)
                      .setFirstOffset(header.baseOffset()))
          .setLastOffset(header.lastOffset());
    }
  }

  private void list(TornTransaction.Builder torn) {
    TornTransaction named =
        torn.setTransactionalId(ids.getOrDefault(torn.getProducerId(), "")).build();
    listBytes += named.getSerializedSize();
    if (listBytes <= MAX_LIST_BYTES) {
      report.addTornTransactions(named);
    } else {
      report.setMoreTorn(true);
    }
  }
}
