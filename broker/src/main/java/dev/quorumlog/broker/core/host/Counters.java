package dev.quorumlog.broker.core.host;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.NodeCounts;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Traffic;
import java.util.EnumMap;
import java.util.Map;

/** What the node has done since it started. Only its loop counts, so the fields need no lock. */
public final class Counters {
  private final Map<ErrorCode, Long> refusedBatches = new EnumMap<>(ErrorCode.class);
  private long appendedRecords;
  private long appendedBytes;
  private long fetchedBytes;
  private long electionsWon;

  public void appended(int records, int bytes) {
    appendedRecords += records;
    appendedBytes += bytes;
  }

  public void refused(ErrorCode code) {
    refusedBatches.merge(code, 1L, Long::sum);
  }

  public void fetched(ReadResponse response) {
    for (ReadResult result : response.getResultsList()) {
      for (ByteString batch : result.getBatchesList()) {
        fetchedBytes += batch.size();
      }
    }
  }

  public void wonElection() {
    electionsWon++;
  }

  public Traffic traffic(long uptimeMillis) {
    return Traffic.newBuilder()
        .setUptimeMs(uptimeMillis)
        .setAppendedBytes(appendedBytes)
        .setFetchedBytes(fetchedBytes)
        .build();
  }

  public NodeCounts.Builder read() {
    NodeCounts.Builder counts =
        NodeCounts.newBuilder()
            .setAppendedRecords(appendedRecords)
            .setAppendedBytes(appendedBytes)
            .setFetchedBytes(fetchedBytes)
            .setElectionsWon(electionsWon);
    refusedBatches.forEach((code, count) -> counts.putRefusedBatches(code.name(), count));
    return counts;
  }
}
