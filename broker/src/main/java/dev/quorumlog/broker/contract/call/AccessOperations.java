package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;

import com.google.protobuf.Message;
import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AccessResults;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AlterCredentialsRequest;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.DeleteAclsResponse;
import dev.quorumlog.v1.DescribeAclsResponse;
import dev.quorumlog.v1.DescribeCredentialsRequest;
import dev.quorumlog.v1.ExplainAccessRequest;
import dev.quorumlog.v1.ExplainAccessResponse;
import dev.quorumlog.v1.ExportUsersRequest;
import dev.quorumlog.v1.ImportUsersRequest;
import dev.quorumlog.v1.RetirePasswordRequest;
import dev.quorumlog.v1.RetirePasswordResponse;
import dev.quorumlog.v1.StoredUsers;
import io.grpc.MethodDescriptor;

/**
 * The calls about rules and credentials, as in {@code access.proto}, which says what each means.
 * They are checked beside the node, and changes then travel as {@link PeerOperations#CHANGE_USERS}.
 */
public final class AccessOperations {
  static final Subject ALL = new Subject();

  public static final Operation<CreateAclsRequest, AccessResults> CREATE_ACLS =
      changeOfMany(AccessGrpc.getCreateAclsMethod());

  public static final Operation<AclFilter, DescribeAclsResponse> DESCRIBE_ACLS =
      read(AccessGrpc.getDescribeAclsMethod());

  public static final Operation<DeleteAclsRequest, DeleteAclsResponse> DELETE_ACLS =
      forAdministrators(AccessGrpc.getDeleteAclsMethod()).audited().harmlessIfLate();

  public static final Operation<ExplainAccessRequest, ExplainAccessResponse> EXPLAIN_ACCESS =
      read(AccessGrpc.getExplainAccessMethod());

  public static final Operation<AlterCredentialsRequest, AccessResults> ALTER_CREDENTIALS =
      changeOfMany(AccessGrpc.getAlterCredentialsMethod());

  public static final Operation<DescribeCredentialsRequest, StoredUsers> DESCRIBE_CREDENTIALS =
      read(AccessGrpc.getDescribeCredentialsMethod());

  public static final Operation<RetirePasswordRequest, RetirePasswordResponse> RETIRE_PASSWORD =
      forAdministrators(AccessGrpc.getRetirePasswordMethod()).audited().harmlessIfLate();

  /** It changes nothing, but hands out hashes. */
  public static final Operation<ExportUsersRequest, StoredUsers> EXPORT_USERS =
      forAdministrators(AccessGrpc.getExportUsersMethod()).audited().harmlessIfLate();

  public static final Operation<ImportUsersRequest, AccessResults> IMPORT_USERS =
      changeOfMany(AccessGrpc.getImportUsersMethod());

  private AccessOperations() {}

  private static <Q extends Message, R extends Message> Operation<Q, R> read(
      MethodDescriptor<Q, R> method) {
    return ALL.define(method).besideTheNode().needsOnCluster(DESCRIBE).onlyReads();
  }

  private static <Q extends Message> Operation<Q, AccessResults> changeOfMany(
      MethodDescriptor<Q, AccessResults> method) {
    return forAdministrators(method)
        .auditedByItemIf(any -> true, AccessResults::getResultsList)
        .harmlessIfLate();
  }

  private static <Q extends Message, R extends Message>
      Definition<Q, R>.AuditStep forAdministrators(MethodDescriptor<Q, R> method) {
    return ALL.define(method).besideTheNode().needsOnCluster(ALTER);
  }
}
