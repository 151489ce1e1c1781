package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import com.google.common.collect.Lists;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AlterCopiesResponse;
import dev.quorumlog.v1.AppendCopiesRequest;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.DescribeCopiesResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ReportCopiesRequest;
import dev.quorumlog.v1.ReportCopiesResponse;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The calls of mirrors and restores, as in {@code copies.proto}. */
public final class CopyOperations {
  static final Subject ALL = new Subject();

  public static final Operation<DescribeCopiesRequest, DescribeCopiesResponse> DESCRIBE_COPIES =
      ALL.define(CopiesGrpc.getDescribeCopiesMethod())
          .sinceFormat(2)
          .onController()
          .checkedBy((permit, request) -> onEach(permit, request.getTopicsList(), DESCRIBE))
          .onlyReads();

  /** A late copy names a version that has passed. */
  public static final Operation<AlterCopiesRequest, AlterCopiesResponse> ALTER_COPIES =
      ALL.define(CopiesGrpc.getAlterCopiesMethod())
          .sinceFormat(2)
          .onController()
          .checkedBy((permit, request) -> onEach(permit, names(request.getTopicsList()), ALTER))
          .audited()
          .harmlessIfLate();

  public static final Operation<AppendCopiesRequest, AppendCopiesResponse> APPEND_COPIES =
      ALL.define(CopiesGrpc.getAppendCopiesMethod())
          .sinceFormat(2)
          .here()
          .checkedBy(
              (permit, request) -> {
                var topics =
                    Lists.transform(request.getPiecesList(), RestoreBatchesRequest::getTopic);
                Permit.throwIfAny(onEach(permit, topics, WRITE));
                return onEach(permit, topics, DELETE);
              })
          .auditedIf(
              request -> request.getPiecesList().stream().anyMatch(CopyOperations::isNotable))
          .harmlessIfLate();

  public static final Operation<ReportCopiesRequest, ReportCopiesResponse> REPORT_COPIES =
      ALL.define(CopiesGrpc.getReportCopiesMethod())
          .sinceFormat(2)
          .onController()
          .checkedBy((permit, request) -> onEach(permit, names(request.getTopicsList()), ALTER))
          .unaudited()
          .harmlessIfLate();

  private CopyOperations() {}

  /** A log's first piece, and any that may hide records. The rest only add to it. */
  static boolean isNotable(RestoreBatchesRequest piece) {
    return piece.getExpectedEndOffset() <= 0 || piece.getStartOffset() > 0;
  }

  private static List<String> names(List<CopiedTopic> topics) {
    return Lists.transform(topics, CopiedTopic::getTopic);
  }

  /** A call that names no topic is about the cluster. */
  private static @Nullable Refusal onEach(
      Permit permit, List<String> topics, AclRule.Operation right) {
    topics.forEach(topic -> permit.require(right, TOPIC, topic));
    return topics.isEmpty() ? permit.checkCluster(right) : null;
  }
}
