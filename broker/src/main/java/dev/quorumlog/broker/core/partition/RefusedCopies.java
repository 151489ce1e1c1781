package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Peers' copies of damaged batches that {@link BatchRepair} could not safely use. A snapshot may
 * replace the peer's log, so each is kept in a row until its entry is repaired. If the operator
 * skips the entry, the copy takes its place instead of an empty batch.
 */
final class RefusedCopies {
  private static final String PREFIX = "refused-copy/";

  /** Of one replica. A single copy may be larger. */
  private static final long MAX_BYTES = 16 << 20;

  private final Replica replica;
  private final Map<String, ByteString> byKey;

  RefusedCopies(Replica replica, NavigableMap<String, ByteString> rows) {
    this.replica = replica;
    byKey = new TreeMap<>(Slots.withPrefix(rows, PREFIX));
  }

  @Nullable ByteString get(long index, long term) {
    return byKey.get(key(index, term));
  }

  /** Keeps the first copy that it is given, and says whether it now has one. */
  boolean keep(Entry head, ByteString batch) {
    String key = key(head.index(), head.term());
    if (!byKey.containsKey(key)
        && byKey.values().stream().mapToLong(ByteString::size).sum() < MAX_BYTES) {
      byKey.put(key, batch);
      replica.services().disk().add(new Change.PutRow(replica.slot(), key, batch));
    }
    return byKey.containsKey(key);
  }

  void drop(Entry head) {
    String key = key(head.index(), head.term());
    if (byKey.remove(key) != null) {
      replica.services().disk().add(new Change.RemoveRow(replica.slot(), key));
    }
  }

  private static String key(long index, long term) {
    return PREFIX + index + "/" + term;
  }
}
