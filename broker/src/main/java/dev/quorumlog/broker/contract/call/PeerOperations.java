package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableList;
import com.google.protobuf.Message;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.EntryRequest;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.HeadsRequest;
import dev.quorumlog.internal.HeadsResponse;
import dev.quorumlog.internal.InspectRequest;
import dev.quorumlog.internal.InspectResponse;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.internal.LogExtents;
import dev.quorumlog.internal.LogExtentsRequest;
import dev.quorumlog.internal.QuarantinePage;
import dev.quorumlog.internal.QuarantinePageRequest;
import dev.quorumlog.internal.RecoverGroupsRequest;
import dev.quorumlog.internal.RefillResponse;
import dev.quorumlog.internal.ReplicaAnswers;
import dev.quorumlog.internal.ReplicaRequests;
import dev.quorumlog.internal.RewoundGroupsRequest;
import dev.quorumlog.internal.SeizeControllerRequest;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserOffer;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectPreferredResponse;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import java.util.ArrayList;
import java.util.List;

/** The calls that only nodes make. */
public final class PeerOperations {
  private static final List<Operation<?, ?>> DEFINED = new ArrayList<>();

  public static final Operation<ReplicaRequests, ReplicaAnswers> REPLICA_REQUESTS =
      define(
              "ReplicaRequests",
              ReplicaRequests.getDefaultInstance(),
              ReplicaAnswers.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<Done, Done> CREATE_OFFSET_GROUPS =
      define("CreateOffsetGroups", Done.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<RecoverGroupsRequest, RecoverClusterResponse> RECOVER_GROUPS =
      define(
              "RecoverGroups",
              RecoverGroupsRequest.getDefaultInstance(),
              RecoverClusterResponse.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<RewoundGroupsRequest, Done> REWOUND_GROUPS =
      define("RewoundGroups", RewoundGroupsRequest.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<InspectRequest, InspectResponse> INSPECT =
      define("Inspect", InspectRequest.getDefaultInstance(), InspectResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<SeizeControllerRequest, Done> SEIZE_CONTROLLER =
      define(
              "SeizeController",
              SeizeControllerRequest.getDefaultInstance(),
              Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<ListHostedGroupsRequest, ListGroupsResponse> LIST_HOSTED_GROUPS =
      define(
              "ListHostedGroups",
              ListHostedGroupsRequest.getDefaultInstance(),
              ListGroupsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<Done, RefillResponse> REFILLS =
      define("Refills", Done.getDefaultInstance(), RefillResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  /** Needs format 2. */
  public static final Operation<LogExtentsRequest, LogExtents> LOG_EXTENTS =
      define("LogExtents", LogExtentsRequest.getDefaultInstance(), LogExtents.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  /** Answered once the controller has proved that it leads. */
  public static final Operation<Done, Done> SYNC_METADATA =
      define("SyncMetadata", Done.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS_HERE =
      define(
              "DeleteRecordsHere",
              DeleteRecordsRequest.getDefaultInstance(),
              DeleteRecordsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> HAND_TO_PREFERRED =
      define(
              "HandToPreferred",
              ElectPreferredRequest.getDefaultInstance(),
              ElectPreferredResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse>
      RESTORE_BATCHES_HERE =
          define(
                  "RestoreBatchesHere",
                  RestoreBatchesRequest.getDefaultInstance(),
                  RestoreBatchesResponse.getDefaultInstance())
              .here()
              .forNodesOnly()
              .harmfulIfLate();

  /** Answered once the controller has made the change and the live brokers have it. */
  public static final Operation<UserChange, Done> CHANGE_USER =
      define("ChangeUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<UserChange, Done> DECIDE_USER =
      define("DecideUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmfulIfLate();

  /** Answered once the node's metadata is as new as the controller's. */
  public static final Operation<Done, Done> CATCH_UP =
      define("CatchUp", Done.getDefaultInstance(), Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<EntryRequest, EntryResponse> FETCH_ENTRY =
      define("FetchEntry", EntryRequest.getDefaultInstance(), EntryResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<HeadsRequest, HeadsResponse> FETCH_HEADS =
      define("FetchHeads", HeadsRequest.getDefaultInstance(), HeadsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<UserOffer, Done> OFFER_USER =
      define("OfferUser", UserOffer.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<QuarantinePageRequest, QuarantinePage> READ_QUARANTINE =
      define(
              "ReadQuarantine",
              QuarantinePageRequest.getDefaultInstance(),
              QuarantinePage.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_HOLES =
      define(
              "ListHoles",
              ListLossesRequest.getDefaultInstance(),
              ListLossesResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED_HERE =
      define(
              "SkipDamagedHere",
              SkipDamagedRequest.getDefaultInstance(),
              SkipDamagedResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  public static final ImmutableList<Operation<?, ?>> ALL = ImmutableList.copyOf(DEFINED);

  private PeerOperations() {}

  private static <Q extends Message, R extends Message> Definition<Q, R> define(
      String name, Q request, R response) {
    return new Definition<>(name, request, response, DEFINED);
  }
}
