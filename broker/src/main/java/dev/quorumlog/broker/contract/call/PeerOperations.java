package dev.quorumlog.broker.contract.call;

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
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserOffer;
import dev.quorumlog.internal.UserResults;
import dev.quorumlog.internal.WriteMarkersRequest;
import dev.quorumlog.internal.WriteMarkersResponse;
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

/** The calls that only nodes make. */
public final class PeerOperations {
  public static final Subject ALL = new Subject();

  public static final Operation<ReplicaRequests, ReplicaAnswers> REPLICA_REQUESTS =
      onController(
              "ReplicaRequests",
              ReplicaRequests.getDefaultInstance(),
              ReplicaAnswers.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<Done, Done> CREATE_OFFSET_GROUPS =
      onController("CreateOffsetGroups", Done.getDefaultInstance(), Done.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<RecoverGroupsRequest, RecoverClusterResponse> RECOVER_GROUPS =
      onController(
              "RecoverGroups",
              RecoverGroupsRequest.getDefaultInstance(),
              RecoverClusterResponse.getDefaultInstance())
          .harmfulIfLate();

  public static final Operation<RewoundGroupsRequest, Done> REWOUND_GROUPS =
      onController(
              "RewoundGroups", RewoundGroupsRequest.getDefaultInstance(), Done.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<InspectRequest, InspectResponse> INSPECT =
      here("Inspect", InspectRequest.getDefaultInstance(), InspectResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<SeizeControllerRequest, Done> SEIZE_CONTROLLER =
      here(
              "SeizeController",
              SeizeControllerRequest.getDefaultInstance(),
              Done.getDefaultInstance())
          .harmfulIfLate();

  public static final Operation<ListHostedGroupsRequest, ListGroupsResponse> LIST_HOSTED_GROUPS =
      here(
              "ListHostedGroups",
              ListHostedGroupsRequest.getDefaultInstance(),
              ListGroupsResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<Done, RefillResponse> REFILLS =
      here("Refills", Done.getDefaultInstance(), RefillResponse.getDefaultInstance())
          .harmlessIfLate();

  /** Needs format 2. */
  public static final Operation<LogExtentsRequest, LogExtents> LOG_EXTENTS =
      here("LogExtents", LogExtentsRequest.getDefaultInstance(), LogExtents.getDefaultInstance())
          .harmlessIfLate();

  /** Answered once the controller has proved that it leads. */
  public static final Operation<Done, Done> SYNC_METADATA =
      onController("SyncMetadata", Done.getDefaultInstance(), Done.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS_HERE =
      here(
              "DeleteRecordsHere",
              DeleteRecordsRequest.getDefaultInstance(),
              DeleteRecordsResponse.getDefaultInstance())
          .harmfulIfLate();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> HAND_TO_PREFERRED =
      here(
              "HandToPreferred",
              ElectPreferredRequest.getDefaultInstance(),
              ElectPreferredResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse>
      RESTORE_BATCHES_HERE =
          here(
                  "RestoreBatchesHere",
                  RestoreBatchesRequest.getDefaultInstance(),
                  RestoreBatchesResponse.getDefaultInstance())
              .harmfulIfLate();

  /** Answered once the controller has made the change and the live brokers have it. */
  public static final Operation<UserChange, Done> CHANGE_USER =
      here("ChangeUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<UserChange, Done> DECIDE_USER =
      onController("DecideUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .harmfulIfLate();

  /** As {@link #CHANGE_USER}, for many users and for the changes that came with format 2. */
  public static final Operation<UserChanges, UserResults> CHANGE_USERS =
      here("ChangeUsers", UserChanges.getDefaultInstance(), UserResults.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<UserChanges, UserResults> DECIDE_USERS =
      onController(
              "DecideUsers", UserChanges.getDefaultInstance(), UserResults.getDefaultInstance())
          .harmfulIfLate();

  /** Answered once the node's metadata is as new as the controller's. */
  public static final Operation<Done, Done> CATCH_UP =
      here("CatchUp", Done.getDefaultInstance(), Done.getDefaultInstance()).harmlessIfLate();

  public static final Operation<EntryRequest, EntryResponse> FETCH_ENTRY =
      here("FetchEntry", EntryRequest.getDefaultInstance(), EntryResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<HeadsRequest, HeadsResponse> FETCH_HEADS =
      here("FetchHeads", HeadsRequest.getDefaultInstance(), HeadsResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<UserOffer, Done> OFFER_USER =
      onController("OfferUser", UserOffer.getDefaultInstance(), Done.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<QuarantinePageRequest, QuarantinePage> READ_QUARANTINE =
      here(
              "ReadQuarantine",
              QuarantinePageRequest.getDefaultInstance(),
              QuarantinePage.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_HOLES =
      here(
              "ListHoles",
              ListLossesRequest.getDefaultInstance(),
              ListLossesResponse.getDefaultInstance())
          .harmlessIfLate();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED_HERE =
      here(
              "SkipDamagedHere",
              SkipDamagedRequest.getDefaultInstance(),
              SkipDamagedResponse.getDefaultInstance())
          .harmfulIfLate();

  /** Needs format 2. A marker's number keeps a late one from ending a later transaction. */
  public static final Operation<WriteMarkersRequest, WriteMarkersResponse> WRITE_MARKERS =
      here(
              "WriteMarkers",
              WriteMarkersRequest.getDefaultInstance(),
              WriteMarkersResponse.getDefaultInstance())
          .harmlessIfLate();

  private PeerOperations() {}

  private static <Q extends Message, R extends Message> Definition.LateStep<Q, R> here(
      String name, Q request, R response) {
    return ALL.define(name, request, response).here().forNodesOnly();
  }

  private static <Q extends Message, R extends Message> Definition.LateStep<Q, R> onController(
      String name, Q request, R response) {
    return ALL.define(name, request, response).onController().forNodesOnly();
  }
}
