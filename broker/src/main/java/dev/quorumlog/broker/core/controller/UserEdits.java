package dev.quorumlog.broker.core.controller;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.internal.CredentialChange;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Grant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What each kind of change does to one user's row. */
final class UserEdits {
  private static final int MAX_GRANTS = 1_000;
  private static final int MAX_RULES = 10_000;

  private UserEdits() {}

  /** Throws {@link RefusedException}. */
  static UserRecord apply(UserRecord old, UserChange change) {
    UserRecord.Builder user = old.toBuilder();
    switch (change.getChangeCase()) {
      case CREATE -> create(user, change.getCreate());
      case REPLACE -> user.setPassword(change.getReplace());
      case ROTATE -> rotate(user, change.getRotate());
      case RETIRE -> retire(user);
      case CREDENTIALS -> alterCredentials(user, change.getCredentials());
      case GRANT -> grant(user, change.getGrant().getGrantsList());
      case REVOKE -> revoke(user, change.getRevoke().getGrantsList());
      case MERGE -> merge(user, change.getMerge());
      case OVERWRITE -> merge(user.clear().setName(old.getName()), change.getOverwrite());
      case DELETE -> delete(user);
      case CHANGE_NOT_SET ->
          throw new RefusedException(
              ErrorCode.UNSUPPORTED_VERSION, "The controller's release does not know this change.");
    }
    return user.build();
  }

  /** A grant that loses one of its rules gives way to the others. */
  static UserRecord without(UserRecord old, Set<AclRule> gone) {
    UserRecord.Builder user = old.toBuilder().clearGrants().clearRules();
    Set<AclRule> left = new LinkedHashSet<>(old.getRulesList());
    for (Grant grant : old.getGrantsList()) {
      List<AclRule> meant = AclRules.of(old.getName(), grant);
      if (meant.stream().noneMatch(gone::contains)) {
        user.addGrants(grant);
      } else {
        left.addAll(meant);
      }
    }
    left.removeAll(gone);
    return user.addAllRules(left).build();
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

  /** The new password has the salts of the old, so the old must still be the one that was seen. */
  private static void rotate(UserRecord.Builder user, Password password) {
    Password seen = password.getOld();
    if (!user.getPassword().getSha256().equals(seen.getSha256())
        || !user.getPassword().getSha512().equals(seen.getSha512())) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE,
          "Somebody has just changed the password of user %s, so this change was not made."
              .formatted(quote(user.getName())));
    }
    user.setPassword(password);
  }

  private static void retire(UserRecord.Builder user) {
    if (!user.getPassword().hasOld()) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "User %s has no old password.".formatted(quote(user.getName())));
    }
    user.getPasswordBuilder().clearOld().clearOldUntilMs();
  }

  private static void alterCredentials(UserRecord.Builder user, CredentialChange change) {
    Password old = user.getPassword();
    if ((change.getRemoveSha256() && !old.hasSha256())
        || (change.getRemoveSha512() && !old.hasSha512())) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "User %s has no credential for that mechanism.".formatted(quote(user.getName())));
    }
    Password set = change.getSet();
    Password.Builder next = set.toBuilder();
    // Whoever replaces a password that CreateUser made does not expect half of it to live on.
    boolean keepsTheRest = old.getByMechanism() || !(set.hasSha256() || set.hasSha512());
    if (keepsTheRest && old.hasSha256() && !set.hasSha256() && !change.getRemoveSha256()) {
      next.setSha256(old.getSha256());
    }
    if (keepsTheRest && old.hasSha512() && !set.hasSha512() && !change.getRemoveSha512()) {
      next.setSha512(old.getSha512());
    }
    boolean onlyAdds =
        user.hasPassword()
            && (!old.hasSha256() || old.getSha256().equals(next.getSha256()))
            && (!old.hasSha512() || old.getSha512().equals(next.getSha512()));
    if (next.hasSha256() || next.hasSha512()) {
      user.setPassword(next.setByMechanism(true).setStamp((onlyAdds ? old : set).getStamp()));
    } else {
      user.clearPassword();
    }
  }

  private static void delete(UserRecord.Builder user) {
    if (!MetadataRows.hasRow(user)) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "The cluster stores no user %s. `quorumlog user list` shows where each one is defined."
              .formatted(quote(user.getName())));
    }
    user.clearPassword().clearGrants().clearRules();
  }

  private static void merge(UserRecord.Builder user, UserRecord more) {
    if (more.hasPassword() && !user.hasPassword()) {
      user.setPassword(more.getPassword());
    }
    grant(user, more.getGrantsList());
    Set<AclRule> held = union(user.getRulesList(), more.getRulesList(), MAX_RULES, "rules");
    user.clearRules().addAllRules(held);
  }

  private static void grant(UserRecord.Builder user, List<Grant> grants) {
    Set<Grant> held = union(user.getGrantsList(), grants, MAX_GRANTS, "rights");
    user.clearGrants().addAllGrants(held);
  }

  private static <T> Set<T> union(List<T> old, List<T> more, int limit, String kind) {
    Set<T> held = new LinkedHashSet<>(old);
    if (held.addAll(more) && held.size() > limit) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "A user may hold %d %s. Give them by prefix instead.".formatted(limit, kind));
    }
    return held;
  }

  /**
   * A right that was never granted is refused, since whoever mistyped it believes it gone. For the
   * same reason, rules that repeat the grant go with it.
   */
  private static void revoke(UserRecord.Builder user, List<Grant> grants) {
    Set<Grant> held = new LinkedHashSet<>(user.getGrantsList());
    if (!held.containsAll(grants)) {
      throw new RefusedException(
          ErrorCode.RESOURCE_NOT_FOUND,
          "User %s was not granted all of these rights, so none is revoked. Name them as `quorumlog acl list` does."
              .formatted(quote(user.getName())));
    }
    Set<AclRule> rules = new LinkedHashSet<>(user.getRulesList());
    for (Grant grant : grants) {
      held.remove(grant);
      AclRules.of(user.getName(), grant).forEach(rules::remove);
    }
    user.clearGrants().addAllGrants(held).clearRules().addAllRules(rules);
  }
}
