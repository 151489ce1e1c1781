package dev.quorumlog.store.collection;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Index;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.payload.PayloadReader;
import dev.quorumlog.store.payload.Payloads;
import dev.quorumlog.store.payload.Residents;
import dev.quorumlog.store.payload.Span;
import dev.quorumlog.store.write.Writer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.RocksDBException;

/**
 * Empties tables of payloads and deletes them. What is still needed is written again like any new
 * entry, and is synced in its new place before its table goes. RocksDB's own compaction would not
 * do: one bad block would stop it, and the index's second copy would not know its output.
 */
final class Evacuation {
  /** Bounds how long one step keeps the writer waiting. */
  private static final int STEP_BYTES = 1 << 20;

  /** Sealed payloads that lie together are read with one call. The others keep their order. */
  private static final Comparator<Residents.Resident> AS_SEALED =
      Comparator.comparingLong(
          each -> each.head().place().isSealed() ? each.head().place().position() : 0);

  private record Move(Residents.Resident resident, Entry entry) {}

  private final Payloads payloads;
  private final Index index;
  private final Database database;
  private final Residents residents;
  private final Writer writer;
  private final BooleanSupplier stopping;

  Evacuation(Payloads payloads, Writer writer, BooleanSupplier stopping) {
    this.payloads = payloads;
    this.index = payloads.index();
    this.database = index.database();
    this.residents = new Residents(database);
    this.writer = writer;
    this.stopping = stopping;
  }

  /** Deletes a span if no entry needs it, which takes no free space. */
  boolean deleteIfUnused(Span span) throws RocksDBException, IOException {
    boolean isUnused = liveSealedBytes(span) == 0 && residents.of(span).isEmpty();
    if (isUnused) {
      delete(span);
    }
    return isUnused;
  }

  /**
   * Says whether the span is gone. It stays while it has a damaged entry, which may yet be read.
   */
  boolean evacuate(Span span) throws RocksDBException, IOException {
    if (!moveAll(residents.of(span))) {
      return false;
    }
    if (hasUnlistedPayloads(span) && !moveAll(residents.searchIndex(span::holds))) {
      return false;
    }
    delete(span);
    return true;
  }

  /** A journal that was damaged before it was sealed has payloads that its keys leave out. */
  private boolean hasUnlistedPayloads(Span span) throws RocksDBException, IOException {
    long liveBytes = liveSealedBytes(span);
    return liveBytes > 0
        && liveBytes
            > residents.of(span).stream().mapToLong(each -> each.head().payloadBytes()).sum();
  }

  /** Says whether none of them is left behind. */
  private boolean moveAll(List<Residents.Resident> residents) throws RocksDBException {
    List<Residents.Resident> all = residents.stream().sorted(AS_SEALED).toList();
    List<Head> heads = Lists.transform(all, Residents.Resident::head);
    boolean isComplete = true;
    List<Move> moves = new ArrayList<>();
    long bytes = 0;
    try (PayloadReader reader = payloads.newReader()) {
      for (int at = 0; at < all.size(); at++) {
        if (stopping.getAsBoolean()) {
          return false;
        }
        Residents.Resident resident = all.get(at);
        Entry entry =
            reader.read(resident.slot(), resident.head(), heads.subList(at + 1, all.size()));
        if (entry == null) {
          isComplete &= !index.isCurrent(resident.slot(), resident.head());
          continue;
        }
        moves.add(new Move(resident, entry));
        bytes += entry.weightBytes();
        if (bytes >= STEP_BYTES) {
          write(moves);
          bytes = 0;
        }
      }
    }
    write(moves);
    return isComplete;
  }

  private void write(List<Move> moves) throws RocksDBException {
    if (!moves.isEmpty()) {
      writer.write(
          draft -> {
            for (Move move : moves) {
              draft.move(move.resident().slot(), move.resident().head(), move.entry());
            }
          });
      moves.clear();
    }
  }

  private long liveSealedBytes(Span span) {
    return span.isSealed() ? index.garbage().liveSealedBytes().of(span.firstSegment()) : 0;
  }

  private void delete(Span span) throws RocksDBException {
    ColumnFamilyHandle family =
        span.isSealed() ? requireNonNull(database.sealed()) : database.payloads();
    List<byte[]> range =
        List.of(
            PayloadKey.startOf(span.firstSegment()), PayloadKey.startOf(span.lastSegment() + 1));
    database.rocks().deleteFilesInRanges(family, range, false);
    if (span.isSealed()) {
      payloads.sealed().forget(span.firstSegment());
    }
    span.files().forEach(payloads.damagedTables()::remove);
  }
}
