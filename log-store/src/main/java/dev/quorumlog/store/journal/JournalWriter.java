package dev.quorumlog.store.journal;

import com.google.protobuf.ByteString;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;

/**
 * Frames writes for the open journal. A write that is begun and never synced is overwritten by the
 * next. I/O errors are thrown unchecked.
 */
public interface JournalWriter {
  void begin(long write);

  void add(Mutation mutation);

  /** Says whether the next payloads that stay in the journal are worth a copy in the page cache. */
  default void usePageCache(boolean isWorthwhile) {}

  /** Unless the place is sealed, the caller must put the payload in a memtable too. */
  Place addPayload(PayloadKey key, ByteString payload);

  /**
   * Says that the write takes the place of payloads that were synced. A power cut must then not
   * leave its changes whole and its payloads torn, which would turn sound entries into damaged
   * ones.
   */
  void syncPayloadsFirst();

  /** Ends the write, and returns once it is on disk. */
  void sync();
}
