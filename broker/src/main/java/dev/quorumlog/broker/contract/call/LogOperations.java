package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.CLUSTER_ACTION;

import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;

/** The calls about records, as in {@code log.proto}, which says what each means. */
public final class LogOperations {
  static final Subject ALL = new Subject();

  public static final Operation<MetadataRequest, MetadataResponse> METADATA =
      ALL.define(LogGrpc.getMetadataMethod())
          .here()
          .filteredBy(MetadataRule::apply)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<InitProducerRequest, InitProducerResponse> INIT_PRODUCER =
      ALL.define(LogGrpc.getInitProducerMethod())
          .hereWithoutMetadata()
          .checkedBy((permit, request) -> permit.checkWritingSomeTopic())
          .unaudited()
          .harmlessIfLate();

  /** Writes unchecked batches to this node's replicas alone, for a node that forwards. */
  public static final Operation<WriteRequest, WriteResponse> WRITE =
      ALL.define("Write", WriteRequest.getDefaultInstance(), WriteResponse.getDefaultInstance())
          .here()
          .needsOnCluster(CLUSTER_ACTION)
          .unaudited()
          .harmfulIfLate();

  /** Reads from this node's replicas alone. */
  public static final Operation<ReadRequest, ReadResponse> FETCH_BATCHES =
      ALL.define(LogGrpc.getFetchBatchesMethod())
          .here()
          .filteredBy(ItemRules::fetchBatches)
          .onlyReads();

  /** Asks this node's replicas alone. */
  public static final Operation<ListOffsetsRequest, ListOffsetsResponse> LIST_OFFSETS =
      ALL.define(LogGrpc.getListOffsetsMethod())
          .here()
          .filteredBy(ItemRules::listOffsets)
          .onlyReads();

  private LogOperations() {}
}
