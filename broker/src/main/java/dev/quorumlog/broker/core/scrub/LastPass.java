package dev.quorumlog.broker.core.scrub;

import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.store.StoreReader;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** When the last whole pass ended. Only a restart makes its age depend on the wall clock. */
final class LastPass {
  private static final String ROW = "scrubbed-at";

  private final Services services;

  /** On the steady clock. */
  private @Nullable Long endedAtMillis;

  LastPass(Services services, StoreReader store) {
    this.services = services;
    ByteString row = store.rows(DiskQueue.CATALOG).get(ROW);
    if (row != null) {
      long ageMillis = services.env().clock().wallMillis() - Longs.fromByteArray(row.toByteArray());
      endedAtMillis = ageMillis < 0 ? null : services.nowMillis() - ageMillis;
    }
  }

  void endedNow() {
    endedAtMillis = services.nowMillis();
    // The last bytes of a full disk are for the deletion that makes room.
    if (!services.health().isDiskFull()) {
      byte[] time = Longs.toByteArray(services.env().clock().wallMillis());
      services.disk().putRow(DiskQueue.CATALOG, ROW, ByteString.copyFrom(time));
    }
  }

  /** Empty before the first, or if the clock has gone back past it. */
  OptionalLong ageMillis() {
    return endedAtMillis != null
        ? OptionalLong.of(services.nowMillis() - endedAtMillis)
        : OptionalLong.empty();
  }
}
