package dev.quorumlog.store.journal;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A journal that takes no more writes.
 *
 * @param endBytes nothing after this is needed
 * @param payloads those that stay in it, in order; null if none does, so that it is never sealed
 */
public record FullJournal(
    Path path,
    long segment,
    long lastWrite,
    long endBytes,
    @Nullable List<SealedPayload> payloads) {
  public boolean isToBeSealed() {
    return payloads != null;
  }
}
