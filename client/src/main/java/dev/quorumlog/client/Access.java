package dev.quorumlog.client;

import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AccessResults;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.DeleteAclsResponse;
import dev.quorumlog.v1.DescribeAclsResponse;
import dev.quorumlog.v1.ExplainAccessRequest;
import dev.quorumlog.v1.ExplainAccessResponse;
import dev.quorumlog.v1.ExportUsersRequest;
import dev.quorumlog.v1.ImportUsersRequest;
import dev.quorumlog.v1.RetirePasswordRequest;
import dev.quorumlog.v1.RetirePasswordResponse;
import dev.quorumlog.v1.StoredUsers;
import io.grpc.MethodDescriptor;

/**
 * Manages rules and stored passwords, with the messages of {@code access.proto}. Get it from {@link
 * Admin#access}, whose connections it shares and like whose methods it waits or throws.
 */
public final class Access {
  private final Brokers brokers;

  Access(Brokers brokers) {
    this.brokers = brokers;
  }

  /** Adds rules. Each has its own refusal in the answer. */
  public AccessResults createAcls(CreateAclsRequest request) {
    return call(AccessGrpc.getCreateAclsMethod(), request, Retry.REPEATABLE_WRITE);
  }

  /** Lists rules, among them those that grants stand for. */
  public DescribeAclsResponse describeAcls(AclFilter filter) {
    return call(AccessGrpc.getDescribeAclsMethod(), filter, Retry.READ);
  }

  /** Removes the rules that match any filter, and gives them. */
  public DeleteAclsResponse deleteAcls(DeleteAclsRequest request) {
    return call(AccessGrpc.getDeleteAclsMethod(), request, Retry.WRITE);
  }

  /** Says whether a user may do something, and why. */
  public ExplainAccessResponse explain(ExplainAccessRequest request) {
    return call(AccessGrpc.getExplainAccessMethod(), request, Retry.READ);
  }

  /** Ends the time in which a user's old password works. */
  public RetirePasswordResponse retirePassword(RetirePasswordRequest request) {
    return call(AccessGrpc.getRetirePasswordMethod(), request, Retry.WRITE);
  }

  /** Gives every stored user's hashes and rights. Keep them secret. */
  public StoredUsers exportUsers() {
    return call(
        AccessGrpc.getExportUsersMethod(), ExportUsersRequest.getDefaultInstance(), Retry.READ);
  }

  /** Stores users as they were exported. Each has its own refusal in the answer. */
  public AccessResults importUsers(ImportUsersRequest request) {
    return call(AccessGrpc.getImportUsersMethod(), request, Retry.REPEATABLE_WRITE);
  }

  private <Q, R> R call(MethodDescriptor<Q, R> method, Q request, Retry retry) {
    return Futures.await(brokers.call(method, request, retry));
  }
}
