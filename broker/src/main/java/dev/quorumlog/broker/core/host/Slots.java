package dev.quorumlog.broker.core.host;

import com.google.protobuf.ByteString;
import dev.quorumlog.store.Change;
import java.util.NavigableMap;

/** Hands out the store's slots, never the same one twice. */
public final class Slots {
  private static final String LAST = "last-slot";
  private static final String STAGING = "staging/";

  private final DiskQueue disk;
  private final Runnable saveLast = this::saveLast;
  private long last;

  /** Also drops the snapshots that were half received when the node last stopped. */
  public Slots(DiskQueue disk, NavigableMap<String, ByteString> catalog) {
    this.disk = disk;
    ByteString stored = catalog.get(LAST);
    last = stored == null ? DiskQueue.CATALOG : Long.parseLong(stored.toStringUtf8());
    for (String key : withPrefix(catalog, STAGING).keySet()) {
      dropStaging(Long.parseLong(key.substring(STAGING.length())));
    }
  }

  public static NavigableMap<String, ByteString> withPrefix(
      NavigableMap<String, ByteString> rows, String prefix) {
    return rows.subMap(prefix, true, prefix + Character.MAX_VALUE, false);
  }

  public long allocate() {
    disk.beforeWrite(saveLast);
    return ++last;
  }

  public long allocateStaging() {
    long slot = allocate();
    disk.putRow(DiskQueue.CATALOG, STAGING + slot, ByteString.EMPTY);
    return slot;
  }

  public void keepStaging(long slot) {
    disk.removeRow(DiskQueue.CATALOG, STAGING + slot);
  }

  public void dropStaging(long slot) {
    keepStaging(slot);
    disk.add(new Change.DropSlot(slot));
  }

  private void saveLast() {
    disk.putRow(DiskQueue.CATALOG, LAST, ByteString.copyFromUtf8(Long.toString(last)));
  }
}
