package dev.quorumlog.store;

import static dev.quorumlog.store.Samples.all;
import static dev.quorumlog.store.Samples.entries;
import static dev.quorumlog.store.Samples.puts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.List;
import org.junit.jupiter.api.Test;

class MemoryLogStoreTest extends LogStoreContract {
  private final MemoryLogStore memory = new MemoryLogStore(new Identity("", 1, 42));

  @Override
  LogStore open() {
    return memory;
  }

  @Test
  void aCrashLosesWhatWasNotSynced() {
    memory.stage(puts(1, 1, 2, 10));
    assertThat(all(memory, 1)).isEmpty();
    memory.sync();
    memory.stage(puts(1, 3, 4, 10));

    memory.crash();
    memory.sync();

    assertThat(all(memory, 1)).isEqualTo(entries(1, 2, 10));
  }

  @Test
  void aPutUnderATruncatedPrefixIsABug() {
    memory.write(List.of(new Change.TruncatePrefix(1, 5)));

    assertThatIllegalStateException().isThrownBy(() -> memory.write(puts(1, 4, 4, 10)));
  }

  @Test
  void aPutInADroppedSlotIsABug() {
    memory.write(List.of(new Change.DropSlot(1)));

    assertThatIllegalStateException().isThrownBy(() -> memory.write(puts(1, 4, 4, 10)));
  }
}
