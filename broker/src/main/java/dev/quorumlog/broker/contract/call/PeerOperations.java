package dev.quorumlog.broker.contract.call;

import com.google.common.collect.ImmutableList;
import dev.quorumlog.broker.contract.call.Operation.Route;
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
  public static final Operation<ReplicaRequests, ReplicaAnswers> REPLICA_REQUESTS =
      new Operation<>(
          "ReplicaRequests",
          Route.CONTROLLER,
          ReplicaRequests.getDefaultInstance(),
          ReplicaAnswers.getDefaultInstance());

  public static final Operation<Done, Done> CREATE_OFFSET_GROUPS =
      new Operation<>(
          "CreateOffsetGroups",
          Route.CONTROLLER,
          Done.getDefaultInstance(),
          Done.getDefaultInstance());

  public static final Operation<RecoverGroupsRequest, RecoverClusterResponse> RECOVER_GROUPS =
      new Operation<>(
          "RecoverGroups",
          Route.CONTROLLER,
          RecoverGroupsRequest.getDefaultInstance(),
          RecoverClusterResponse.getDefaultInstance());

  public static final Operation<RewoundGroupsRequest, Done> REWOUND_GROUPS =
      new Operation<>(
          "RewoundGroups",
          Route.CONTROLLER,
          RewoundGroupsRequest.getDefaultInstance(),
          Done.getDefaultInstance());

  public static final Operation<InspectRequest, InspectResponse> INSPECT =
      new Operation<>(
          "Inspect",
          Route.HERE,
          InspectRequest.getDefaultInstance(),
          InspectResponse.getDefaultInstance());

  public static final Operation<SeizeControllerRequest, Done> SEIZE_CONTROLLER =
      new Operation<>(
          "SeizeController",
          Route.HERE,
          SeizeControllerRequest.getDefaultInstance(),
          Done.getDefaultInstance());

  public static final Operation<ListHostedGroupsRequest, ListGroupsResponse> LIST_HOSTED_GROUPS =
      new Operation<>(
          "ListHostedGroups",
          Route.HERE,
          ListHostedGroupsRequest.getDefaultInstance(),
          ListGroupsResponse.getDefaultInstance());

  public static final Operation<Done, RefillResponse> REFILLS =
      new Operation<>(
          "Refills", Route.HERE, Done.getDefaultInstance(), RefillResponse.getDefaultInstance());

  /** Needs format 2. */
  public static final Operation<LogExtentsRequest, LogExtents> LOG_EXTENTS =
      new Operation<>(
          "LogExtents",
          Route.HERE,
          LogExtentsRequest.getDefaultInstance(),
          LogExtents.getDefaultInstance());

  /** Answered once the controller has proved that it leads. */
  public static final Operation<Done, Done> SYNC_METADATA =
      new Operation<>(
          "SyncMetadata", Route.CONTROLLER, Done.getDefaultInstance(), Done.getDefaultInstance());

  public static final Operation<DeleteRecordsRequest, DeleteRecordsResponse> DELETE_RECORDS_HERE =
      new Operation<>(
          "DeleteRecordsHere",
          Route.HERE,
          DeleteRecordsRequest.getDefaultInstance(),
          DeleteRecordsResponse.getDefaultInstance());

  public static final Operation<ElectPreferredRequest, ElectPreferredResponse> HAND_TO_PREFERRED =
      new Operation<>(
          "HandToPreferred",
          Route.HERE,
          ElectPreferredRequest.getDefaultInstance(),
          ElectPreferredResponse.getDefaultInstance());

  public static final Operation<RestoreBatchesRequest, RestoreBatchesResponse>
      RESTORE_BATCHES_HERE =
          new Operation<>(
              "RestoreBatchesHere",
              Route.HERE,
              RestoreBatchesRequest.getDefaultInstance(),
              RestoreBatchesResponse.getDefaultInstance());

  /** Answered once the controller has made the change and the live brokers have it. */
  public static final Operation<UserChange, Done> CHANGE_USER =
      new Operation<>(
          "ChangeUser", Route.HERE, UserChange.getDefaultInstance(), Done.getDefaultInstance());

  public static final Operation<UserChange, Done> DECIDE_USER =
      new Operation<>(
          "DecideUser",
          Route.CONTROLLER,
          UserChange.getDefaultInstance(),
          Done.getDefaultInstance());

  /** Answered once the node's metadata is as new as the controller's. */
  public static final Operation<Done, Done> CATCH_UP =
      new Operation<>("CatchUp", Route.HERE, Done.getDefaultInstance(), Done.getDefaultInstance());

  public static final Operation<EntryRequest, EntryResponse> FETCH_ENTRY =
      new Operation<>(
          "FetchEntry",
          Route.HERE,
          EntryRequest.getDefaultInstance(),
          EntryResponse.getDefaultInstance());

  public static final Operation<HeadsRequest, HeadsResponse> FETCH_HEADS =
      new Operation<>(
          "FetchHeads",
          Route.HERE,
          HeadsRequest.getDefaultInstance(),
          HeadsResponse.getDefaultInstance());

  public static final Operation<UserOffer, Done> OFFER_USER =
      new Operation<>(
          "OfferUser", Route.CONTROLLER, UserOffer.getDefaultInstance(), Done.getDefaultInstance());

  public static final Operation<QuarantinePageRequest, QuarantinePage> READ_QUARANTINE =
      new Operation<>(
          "ReadQuarantine",
          Route.HERE,
          QuarantinePageRequest.getDefaultInstance(),
          QuarantinePage.getDefaultInstance());

  public static final Operation<ListLossesRequest, ListLossesResponse> LIST_HOLES =
      new Operation<>(
          "ListHoles",
          Route.HERE,
          ListLossesRequest.getDefaultInstance(),
          ListLossesResponse.getDefaultInstance());

  public static final Operation<SkipDamagedRequest, SkipDamagedResponse> SKIP_DAMAGED_HERE =
      new Operation<>(
          "SkipDamagedHere",
          Route.HERE,
          SkipDamagedRequest.getDefaultInstance(),
          SkipDamagedResponse.getDefaultInstance());

  public static final ImmutableList<Operation<?, ?>> ALL =
      ImmutableList.of(
          OFFER_USER,
          READ_QUARANTINE,
          CHANGE_USER,
          DECIDE_USER,
          CATCH_UP,
          RESTORE_BATCHES_HERE,
          REPLICA_REQUESTS,
          CREATE_OFFSET_GROUPS,
          RECOVER_GROUPS,
          REWOUND_GROUPS,
          INSPECT,
          FETCH_ENTRY,
          FETCH_HEADS,
          LIST_HOLES,
          SKIP_DAMAGED_HERE,
          SEIZE_CONTROLLER,
          LIST_HOSTED_GROUPS,
          REFILLS,
          LOG_EXTENTS,
          SYNC_METADATA,
          DELETE_RECORDS_HERE,
          HAND_TO_PREFERRED);

  private PeerOperations() {}
}
