package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.entry;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RocksLogStoreTest extends LogStoreContract {
  @TempDir Path temporary;

  @Override
  LogStore open() {
    return Stores.open(temporary.resolve("a path with spaces"), Duration.ofSeconds(1));
  }

  @Test
  void aClosedStoreRefusesCalls() {
    store.close();

    assertThatIllegalStateException().isThrownBy(() -> store.lastHead(1));
    assertThatIllegalStateException().isThrownBy(() -> store.write(puts(1, 1, 1, 10)));
  }

  @Test
  void aWriteWithABadChangeLeavesNothing() {
    List<Change> bad =
        List.of(new Change.PutEntry(1, entry(5, 1, 900)), new Change.PutEntry(1, entry(-4, 1, 9)));
    assertThatIllegalArgumentException().isThrownBy(() -> store.write(bad));

    store.write(puts(1, 1, 2, 900));

    assertThat(all(store, 1)).isEqualTo(entries(1, 2, 900));
  }
}
