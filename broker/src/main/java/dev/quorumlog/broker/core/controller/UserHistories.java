package dev.quorumlog.broker.core.controller;

import com.google.common.collect.ImmutableSet;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.UserVersions;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserHistory;
import dev.quorumlog.internal.UserOffer;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.internal.UserVersion;
import dev.quorumlog.v1.AclRule;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each change to a user a version, and takes back those that a recovery rolled back. */
record UserHistories(ClusterMetadata metadata) {
  private static final Logger LOG = LoggerFactory.getLogger(UserHistories.class);
  private static final int MAX_DELETED_USERS = 10_000;

  /** Goes with a change to these users, in the same decision. */
  void changed(Set<String> names, List<Row> rows) {
    if (!metadata.hasFormat(UserVersions.FORMAT)) {
      return;
    }
    List<UserHistory> deleted = deleted();
    deleted.stream()
        .sorted(Comparator.comparing(UserHistory::getVersion, UserVersions.ORDER))
        .limit(Math.max(0, deleted.size() - MAX_DELETED_USERS))
        .forEach(oldest -> rows.add(MetadataRows.of(oldest).removal()));
    int generation = metadata.cluster().getFirstGeneration();
    long sequence =
        metadata.userHistories().stream()
            .mapToLong(each -> each.getVersion().getSequence())
            .max()
            .orElse(0);
    for (String name : names) {
      UserHistory.Builder history = metadata.userHistory(name).toBuilder().setName(name);
      if (history.getVersion().getGeneration() != generation) {
        history.setBaseVersion(history.getVersion()).setBase(withoutSecrets(metadata.user(name)));
      }
      history.setVersion(
          UserVersion.newBuilder().setGeneration(generation).setSequence(++sequence));
      rows.add(MetadataRows.of(history.build()));
    }
  }

  Done merge(UserOffer offer, List<Row> rows) {
    if (!metadata.hasFormat(UserVersions.FORMAT)) {
      throw new RefusedException(Refusals.untilUpgraded("Merging changes to users"));
    }
    String name = offer.getUser().getName();
    UserHistory known = metadata.userHistory(name);
    boolean mayBeForgotten =
        !known.hasVersion() && metadata.user(name) == null && deleted().size() >= MAX_DELETED_USERS;
    if (mayBeForgotten || !UserVersions.isNews(offer.getVersion(), known)) {
      return Done.getDefaultInstance();
    }
    UserRecord user = offer.getUser();
    UserHistory.Builder history =
        UserHistory.newBuilder().setName(name).setVersion(offer.getVersion());
    if (UserVersions.isOvertaken(offer.getVersion(), known)) {
      user = combine(known.getBase(), offer.getUser(), metadata.user(name));
      history
          .setVersion(known.getVersion())
          .setBaseVersion(offer.getVersion())
          .setBase(withoutSecrets(offer.getUser()));
    }
    LOG.warn("A node has brought back a change to user {} that `cluster recover` had undone", name);
    rows.add(MetadataRows.of(user));
    rows.add(MetadataRows.of(history.build()));
    return Done.getDefaultInstance();
  }

  /** Both sides changed the user. What either took away is gone, and the newer password holds. */
  private static UserRecord combine(
      UserRecord base, UserRecord offered, @Nullable UserRecord current) {
    UserRecord.Builder user = UserRecord.newBuilder().setName(offered.getName());
    Set<AclRule> before = ImmutableSet.copyOf(base.getRulesList());
    Set<AclRule> theirs = ImmutableSet.copyOf(offered.getRulesList());
    // To deny is to take away.
    Set<AclRule> rules = new LinkedHashSet<>();
    theirs.stream().filter(rule -> rule.getDeny() && !before.contains(rule)).forEach(rules::add);
    if (current == null) {
      return user.addAllRules(rules).build();
    }
    current.getRulesList().stream()
        .filter(rule -> rule.getDeny() || theirs.contains(rule) || !before.contains(rule))
        .forEach(rules::add);
    user.addAllRules(rules);
    current.getGrantsList().stream()
        .filter(
            grant ->
                offered.getGrantsList().contains(grant) || !base.getGrantsList().contains(grant))
        .forEach(user::addGrants);
    UserRecord newer =
        current.getPassword().getStamp() == base.getPassword().getStamp() ? offered : current;
    return (newer.hasPassword() ? user.setPassword(newer.getPassword()) : user).build();
  }

  private static UserRecord withoutSecrets(@Nullable UserRecord user) {
    return user == null
        ? UserRecord.getDefaultInstance()
        : user.toBuilder()
            .setPassword(Password.newBuilder().setStamp(user.getPassword().getStamp()))
            .build();
  }

  private List<UserHistory> deleted() {
    return metadata.userHistories().stream()
        .filter(each -> metadata.user(each.getName()) == null)
        .toList();
  }
}
