package dev.quorumlog.broker.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreFailedException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class DiskWriterTest {
  private final List<List<Change>> writes = new CopyOnWriteArrayList<>();
  private final List<Long> synced = new CopyOnWriteArrayList<>();
  private final List<Throwable> failures = new CopyOnWriteArrayList<>();
  private final CompletableFuture<RuntimeException> firstSync = new CompletableFuture<>();
  private final DiskWriter writer = new DiskWriter(this::store, synced::add, failures::add);

  @Test
  void allThatArrivesDuringOneSyncSharesTheNext() throws InterruptedException {
    writeThreeDuringOneSync();
    assertThat(synced).isEmpty();

    firstSync.complete(null);
    writer.stop();

    assertThat(writes).containsExactly(List.of(change(1)), List.of(change(2), change(3)));
    assertThat(synced).containsExactly(1L, 3L);
  }

  @Test
  void afterAFailedSyncNothingIsWrittenOrReported() throws InterruptedException {
    writeThreeDuringOneSync();
    var broken = new StoreFailedException("the disk is gone", null);

    firstSync.complete(broken);
    writer.stop();

    assertThat(failures).containsExactly(broken);
    assertThat(writes).hasSize(1);
    assertThat(synced).isEmpty();
  }

  private void writeThreeDuringOneSync() {
    writer.start();
    writer.write(1, List.of(change(1)));
    await().atMost(Duration.ofSeconds(60)).until(() -> writes.size() == 1);
    writer.write(2, List.of(change(2)));
    writer.write(3, List.of(change(3)));
  }

  private void store(List<Change> changes) {
    writes.add(changes);
    if (firstSync.join() != null) {
      throw firstSync.join();
    }
  }

  private static Change change(long slot) {
    return new Change.DropSlot(slot);
  }
}
