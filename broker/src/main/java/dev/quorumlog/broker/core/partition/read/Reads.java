package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import java.util.function.Consumer;

/** The calls that read this node's partitions. */
public record Reads(Services services, Partitions partitions, Router router) {
  public void register(Handlers handlers) {
    handlers
        .on(LogOperations.FETCH_BATCHES, this::fetch)
        .on(
            LogOperations.LIST_OFFSETS,
            (request, reply) -> OffsetLookup.answerAll(partitions, request, reply));
  }

  private void fetch(ReadRequest request, Reply<ReadResponse> reply) {
    Reply<ReadResponse> counted =
        reply.after(
            response -> {
              services.counters().fetched(response);
              addAges(request, response, reply);
            });
    new Fetch(this, request, counted).start();
  }

  private void addAges(ReadRequest request, ReadResponse response, Reply<ReadResponse> reply) {
    if (request.getReadsList().stream().noneMatch(PartitionRead::getWithAges)) {
      reply.done(response);
      return;
    }
    ReadResponse.Builder aged = response.toBuilder();
    Countdown left = new Countdown(request.getReadsCount(), () -> reply.done(aged.build()));
    for (int i = 0; i < request.getReadsCount(); i++) {
      int index = i;
      PartitionRead read = request.getReads(index);
      Consumer<ReadResult> store =
          result -> {
            aged.setResults(index, result);
            left.arrive();
          };
      if (!read.getWithAges() || response.getResults(index).getBatchesCount() == 0) {
        left.arrive();
        continue;
      }
      try {
        BatchAges.addTo(
            response.getResults(index),
            partitions.local(read.getTopic(), read.getTopicId(), read.getPartition()),
            store);
      } catch (RefusedException e) {
        store.accept(ReadResult.newBuilder().setRefusal(e.refusal()).build());
      }
    }
  }
}
