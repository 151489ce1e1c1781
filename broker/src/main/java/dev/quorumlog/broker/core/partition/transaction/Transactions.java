package dev.quorumlog.broker.core.partition.transaction;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.partition.transaction.Aborts.Abort;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.internal.Preface;
import dev.quorumlog.internal.TransactionProgress;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.Change;
import dev.quorumlog.v1.OpenTransaction;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The open and the aborted transactions of one replica, as of its applied entries. They follow from
 * the entries' heads alone, so neither a restart nor a damaged batch needs a payload. A snapshot's
 * rows may be ahead of its log, so an entry that they reflect changes nothing.
 */
public final class Transactions {
  /** The number of a transaction whose records were restored. No coordinator knows it. */
  public static final long RESTORED = 0;

  /** That of one whose abort marker an unclean election has discarded. */
  public static final long ABORTED = -1;

  private static final String PROGRESS = "transactions";
  private static final String OPEN = "open/";
  private static final String ABORTS = "aborts/";

  /** By producer id, in the order of their first offsets. */
  private final Map<Long, OpenTransactionRecord> open = new LinkedHashMap<>();

  private final Set<Long> unsavedOpen = new LinkedHashSet<>();
  private final Set<Long> unsavedPages = new LinkedHashSet<>();
  private final TransactionProgress.Builder progress;
  private Aborts aborts;

  /** Whether the log has had a transaction. Until then nothing is stored. */
  private boolean used;

  public Transactions(NavigableMap<String, ByteString> rows) {
    used = rows.containsKey(PROGRESS);
    ByteString row = rows.getOrDefault(PROGRESS, ByteString.EMPTY);
    progress = Stored.parse(TransactionProgress.parser(), row).toBuilder();
    aborts = Aborts.decode(Slots.withPrefix(rows, ABORTS).values());
    replaceOpen(
        Slots.withPrefix(rows, OPEN).values().stream()
            .map(bytes -> Stored.parse(OpenTransactionRecord.parser(), bytes))
            .toList());
    unsavedOpen.clear();
  }

  public boolean isUsed() {
    return used;
  }

  /** Oldest first. */
  public Collection<OpenTransactionRecord> open() {
    return Collections.unmodifiableCollection(open.values());
  }

  public boolean isOpen(long producerId) {
    return open.containsKey(producerId);
  }

  /** Where the first open transaction begins; the largest long if none is open. */
  public long openFrom() {
    return open.isEmpty() ? Long.MAX_VALUE : open.values().iterator().next().getFirstOffset();
  }

  public Outcomes outcomes() {
    return used ? new Outcomes(aborts, openFrom()) : Outcomes.NONE;
  }

  /** From this offset on there are only markers, and records that are aborted or still open. */
  public long recordsEndOffset() {
    return used ? progress.getRecordsEndOffset() : Long.MAX_VALUE;
  }

  /** The last entry that had to do with a transaction. */
  public long throughIndex() {
    return progress.getThroughIndex();
  }

  /** Whether a leader must tell all replicas which transactions are open, before it ends any. */
  public boolean owesRestatement() {
    return progress.getOwesRestatement();
  }

  /** Whether the log may hold a transaction that is committed here, and has no marker. */
  public boolean mayLackMarkers() {
    return progress.getMayLackMarkers();
  }

  public void applyPreface(long index, long endOffset, ByteString part) {
    use(endOffset);
    if (index > throughIndex()) {
      progress.setPreface(prefaceOf(index).concat(part)).setThroughIndex(index);
    }
  }

  public void applyBatch(Entry entry, BatchHeader header) {
    if (!header.isTransactional()) {
      standsUpTo(header.lastOffset() + 1);
      return;
    }
    use(header.baseOffset());
    if (entry.index() <= throughIndex()) {
      return;
    }
    Preface preface = takePreface(entry.index());
    long id = header.producerId();
    OpenTransactionRecord transaction = open.get(id);
    if (preface.hasBegin()) {
      open.remove(id);
      transaction = begun(preface.getBegin(), header, entry.position().appendedAtMillis());
    }
    if (transaction == null) {
      return;
    }
    unsavedOpen.add(id);
    if (!header.isMarker()) {
      open.put(id, transaction.toBuilder().setEndOffset(header.lastOffset() + 1).build());
    } else if (preface.getAbort()) {
      open.remove(id);
      aborts = aborts.plus(new Abort(id, transaction.getFirstOffset(), header.baseOffset()));
      unsavedPages.add(aborts.pages().get(aborts.pages().size() - 1).key());
    } else {
      open.remove(id);
      standsUpTo(transaction.getEndOffset());
    }
  }

  /** What a preface's transaction is once its first batch has its place. */
  public static OpenTransactionRecord begun(
      OpenTransactionRecord begin, BatchHeader first, long stampMillis) {
    return begin.toBuilder()
        .setProducerId(first.producerId())
        .setProducerEpoch(first.producerEpoch())
        .setFirstOffset(first.baseOffset())
        .setEndOffset(first.lastOffset() + 1)
        .setBeganAtMs(stampMillis)
        .build();
  }

  /** Whether no coordinator will send a marker for it. */
  public static boolean isUncoordinated(OpenTransactionRecord transaction) {
    return transaction.getNumber() <= RESTORED;
  }

  /** For an operator, at a time on the log's clock. */
  public static OpenTransaction describe(OpenTransactionRecord transaction, long nowMillis) {
    return OpenTransaction.newBuilder()
        .setTransactionalId(transaction.getTransactionalId())
        .setProducerId(transaction.getProducerId())
        .setFirstOffset(transaction.getFirstOffset())
        .setAgeMs(Math.max(0, nowMillis - transaction.getBeganAtMs()))
        .build();
  }

  /** Takes the leader's word for which transactions are open. */
  public void applyRestatement(long index, long endOffset) {
    use(endOffset);
    if (index > throughIndex()) {
      Preface preface = takePreface(index);
      replaceOpen(preface.getOpenList());
      progress.setMayLackMarkers(preface.getMayLackMarkers());
      progress.setOwesRestatement(false).setRecordsEndOffset(endOffset);
    }
  }

  /** No record below an offset can be read if it was aborted: it is deleted or compacted away. */
  public void forgetAbortsBefore(long offset) {
    replaceAborts(aborts.from(offset));
  }

  /**
   * Whether a replica could go on from an index with another replica's entries. It cannot if its
   * rows are ahead of its log, or if the entry there, which may be a preface, is no longer stored.
   */
  public boolean canForgetAfter(long index, long appliedIndex, long baseIndex) {
    return throughIndex() <= index || (throughIndex() <= appliedIndex && index != baseIndex);
  }

  /**
   * An override has discarded the entries after an index. A transaction whose commit marker went
   * with them has left no trace here, and may still be open on the replica that was chosen; that is
   * what the restatement settles.
   */
  public void forgetAfter(long index, long endOffset) {
    progress.setOwesRestatement(used).setRecordsEndOffset(endOffset);
    if (index >= throughIndex()) {
      return;
    }
    progress.setThroughIndex(index).clearPreface().setMayLackMarkers(true);
    List<OpenTransactionRecord> left = new ArrayList<>(open.values());
    List<Abort> cut = new ArrayList<>();
    replaceAborts(aborts.before(endOffset, cut));
    for (Abort abort : cut) {
      left.add(
          OpenTransactionRecord.newBuilder()
              .setNumber(ABORTED)
              .setProducerId(abort.producerId())
              .setFirstOffset(abort.firstOffset())
              .build());
    }
    replaceOpen(
        left.stream()
            .filter(one -> one.getFirstOffset() < endOffset)
            .map(one -> one.toBuilder().setEndOffset(endOffset).build())
            .toList());
  }

  /** Gives the changes that bring the stored rows up to date. */
  public void save(long slot, Consumer<Change> changes) {
    for (long id : unsavedOpen) {
      OpenTransactionRecord transaction = open.get(id);
      changes.accept(
          transaction == null
              ? new Change.RemoveRow(slot, OPEN + id)
              : new Change.PutRow(slot, OPEN + id, transaction.toByteString()));
    }
    for (long key : unsavedPages) {
      Aborts.Page page = aborts.page(key);
      changes.accept(
          page == null
              ? new Change.RemoveRow(slot, ABORTS + key)
              : new Change.PutRow(slot, ABORTS + key, page.encode()));
    }
    unsavedOpen.clear();
    unsavedPages.clear();
    if (used) {
      changes.accept(new Change.PutRow(slot, PROGRESS, progress.build().toByteString()));
    }
  }

  public void copyRowsTo(Map<String, ByteString> rows) {
    open.forEach((id, transaction) -> rows.put(OPEN + id, transaction.toByteString()));
    aborts.pages().forEach(page -> rows.put(ABORTS + page.key(), page.encode()));
    if (used) {
      rows.put(PROGRESS, progress.build().toByteString());
    }
  }

  private void use(long endOffset) {
    if (!used) {
      used = true;
      progress.setRecordsEndOffset(endOffset);
    }
  }

  private void standsUpTo(long endOffset) {
    progress.setRecordsEndOffset(Math.max(progress.getRecordsEndOffset(), endOffset));
  }

  /** Any other entry in between shows that the leader which wrote the parts got no further. */
  private ByteString prefaceOf(long index) {
    return index == throughIndex() + 1 ? progress.getPreface() : ByteString.EMPTY;
  }

  private Preface takePreface(long index) {
    Preface preface = Stored.parse(Preface.parser(), prefaceOf(index));
    progress.clearPreface().setThroughIndex(index);
    return preface;
  }

  private void replaceOpen(List<OpenTransactionRecord> transactions) {
    unsavedOpen.addAll(open.keySet());
    open.clear();
    transactions.stream()
        .sorted(Comparator.comparingLong(OpenTransactionRecord::getFirstOffset))
        .forEach(transaction -> open.put(transaction.getProducerId(), transaction));
    unsavedOpen.addAll(open.keySet());
  }

  private void replaceAborts(Aborts next) {
    for (Aborts.Page page : aborts.pages()) {
      if (!page.equals(next.page(page.key()))) {
        unsavedPages.add(page.key());
      }
    }
    aborts = next;
  }
}
