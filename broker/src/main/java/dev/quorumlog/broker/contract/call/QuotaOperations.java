package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE_CONFIGS;

import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.AlterQuotasResponse;
import dev.quorumlog.v1.DescribeQuotasRequest;
import dev.quorumlog.v1.DescribeQuotasResponse;

/** The calls about quotas, as in {@code quotas.proto}. */
public final class QuotaOperations {
  public static final String PRODUCE_RATE = "producer_byte_rate";
  public static final String FETCH_RATE = "consumer_byte_rate";
  public static final String CONNECTION_RATE = "connection_creation_rate";

  /** No quota has a longer user or client id. */
  public static final int MAX_NAME_CHARS = 1024;

  static final Subject ALL = new Subject();

  public static final Operation<DescribeQuotasRequest, DescribeQuotasResponse> DESCRIBE_QUOTAS =
      ALL.define(AdminGrpc.getDescribeQuotasMethod())
          .here()
          .needsOnCluster(DESCRIBE_CONFIGS)
          .onlyReads();

  public static final Operation<AlterQuotasRequest, AlterQuotasResponse> ALTER_QUOTAS =
      ALL.define(AdminGrpc.getAlterQuotasMethod())
          .sinceFormat(2)
          .onController()
          .needsOnCluster(ALTER_CONFIGS)
          .auditedByItemIf(
              request -> !request.getValidateOnly(), AlterQuotasResponse::getResultsList)
          .harmfulIfLate();

  private QuotaOperations() {}
}
