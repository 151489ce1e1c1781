package dev.quorumlog.store.index;

import java.util.zip.CRC32C;

/**
 * Where a payload was written in its segment's journal.
 *
 * @param checksum the payload's CRC-32C
 * @param isSealed whether it stays there, or was also put in a memtable, to be flushed
 */
public record Place(long position, int checksum, boolean isSealed) {
  /** For a payload that is inline, was stored under format 2, or was damaged when it was put. */
  public static final Place NONE = new Place(-1, 0, false);

  public boolean isKnown() {
    return position >= 0;
  }

  /** Whether these are the bytes that were written. */
  public boolean matches(byte[] payload) {
    CRC32C crc = new CRC32C();
    crc.update(payload);
    return (int) crc.getValue() == checksum;
  }
}
