package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.entry;
import static dev.quorumlog.store.Samples.puts;
import static dev.quorumlog.store.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every store promises. */
abstract class LogStoreContract {
  LogStore store;

  /** Opens the store, with what it held when it was last closed. */
  abstract LogStore open();

  @BeforeEach
  void openStore() {
    store = open();
  }

  @AfterEach
  void closeStore() {
    store.close();
  }

  private void restart() {
    store.close();
    store = open();
  }

  private void write(Change... changes) {
    store.write(List.of(changes));
  }

  @Test
  void anEntryWithoutItsPayloadReadsAsDamagedAlsoWhenCopiedUntilItIsPutAgain() {
    Entry whole = entry(2, 1, 9000);
    DamagedEntry damaged =
        new DamagedEntry(
            whole.withPayload(whole.payload().substring(0, StoreReader.HEAD_BYTES)), 9000);
    store.write(puts(1, 1, 3, 9000));
    store.write(List.of(new Change.PutDamagedEntry(1, damaged)));
    store.write(List.of(new Change.CopyEntries(2, 1, 1, 3)));

    for (long slot : List.of(1, 2)) {
      assertThat(store.entries(slot, 1, 3, 1 << 20))
          .isEqualTo(new Entries(entries(1, 1, 9000), damaged));
      assertThat(Stores.scrub(store, slot)).containsExactly(2L);
      store.write(List.of(new Change.PutEntry(slot, whole)));
      assertThat(all(store, slot)).isEqualTo(entries(1, 3, 9000));
    }
  }

  @Test
  void anUnusedSlotIsEmpty() {
    store.write(puts(1, 1, 3, 500));
    store.write(puts(3, 1, 3, 500));

    assertThat(all(store, 2)).isEmpty();
    assertThat(store.heads(2, 0, Long.MAX_VALUE, 10)).isEmpty();
    assertThat(store.lastHead(2)).isNull();
    assertThat(store.firstHeadWhere(2, 0, Long.MAX_VALUE, position -> true)).isNull();
    assertThat(store.rows(2)).isEmpty();
  }

  @Test
  void entriesOfEverySizeSurviveARestart() {
    int[] sizes = {0, 1, 61, 62, 256, 257, 40_000, 3 << 20};
    for (int i = 0; i < sizes.length; i++) {
      write(new Change.PutEntry(1, entry(i, 7, sizes[i])));
    }
    restart();

    for (int i = 0; i < sizes.length; i++) {
      Entry whole = entry(i, 7, sizes[i]);
      ByteString start = whole.payload().substring(0, Math.min(sizes[i], StoreReader.HEAD_BYTES));
      assertThat(store.entries(1, i, i, 0).intact()).containsExactly(whole);
      assertThat(store.heads(1, i, i, 1)).containsExactly(whole.withPayload(start));
    }
  }

  @Test
  void aReadStopsAtItsLimitButAlwaysBringsOneEntry() {
    store.write(puts(1, 1, 9, 1000));

    assertThat(store.entries(1, 2, 9, 3000).intact()).isEqualTo(entries(2, 4, 1000));
    assertThat(store.entries(1, 2, 9, 2999).intact()).isEqualTo(entries(2, 3, 1000));
    assertThat(store.entries(1, 2, 9, 1).intact()).isEqualTo(entries(2, 2, 1000));
    assertThat(store.entries(1, 5, 4, 9000).intact()).isEmpty();
    assertThat(store.heads(1, 2, 9, 2)).extracting(Entry::index).containsExactly(2L, 3L);
  }

  @Test
  void changesOfOneWriteApplyInOrder() {
    store.write(puts(1, 1, 5, 1000));
    write(
        new Change.PutEntry(1, entry(6, 1, 1000)),
        new Change.TruncateSuffix(1, 3, 6),
        new Change.PutEntry(1, entry(3, 2, 700)),
        row(1, "a", "old"),
        row(1, "a", "new"),
        row(1, "b", "gone"),
        new Change.RemoveRow(1, "b"));

    assertThat(all(store, 1))
        .containsExactly(entry(1, 1, 1000), entry(2, 1, 1000), entry(3, 2, 700));
    assertThat(store.lastHead(1).term()).isEqualTo(2);
    assertThat(store.rows(1)).isEqualTo(Map.of("a", ByteString.copyFromUtf8("new")));
  }

  @Test
  void aLongSuffixIsRemovedWhole() {
    store.write(puts(1, 1, 1000, 10));
    write(new Change.TruncateSuffix(1, 3, Long.MAX_VALUE), new Change.PutEntry(1, entry(3, 2, 5)));

    assertThat(all(store, 1)).containsExactly(entry(1, 1, 10), entry(2, 1, 10), entry(3, 2, 5));
  }

  @Test
  void aTruncatedPrefixStaysGone() {
    store.write(puts(1, 1, 9, 1000));
    write(new Change.TruncatePrefix(1, 7), new Change.TruncatePrefix(1, 4));
    restart();

    assertThat(all(store, 1)).isEqualTo(entries(7, 9, 1000));
    assertThat(store.firstHeadWhere(1, 0, 9, position -> true).index()).isEqualTo(7);
    write(new Change.TruncatePrefix(1, 20));
    assertThat(store.lastHead(1)).isNull();
  }

  @Test
  void aSearchSkipsGaps() {
    store.write(puts(1, 1, 20, 300));
    write(new Change.TruncateSuffix(1, 5, 15), new Change.RemoveEntry(1, 16));

    assertThat(store.firstHeadWhere(1, 1, 20, at -> at.endOffset() > 30).index()).isEqualTo(4);
    assertThat(store.firstHeadWhere(1, 1, 20, at -> at.endOffset() > 40).index()).isEqualTo(17);
    assertThat(store.firstHeadWhere(1, 1, 16, at -> at.endOffset() > 40)).isNull();
  }

  @Test
  void aCopyOutlivesItsSource() {
    store.write(puts(1, 1, 30, 100_000));
    write(row(1, "a", "x"));
    write(new Change.CopyEntries(2, 1, 3, 28), new Change.DropSlot(1));
    restart();

    assertThat(all(store, 2)).isEqualTo(entries(3, 28, 100_000));
    assertThat(all(store, 1)).isEmpty();
    assertThat(store.rows(1)).isEmpty();
  }

  @Test
  void anyTextNamesARowAndAnyNumberASlot() {
    List<String> names = List.of("", "\0", "a/b", "größe", "\uFFFF", "\uD83D\uDE00");
    for (long slot : new long[] {0, -1, Long.MAX_VALUE, Long.MIN_VALUE}) {
      store.write(names.stream().map(name -> row(slot, name, name + slot)).toList());
      store.write(puts(slot, 1, 2, 400));

      assertThat(store.rows(slot)).containsOnlyKeys(names);
      assertThat(all(store, slot)).isEqualTo(entries(1, 2, 400));
    }
  }

  @Test
  void theIdentitySurvivesARestart() {
    Identity first = store.identity();
    assertThat(first.clusterId()).isEmpty();
    assertThat(first.incarnation()).isPositive();

    store.joinCluster("blue");
    restart();

    assertThat(store.identity())
        .isEqualTo(new Identity("blue", first.brokerId(), first.incarnation()));
  }
}
