package dev.quorumlog.broker.contract.call;

import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.AcknowledgeResponse;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterShareOffsetsResponse;
import dev.quorumlog.v1.DeleteShareOffsetsRequest;
import dev.quorumlog.v1.DeleteShareOffsetsResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ListGivenUpResponse;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;

/** The calls about share groups, as in {@code queues.proto}, which says what each means. */
public final class ShareOperations {
  static final Subject ALL = new Subject();

  public static final Operation<ReceiveRequest, ReceiveResponse> RECEIVE =
      ALL.define(QueuesGrpc.getReceiveMethod())
          .sinceFormat(2)
          .here()
          .checkedBy(
              (permit, asked) ->
                  ShareRules.checkWork(permit, asked.getGroup(), asked.getTopicsList()))
          .unaudited()
          .harmlessIfLate();

  public static final Operation<AcknowledgeRequest, AcknowledgeResponse> ACKNOWLEDGE =
      ALL.define(QueuesGrpc.getAcknowledgeMethod())
          .sinceFormat(2)
          .here()
          .checkedBy(ShareRules::checkAcknowledge)
          .unaudited()
          .harmlessIfLate();

  /** Acknowledges, and acquires whole batches of the partitions that this node leads. */
  public static final Operation<AcquireRequest, AcquireResponse> FETCH =
      ALL.define(
              "ShareFetch",
              AcquireRequest.getDefaultInstance(),
              AcquireResponse.getDefaultInstance())
          .sinceFormat(2)
          .here()
          .filteredBy(ShareRules::fetch)
          .unaudited()
          .harmlessIfLate();

  public static final Operation<DescribeShareOffsetsRequest, DescribeShareOffsetsResponse>
      DESCRIBE_OFFSETS =
          ALL.define(QueuesGrpc.getDescribeShareOffsetsMethod())
              .sinceFormat(2)
              .onCoordinator(DescribeShareOffsetsRequest::getGroup)
              .filteredBy(ShareRules::describeOffsets)
              .onlyReads();

  public static final Operation<AlterShareOffsetsRequest, AlterShareOffsetsResponse> ALTER_OFFSETS =
      ALL.define(QueuesGrpc.getAlterShareOffsetsMethod())
          .sinceFormat(2)
          .onCoordinator(AlterShareOffsetsRequest::getGroup)
          .filteredBy(ShareRules::alterOffsets)
          .auditedByItemIf(always -> true, AlterShareOffsetsResponse::getResultsList)
          .harmfulIfLate();

  public static final Operation<DeleteShareOffsetsRequest, DeleteShareOffsetsResponse>
      DELETE_OFFSETS =
          ALL.define(QueuesGrpc.getDeleteShareOffsetsMethod())
              .sinceFormat(2)
              .onCoordinator(DeleteShareOffsetsRequest::getGroup)
              .filteredBy(ShareRules::deleteOffsets)
              .auditedByItemIf(always -> true, DeleteShareOffsetsResponse::getResultsList)
              .harmfulIfLate();

  public static final Operation<ListGivenUpRequest, ListGivenUpResponse> LIST_GIVEN_UP =
      ALL.define(QueuesGrpc.getListGivenUpMethod())
          .sinceFormat(2)
          .onCoordinator(ListGivenUpRequest::getGroup)
          .filteredBy(ShareRules::listGivenUp)
          .onlyReads();

  private ShareOperations() {}
}
