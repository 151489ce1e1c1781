package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import java.util.stream.IntStream;

/** The calls that read this node's partitions. */
public record Reads(Services services, Partitions partitions, Router router) {
  public void register(Handlers handlers) {
    handlers
        .on(LogOperations.FETCH_BATCHES, this::fetch)
        .on(LogOperations.LIST_OFFSETS, this::listOffsets);
  }

  private void listOffsets(ListOffsetsRequest request, Reply<ListOffsetsResponse> reply) {
    Countdown.<OffsetQuery, OffsetAnswer>gather(
        request.getQueriesList(),
        (query, then) -> OffsetLookup.answer(partitions, query, then),
        answers -> reply.done(ListOffsetsResponse.newBuilder().addAllAnswers(answers).build()));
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
    Countdown.<Integer, ReadResult>gather(
        IntStream.range(0, request.getReadsCount()).boxed().toList(),
        (index, then) ->
            BatchAges.addTo(response.getResults(index), request.getReads(index), partitions, then),
        results -> reply.done(response.toBuilder().clearResults().addAllResults(results).build()));
  }
}
