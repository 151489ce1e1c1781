package dev.quorumlog.broker.core.share;

import dev.quorumlog.internal.AcquireRequest;

/** What one call may still acquire. */
final class Demand {
  final boolean wholeBatches;
  int records;
  long bytes;
  boolean hasAny;

  Demand(AcquireRequest request) {
    wholeBatches = request.getWholeBatches();
    records = Math.min(request.getMaxRecords(), ShareLimits.RECORDS);
    bytes = Math.min(request.getMaxBytes(), ShareLimits.BYTES);
  }

  /** The first batch comes whatever its size. */
  boolean hasRoomFor(int sizeBytes) {
    return records > 0 && (!hasAny || sizeBytes <= bytes);
  }

  void take(int count, int sizeBytes) {
    records -= count;
    bytes -= sizeBytes;
    hasAny = true;
  }
}
