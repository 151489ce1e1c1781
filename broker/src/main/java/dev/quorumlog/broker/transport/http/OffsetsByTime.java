package dev.quorumlog.broker.transport.http;

import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetQuery.Kind;
import dev.quorumlog.v1.TopicPartition;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Finds each partition's first record at or after a time, or its end if it has none. */
final class OffsetsByTime {
  private OffsetsByTime() {}

  static CompletableFuture<Map<TopicPartition, Long>> find(
      Api api, Caller caller, Map<TopicPartition, Long> times) {
    if (times.isEmpty()) {
      return CompletableFuture.completedFuture(Map.of());
    }
    // The ends come first, so that a record written between the two look-ups is not skipped.
    return lookUp(api, caller, times, Kind.LATEST)
        .thenCompose(
            ends ->
                lookUp(api, caller, times, Kind.TIMESTAMP)
                    .thenApply(
                        found -> {
                          ends.forEach((partition, end) -> found.replace(partition, -1L, end));
                          return found;
                        }));
  }

  private static CompletableFuture<Map<TopicPartition, Long>> lookUp(
      Api api, Caller caller, Map<TopicPartition, Long> times, Kind kind) {
    var request = ListOffsetsRequest.newBuilder();
    times.forEach(
        (partition, time) ->
            request.addQueries(Partitions.query(partition, kind).setTimestamp(time)));
    return api.listOffsets(caller, request.build())
        .thenApply(
            listed -> {
              Map<TopicPartition, Long> offsets = new LinkedHashMap<>();
              for (TopicPartition partition : times.keySet()) {
                offsets.put(
                    partition, LowerBounds.sureOffset(kind, listed.getAnswers(offsets.size())));
              }
              return offsets;
            });
  }
}
