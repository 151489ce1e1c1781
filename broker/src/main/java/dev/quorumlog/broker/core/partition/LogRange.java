package dev.quorumlog.broker.core.partition;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.StoreReader;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The stored entries of a slot between two indexes, both included. For reader threads. */
public record LogRange(long slot, long firstIndex, long lastIndex) {
  /** The first head that meets a condition which, once met, holds for all later ones. */
  public @Nullable Entry firstHeadWhere(StoreReader store, Predicate<Position> condition) {
    return store.firstHeadWhere(slot, firstIndex, lastIndex, condition);
  }

  public Heads batchHeads(StoreReader store) {
    return new Heads(store, slot, firstIndex, lastIndex);
  }
}
