package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;
import static dev.quorumlog.broker.service.guard.UserStore.to;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Credentials;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.internal.CredentialChange;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterCredentialsRequest;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.CreateUserResponse;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.DeleteUserResponse;
import dev.quorumlog.v1.DescribeCredentialsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ExportUsersRequest;
import dev.quorumlog.v1.ImportUsersRequest;
import dev.quorumlog.v1.ListUsersRequest;
import dev.quorumlog.v1.ListUsersResponse;
import dev.quorumlog.v1.RetirePasswordRequest;
import dev.quorumlog.v1.RetirePasswordResponse;
import dev.quorumlog.v1.ScramCredential;
import dev.quorumlog.v1.ScramCredential.Mechanism;
import dev.quorumlog.v1.StoredUser;
import dev.quorumlog.v1.StoredUsers;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers the calls about users and passwords. It checks and hashes; the controller decides. */
record UserAdministration(UserStore store, Accounts accounts, Passwords passwords) {
  private static final Duration MAX_KEEP_OLD = Duration.ofDays(90);

  /** Null if the call is about something else. */
  @Nullable CompletableFuture<? extends Message> answer(Message request) {
    if (request instanceof CreateUserRequest create) {
      return create(create);
    }
    if (request instanceof DeleteUserRequest delete) {
      return store.change(
          to(delete.getName()).setDelete(Done.getDefaultInstance()),
          DeleteUserResponse.getDefaultInstance());
    }
    if (request instanceof RetirePasswordRequest retire) {
      return store.change(
          to(retire.getName()).setRetire(Done.getDefaultInstance()),
          RetirePasswordResponse.getDefaultInstance());
    }
    if (request instanceof AlterCredentialsRequest alter) {
      return store.changeEach(alter.getChangesList(), this::credentialChange);
    }
    if (request instanceof ImportUsersRequest load) {
      return store.changeEach(load.getUsersList(), user -> imported(user, load.getReplace()));
    }
    if (request instanceof ExportUsersRequest) {
      return stored(accounts::records, UserAdministration::exported);
    }
    if (request instanceof DescribeCredentialsRequest) {
      return stored(
          () -> accounts.records().filter(UserRecord::hasPassword), UserAdministration::described);
    }
    return request instanceof ListUsersRequest ? list() : null;
  }

  private CompletableFuture<ListUsersResponse> list() {
    return store.read(
        stale ->
            ListUsersResponse.newBuilder()
                .addAllUsers(accounts.list())
                .setPossiblyStale(stale)
                .build());
  }

  private CompletableFuture<StoredUsers> stored(
      Supplier<Stream<UserRecord>> users, Function<UserRecord, StoredUser> shown) {
    return store.read(
        stale ->
            StoredUsers.newBuilder()
                .addAllUsers(users.get().map(shown).toList())
                .setPossiblyStale(stale)
                .build());
  }

  private CompletableFuture<CreateUserResponse> create(CreateUserRequest request) {
    String name = request.getName();
    if (!AccessChecks.isPlainName(name) && accounts.storedPassword(name) == null) {
      throw invalid(
          "A user's name has 1 to 128 letters, digits and . _ - @, so it cannot be "
              + quote(name)
              + ".");
    }
    UserChange.Builder change = to(mayHavePassword(name));
    if (!Passwords.isWellFormed(request.getPassword())) {
      throw new RefusedException(
          ErrorCode.UNACCEPTABLE_CREDENTIAL,
          "A password has 1 to " + Passwords.MAX_BYTES + " bytes, and no control character.");
    }
    CompletableFuture<UserChange.Builder> hashed =
        request.getKeepOldMs() != 0
            ? rotation(request).thenApply(change::setRotate)
            : passwords
                .hash(name, request.getPassword())
                .thenApply(request.getReplace() ? change::setReplace : change::setCreate);
    return hashed.thenCompose(
        ready -> store.change(ready, CreateUserResponse.getDefaultInstance()));
  }

  private CompletableFuture<Password> rotation(CreateUserRequest request) {
    long keepMillis = request.getKeepOldMs();
    if (!request.getReplace() || keepMillis < 0 || keepMillis > MAX_KEEP_OLD.toMillis()) {
      throw invalid(
          "An old password can be kept for up to %d days, and only when it is replaced."
              .formatted(MAX_KEEP_OLD.toDays()));
    }
    return store
        .read(stale -> passwordToKeep(request.getName()))
        .thenCompose(old -> passwords.hashBeside(old, request.getPassword(), keepMillis));
  }

  private Password passwordToKeep(String name) {
    Password current = accounts.storedPassword(name);
    if (current == null) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND, "User %s has no password to keep.".formatted(quote(name)));
    }
    if (current.hasOld()) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE,
          "User %s has two passwords until %s. End the older one first, with `quorumlog user retire`."
              .formatted(quote(name), Instant.ofEpochMilli(current.getOldUntilMs())));
    }
    return current;
  }

  private UserChange.Builder credentialChange(AlterCredentialsRequest.Change change) {
    if (change.getUser().isEmpty()) {
      throw new RefusedException(ErrorCode.UNACCEPTABLE_CREDENTIAL, "The user's name is empty.");
    }
    if (change.getSetCount() > 0) {
      mayHavePassword(change.getUser());
    } else if (change.getRemoveCount() == 0) {
      throw invalid("The change neither sets nor removes a credential.");
    }
    return to(change.getUser())
        .setCredentials(
            CredentialChange.newBuilder()
                .setSet(Credentials.stored(change.getSetList(), change.getRemoveList()))
                .setRemoveSha256(change.getRemoveList().contains(Mechanism.SCRAM_SHA_256))
                .setRemoveSha512(change.getRemoveList().contains(Mechanism.SCRAM_SHA_512)));
  }

  private String mayHavePassword(String name) {
    if (accounts.isDefinedByNode(name)) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE,
          "User %s is defined in this broker's sasl.jaas.config. Change its password there."
              .formatted(quote(name)));
    }
    return namesOneUser(name);
  }

  private static String namesOneUser(String name) {
    if (name.equals(Principal.ANONYMOUS.name()) || name.equals(AclRules.ANY)) {
      throw invalid(
          "ANONYMOUS stands for callers that have not signed in, and * for everybody. They cannot have a password.");
    }
    return name;
  }

  private static UserChange.Builder imported(StoredUser given, boolean replace) {
    var user = UserRecord.newBuilder();
    if (given.getCredentialsCount() > 0) {
      namesOneUser(given.getName());
      user.setPassword(Credentials.stored(given.getCredentialsList(), List.of()));
    }
    given.getGrantsList().forEach(grant -> user.addGrants(AccessChecks.grant(grant)));
    for (AclRule rule : given.getRulesList()) {
      if (!AclRules.userOf(AccessChecks.rule(rule).getPrincipal()).equals(given.getName())) {
        throw invalid("User %s comes with another user's rule.".formatted(quote(given.getName())));
      }
      user.addRules(rule);
    }
    return replace ? to(given.getName()).setOverwrite(user) : to(given.getName()).setMerge(user);
  }

  private static StoredUser exported(UserRecord user) {
    return StoredUser.newBuilder()
        .setName(user.getName())
        .addAllCredentials(Credentials.of(user.getPassword()))
        .addAllGrants(user.getGrantsList())
        .addAllRules(user.getRulesList())
        .build();
  }

  private static StoredUser described(UserRecord user) {
    var shown = StoredUser.newBuilder().setName(user.getName());
    for (ScramCredential credential : Credentials.of(user.getPassword())) {
      shown
          .addCredentialsBuilder()
          .setMechanism(credential.getMechanism())
          .setIterations(credential.getIterations());
    }
    return shown.build();
  }
}
