package dev.quorumlog.broker.core.controller;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Decides changes to users and their rights. A user and its rights are one row. */
record Users(ClusterMetadata metadata) {
  private static final int MAX_USERS = 10_000;
  private static final int MAX_GRANTS = 1_000;

  Done change(UserChange change, List<Row> rows) {
    UserRecord old = metadata.user(change.getUser());
    UserRecord.Builder user =
        old == null ? UserRecord.newBuilder().setName(change.getUser()) : old.toBuilder();
    switch (change.getChangeCase()) {
      case CREATE -> create(user, change.getCreate());
      case REPLACE -> user.setPassword(change.getReplace());
      case GRANT -> grant(user, change.getGrant().getGrantsList());
      case REVOKE -> revoke(user, change.getRevoke().getGrantsList());
      case DELETE -> delete(user);
      case CHANGE_NOT_SET ->
          throw new RefusedException(
              ErrorCode.UNSUPPORTED_VERSION, "The controller's release does not know this change.");
    }
    if (old == null && metadata.userNames().size() >= MAX_USERS) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "The cluster has " + MAX_USERS + " users, which is its limit.");
    }
    new UserHistories(metadata).changed(change.getUser(), rows);
    rows.add(MetadataRows.of(user.build()));
    return Done.getDefaultInstance();
  }

  private static void create(UserRecord.Builder user, Password password) {
    if (user.hasPassword()) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE,
          "User %s exists. To change its password, add --replace."
              .formatted(quote(user.getName())));
    }
    user.setPassword(password);
  }

  private static void delete(UserRecord.Builder user) {
    if (!user.hasPassword() && user.getGrantsCount() == 0) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "The cluster stores no user %s. `quorumlog user list` shows where each one is defined."
              .formatted(quote(user.getName())));
    }
    user.clearPassword().clearGrants();
  }

  private static void grant(UserRecord.Builder user, List<Grant> grants) {
    Set<Grant> held = new LinkedHashSet<>(user.getGrantsList());
    held.addAll(grants);
    if (held.size() > MAX_GRANTS) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "A user may hold " + MAX_GRANTS + " rights. Grant them by prefix instead.");
    }
    user.clearGrants().addAllGrants(held);
  }

  /** A right that was never granted is refused, since whoever mistyped it believes it gone. */
  private static void revoke(UserRecord.Builder user, List<Grant> grants) {
    Set<Grant> held = new LinkedHashSet<>(user.getGrantsList());
    if (!held.containsAll(grants)) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "User %s was not granted all of these rights, so none is revoked. Name them as `quorumlog acl list` does."
              .formatted(quote(user.getName())));
    }
    grants.forEach(held::remove);
    user.clearGrants().addAllGrants(held);
  }
}
