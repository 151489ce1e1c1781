package dev.quorumlog.broker.contract.call;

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

/** The calls that only nodes make. */
public final class PeerOperations {
  public static final Subject ALL = new Subject();

  public static final Operation<ReplicaRequests, ReplicaAnswers> REPLICA_REQUESTS =
      ALL.define(
              "ReplicaRequests",
              ReplicaRequests.getDefaultInstance(),
              ReplicaAnswers.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<Done, Done> CREATE_OFFSET_GROUPS =
      ALL.define("CreateOffsetGroups", Done.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<RecoverGroupsRequest, RecoverClusterResponse> RECOVER_GROUPS =
      ALL.define(
              "RecoverGroups",
              RecoverGroupsRequest.getDefaultInstance(),
              RecoverClusterResponse.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<RewoundGroupsRequest, Done> REWOUND_GROUPS =
      ALL.define(
              "RewoundGroups", RewoundGroupsRequest.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<InspectRequest, InspectResponse> INSPECT =
      ALL.define(
              "Inspect", InspectRequest.getDefaultInstance(), InspectResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<SeizeControllerRequest, Done> SEIZE_CONTROLLER =
      ALL.define(
              "SeizeController",
              SeizeControllerRequest.getDefaultInstance(),
              Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<ListHostedGroupsRequest, ListGroupsResponse> LIST_HOSTED_GROUPS =
      ALL.define(
              "ListHostedGroups",
              ListHostedGroupsRequest.getDefaultInstance(),
              ListGroupsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<Done, RefillResponse> REFILLS =
      ALL.define("Refills", Done.getDefaultInstance(), RefillResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  /** Needs format 2. */
  public static final Operation<LogExtentsRequest, LogExtents> LOG_EXTENTS =
      ALL.define(
              "LogExtents", LogExtentsRequest.getDefaultInstance(), LogExtents.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  /** Answered once the controller has proved that it leads. */
  public static final Operation<Done, Done> SYNC_METADATA =
      ALL.define("SyncMetadata", Done.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS_HERE =
      ALL.define(
              "DeleteRecordsHere",
              DeleteRecordsRequest.getDefaultInstance(),
              DeleteRecordsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> HAND_TO_PREFERRED =
      ALL.define(
              "HandToPreferred",
              ElectPreferredRequest.getDefaultInstance(),
              ElectPreferredResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse>
      RESTORE_BATCHES_HERE =
          ALL.define(
                  "RestoreBatchesHere",
                  RestoreBatchesRequest.getDefaultInstance(),
                  RestoreBatchesResponse.getDefaultInstance())
              .here()
              .forNodesOnly()
              .harmfulIfLate();

  /** Answered once the controller has made the change and the live brokers have it. */
  public static final Operation<UserChange, Done> CHANGE_USER =
      ALL.define("ChangeUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<UserChange, Done> DECIDE_USER =
      ALL.define("DecideUser", UserChange.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmfulIfLate();

  /** Answered once the node's metadata is as new as the controller's. */
  public static final Operation<Done, Done> CATCH_UP =
      ALL.define("CatchUp", Done.getDefaultInstance(), Done.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<EntryRequest, EntryResponse> FETCH_ENTRY =
      ALL.define(
              "FetchEntry", EntryRequest.getDefaultInstance(), EntryResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<HeadsRequest, HeadsResponse> FETCH_HEADS =
      ALL.define(
              "FetchHeads", HeadsRequest.getDefaultInstance(), HeadsResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<UserOffer, Done> OFFER_USER =
      ALL.define("OfferUser", UserOffer.getDefaultInstance(), Done.getDefaultInstance())
          .onController()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<QuarantinePageRequest, QuarantinePage> READ_QUARANTINE =
      ALL.define(
              "ReadQuarantine",
              QuarantinePageRequest.getDefaultInstance(),
              QuarantinePage.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_HOLES =
      ALL.define(
              "ListHoles",
              ListLossesRequest.getDefaultInstance(),
              ListLossesResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmlessIfLate();

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED_HERE =
      ALL.define(
              "SkipDamagedHere",
              SkipDamagedRequest.getDefaultInstance(),
              SkipDamagedResponse.getDefaultInstance())
          .here()
          .forNodesOnly()
          .harmfulIfLate();

  private PeerOperations() {}
}
