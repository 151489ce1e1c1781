package dev.quorumlog.broker.core.partition.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.internal.Preface;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Markers;
import dev.quorumlog.store.Change;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransactionsTest {
  private static final ByteString BEGIN =
      Preface.newBuilder()
          .setBegin(OpenTransactionRecord.newBuilder().setNumber(1).setTransactionalId("ann"))
          .build()
          .toByteString();
  private static final ByteString ABORT =
      Preface.newBuilder().setAbort(true).build().toByteString();

  private final NavigableMap<String, ByteString> rows = new TreeMap<>();

  /** Each entry, as what applies it. */
  private final List<Consumer<Transactions>> log = new ArrayList<>();

  private Transactions transactions = new Transactions(rows);
  private long index;
  private long offset;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void everyBatchHasItsOutcomeAfterRestartsAndFromASnapshot(long seed) {
    Random random = new Random(seed);
    Map<Long, List<BatchHeader>> open = new HashMap<>();
    Map<BatchHeader, Boolean> aborted = new HashMap<>();
    int checkpoint = 0;
    for (int step = 0; step < 4000; step++) {
      long producer = random.nextInt(6);
      // Producer 0's transactions are long, and span several pages of others.
      if (open.containsKey(producer) && random.nextInt(producer == 0 ? 200 : 2) == 0) {
        boolean abort = random.nextBoolean();
        end(producer, abort);
        open.remove(producer).forEach(batch -> aborted.put(batch, abort));
      } else {
        BatchHeader batch = write(producer, !open.containsKey(producer));
        open.computeIfAbsent(producer, id -> new ArrayList<>()).add(batch);
      }
      if (random.nextInt(100) == 0) {
        save();
        checkpoint = log.size();
      } else if (random.nextInt(100) == 0) {
        transactions = replayed(rows, checkpoint);
      }
    }
    NavigableMap<String, ByteString> snapshot = new TreeMap<>();
    transactions.copyRowsTo(snapshot);

    long openFrom =
        open.values().stream()
            .mapToLong(all -> all.get(0).baseOffset())
            .min()
            .orElse(Long.MAX_VALUE);
    for (Transactions copy :
        List.of(transactions, replayed(snapshot, random.nextInt(log.size())))) {
      assertThat(copy.openFrom()).isEqualTo(openFrom);
      assertThat(aborted)
          .allSatisfy(
              (batch, abort) -> assertThat(copy.outcomes().isAborted(batch)).isEqualTo(abort));
    }
  }

  @Test
  void aPrefaceThatItsLeaderDidNotFinishMeansNothing() {
    write(7, true);
    preface(ABORT);
    index++;

    end(7, false);

    assertThat(transactions.outcomes().aborts().find(7, 0)).isNull();
    assertThat(transactions.open()).isEmpty();
  }

  @Test
  void aTransactionWhoseAbortMarkerIsDiscardedIsOpenAgainAndKnownToBeAborted() {
    write(7, true);
    long common = index;
    end(7, true);
    write(8, true);
    save();

    transactions.forgetAfter(common, 1);
    save();

    Transactions loaded = new Transactions(rows);
    assertThat(loaded.open())
        .extracting(OpenTransactionRecord::getNumber)
        .containsExactly(Transactions.ABORTED);
    assertThat(loaded.openFrom()).isZero();
    assertThat(loaded.owesRestatement()).isTrue();
  }

  @Test
  void neitherACheckpointNorWhatIsKeptGrowsWithTheTransactionsThatHavePassed() {
    long largest = 0;
    for (int number = 1; number <= 100_000; number++) {
      write(number % 16, true);
      end(number % 16, number % 10 == 0);
      log.clear();
      if (number % 80 == 0) {
        largest = Math.max(largest, save());
      }
    }
    assertThat(largest).isLessThan(2000);
    assertThat(storedBytes()).isLessThan(10_000 * 10);

    transactions.forgetAbortsBefore(offset);
    save();

    assertThat(rows).hasSize(1);
  }

  @Test
  void aLogWithNoTransactionStoresNothingThatAnOlderReleaseWouldMeet() {
    apply(new BatchBuilder().append(0, null, null).build());
    transactions.forgetAfter(0, 0);

    assertThat(save()).isZero();
  }

  private Transactions replayed(NavigableMap<String, ByteString> from, int firstEntry) {
    Transactions copy = new Transactions(from);
    log.subList(firstEntry, log.size()).forEach(entry -> entry.accept(copy));
    return copy;
  }

  private BatchHeader write(long producer, boolean begins) {
    if (begins) {
      preface(BEGIN.substring(0, 3));
      preface(BEGIN.substring(3));
    }
    return apply(
        new BatchBuilder().transactional().producer(producer, 0, 0).append(0, null, null).build());
  }

  private void end(long producer, boolean abort) {
    if (abort) {
      preface(ABORT);
    }
    apply(Markers.of(producer, 0, !abort, 0, 0).bytes().toByteArray());
  }

  private void preface(ByteString part) {
    long at = ++index;
    long end = offset;
    add(state -> state.applyPreface(at, end, part));
  }

  private BatchHeader apply(byte[] batch) {
    ByteBuffer.wrap(batch).putLong(0, offset++);
    ByteString head = ByteString.copyFrom(batch, 0, BatchHeader.SIZE);
    Entry entry = new Entry(++index, 1, Entry.Kind.RECORDS, new Position(offset, 0, 0, 0), head);
    add(state -> state.applyBatch(entry, BatchHeader.of(head)));
    return BatchHeader.of(head);
  }

  private void add(Consumer<Transactions> entry) {
    log.add(entry);
    entry.accept(transactions);
  }

  /** Gives the bytes written. */
  private long save() {
    List<Change> changes = new ArrayList<>();
    transactions.save(1, changes::add);
    long bytes = 0;
    for (Change change : changes) {
      if (change instanceof Change.PutRow put) {
        rows.put(put.key(), put.value());
        bytes += put.key().length() + put.value().size();
      } else {
        rows.remove(((Change.RemoveRow) change).key());
      }
    }
    return bytes;
  }

  private long storedBytes() {
    return rows.values().stream().mapToLong(ByteString::size).sum();
  }
}
