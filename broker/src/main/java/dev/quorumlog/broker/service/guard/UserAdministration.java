package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.ChangeRightsResponse;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.CreateUserResponse;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.DeleteUserResponse;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
import dev.quorumlog.v1.ListUsersRequest;
import dev.quorumlog.v1.ListUsersResponse;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Answers the calls about users and rights. It checks and hashes; the controller decides. */
record UserAdministration(Api node, Accounts accounts, Passwords passwords) {
  private static final Pattern NAME = Pattern.compile("[\\w.@-]{1,128}");
  private static final Pattern TOPIC = Pattern.compile("[\\w.-]{0,249}");
  private static final int MAX_NAME_CHARS = 255;

  /** Null if the call is about something else. */
  @Nullable CompletableFuture<? extends Message> answer(
      Caller caller, Operation<?, ?> operation, Message request) {
    if (request instanceof CreateUserRequest create) {
      return create(caller, create);
    }
    if (request instanceof DeleteUserRequest delete) {
      return send(caller, to(delete.getName()).setDelete(Done.getDefaultInstance()))
          .thenApply(done -> DeleteUserResponse.getDefaultInstance());
    }
    if (request instanceof ChangeRightsRequest change) {
      return change(caller, change, operation.equals(AdminOperations.GRANT_RIGHTS));
    }
    return request instanceof ListUsersRequest ? list() : null;
  }

  /**
   * Describing the settings first brings the node's metadata up to date, or says that it cannot.
   */
  private CompletableFuture<ListUsersResponse> list() {
    return node.call(
            Caller.NODE,
            AdminOperations.DESCRIBE_SETTINGS,
            DescribeSettingsRequest.getDefaultInstance())
        .thenApply(
            synced ->
                ListUsersResponse.newBuilder()
                    .addAllUsers(accounts.list())
                    .setPossiblyStale(synced.getPossiblyStale())
                    .build());
  }

  private CompletableFuture<CreateUserResponse> create(Caller caller, CreateUserRequest request) {
    UserChange.Builder change = to(request.getName());
    if (request.getName().equals(Principal.ANONYMOUS.name())) {
      throw invalid(
          "ANONYMOUS stands for callers that have not signed in, and cannot have a password.");
    }
    if (accounts.isDefinedByNode(request.getName())) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE,
          "User %s is defined in this broker's sasl.jaas.config. Change its password there."
              .formatted(quote(request.getName())));
    }
    if (!Passwords.isWellFormed(request.getPassword())) {
      throw new RefusedException(
          ErrorCode.UNACCEPTABLE_CREDENTIAL,
          "A password has 1 to " + Passwords.MAX_BYTES + " bytes, and no control character.");
    }
    return passwords
        .hash(request.getName(), request.getPassword())
        .thenCompose(
            hashed ->
                send(
                    caller,
                    request.getReplace() ? change.setReplace(hashed) : change.setCreate(hashed)))
        .thenApply(done -> CreateUserResponse.getDefaultInstance());
  }

  private CompletableFuture<ChangeRightsResponse> change(
      Caller caller, ChangeRightsRequest request, boolean grants) {
    UserChange.Builder change = to(request.getUser());
    if (request.getGrantsCount() == 0) {
      throw invalid("The request names no right.");
    }
    var checked = ChangeRightsRequest.newBuilder();
    request.getGrantsList().forEach(grant -> checked.addGrants(check(grant)));
    return send(caller, grants ? change.setGrant(checked) : change.setRevoke(checked))
        .thenApply(done -> ChangeRightsResponse.getDefaultInstance());
  }

  private CompletableFuture<Done> send(Caller caller, UserChange.Builder change) {
    return node.call(caller, PeerOperations.CHANGE_USER, change.build());
  }

  private static UserChange.Builder to(String user) {
    if (!NAME.matcher(user).matches()) {
      throw invalid(
          "A user's name has 1 to 128 letters, digits and . _ - @, so it cannot be "
              + quote(user)
              + ".");
    }
    return UserChange.newBuilder().setUser(user);
  }

  /** A field from a later release may narrow a right in a way that this one would not enforce. */
  private static Grant check(Grant grant) {
    Resource resource = grant.getResource();
    Right right = grant.getRight();
    if (right == Right.RIGHT_UNSPECIFIED
        || right == Right.UNRECOGNIZED
        || resource == Resource.RESOURCE_UNSPECIFIED
        || resource == Resource.UNRECOGNIZED
        || !grant.getUnknownFields().asMap().isEmpty()) {
      throw invalid("A right is READ, WRITE or ADMIN, on a TOPIC, a GROUP or the CLUSTER.");
    }
    if (right == Right.WRITE && resource != Resource.TOPIC) {
      throw invalid(
          "Only topics have a write right. To join a group and commit for it takes read.");
    }
    String name = grant.getName();
    if (resource == Resource.CLUSTER
        ? !name.isEmpty() || grant.getPrefix()
        : name.isEmpty() && !grant.getPrefix()) {
      throw invalid(
          "A right on a topic or a group needs a name or a prefix, and one on the cluster takes neither.");
    }
    if (name.equals("*")
        || name.length() > MAX_NAME_CHARS
        || (resource == Resource.TOPIC && !TOPIC.matcher(name).matches())) {
      throw invalid(
          quote(name)
              + " cannot be granted. There are no wildcards: use a prefix, which may be empty to cover all.");
    }
    return grant;
  }
}
