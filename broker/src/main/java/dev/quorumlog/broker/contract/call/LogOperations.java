package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.Grant.Right.ADMIN;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.Message;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import java.util.ArrayList;
import java.util.List;

/** The calls about records, as in {@code log.proto}, which says what each means. */
public final class LogOperations {
  private static final List<Operation<?, ?>> DEFINED = new ArrayList<>();

  public static final Operation<MetadataRequest, MetadataResponse> METADATA =
      define(
              "Metadata",
              MetadataRequest.getDefaultInstance(),
              MetadataResponse.getDefaultInstance())
          .here()
          .filteredBy(MetadataRule::apply)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<InitProducerRequest, InitProducerResponse> INIT_PRODUCER =
      define(
              "InitProducer",
              InitProducerRequest.getDefaultInstance(),
              InitProducerResponse.getDefaultInstance())
          .hereWithoutMetadata()
          .checkedBy((permit, request) -> permit.checkWritingSomeTopic())
          .unaudited()
          .harmlessIfLate();

  /** Writes unchecked batches to this node's replicas alone, for a node that forwards. */
  public static final Operation<WriteRequest, WriteResponse> WRITE =
      define("Write", WriteRequest.getDefaultInstance(), WriteResponse.getDefaultInstance())
          .here()
          .needsOnCluster(ADMIN)
          .unaudited()
          .harmfulIfLate();

  /** Reads from this node's replicas alone. */
  public static final Operation<ReadRequest, ReadResponse> FETCH_BATCHES =
      define("FetchBatches", ReadRequest.getDefaultInstance(), ReadResponse.getDefaultInstance())
          .here()
          .filteredBy(ItemRules::fetchBatches)
          .onlyReads();

  /** Asks this node's replicas alone. */
  public static final Operation<ListOffsetsRequest, ListOffsetsResponse> LIST_OFFSETS =
      define(
              "ListOffsets",
              ListOffsetsRequest.getDefaultInstance(),
              ListOffsetsResponse.getDefaultInstance())
          .here()
          .filteredBy(ItemRules::listOffsets)
          .onlyReads();

  static final ImmutableList<Operation<?, ?>> ALL = ImmutableList.copyOf(DEFINED);

  private LogOperations() {}

  private static <Q extends Message, R extends Message> Definition<Q, R> define(
      String name, Q request, R response) {
    return new Definition<>(name, request, response, DEFINED);
  }
}
