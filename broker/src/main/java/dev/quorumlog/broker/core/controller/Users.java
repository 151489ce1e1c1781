package dev.quorumlog.broker.core.controller;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.internal.UserResults;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.DeleteAclsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Decides changes to users and their rights. A user and its rights are one row. */
record Users(ClusterMetadata metadata) {
  private static final int MAX_USERS = 10_000;
  private static final int MAX_RULES = 100_000;
  private static final int MAX_DECISION_BYTES = 8 << 20;

  /** Filters times rules. The node does nothing else meanwhile. */
  private static final int MAX_COMPARISONS = 10_000_000;

  Done change(UserChange change, List<Row> rows) {
    var draft = new Draft();
    draft.put(UserEdits.apply(draft.user(change.getUser()), change));
    draft.writeTo(rows);
    return Done.getDefaultInstance();
  }

  /** Each change is made or refused by itself, and all that are made take effect together. */
  UserResults changeMany(UserChanges changes, List<Row> rows) {
    var draft = new Draft();
    var answer = UserResults.newBuilder();
    for (UserChange change : changes.getChangesList()) {
      try {
        draft.put(UserEdits.apply(draft.user(change.getUser()), change));
        answer.addResults(Refusal.getDefaultInstance());
      } catch (RefusedException e) {
        answer.addResults(e.refusal());
      }
    }
    if (changes.getDeletionsCount() > 0) {
      answer.setDeleted(delete(changes.getDeletionsList(), draft));
    }
    draft.writeTo(rows);
    return answer.build();
  }

  private DeleteAclsResponse delete(List<AclFilter> filters, Draft draft) {
    Map<String, List<AclRule>> rules = new TreeMap<>();
    Map<String, Set<AclRule>> doomed = new TreeMap<>();
    var answer = DeleteAclsResponse.newBuilder();
    long comparisons = 0;
    long answerBytes = 0;
    for (AclFilter filter : filters) {
      var deleted = answer.addResultsBuilder();
      for (String name :
          filter.hasPrincipal()
              ? List.of(AclRules.userOf(filter.getPrincipal()))
              : metadata.userNames()) {
        List<AclRule> held = rules.computeIfAbsent(name, first -> AclRules.of(draft.user(name)));
        for (AclRule rule : held) {
          if (AclRules.matches(filter, rule)) {
            deleted.addRules(rule);
            doomed.computeIfAbsent(name, first -> new LinkedHashSet<>()).add(rule);
            answerBytes += rule.getSerializedSize();
          }
        }
        comparisons += held.size() + 1;
        if (comparisons > MAX_COMPARISONS || answerBytes > MAX_DECISION_BYTES) {
          throw tooMuchAtOnce();
        }
      }
    }
    doomed.forEach((name, gone) -> draft.put(UserEdits.without(draft.user(name), gone)));
    return answer.build();
  }

  private static RefusedException tooMuchAtOnce() {
    return new RefusedException(
        ErrorCode.POLICY_VIOLATION,
        "The request touches too many rules at once, so nothing was changed. Name fewer users, rules or filters.");
  }

  /** The users as one decision leaves them. */
  private final class Draft {
    private final Map<String, UserRecord> changed = new TreeMap<>();
    private int users = metadata.userNames().size();
    private int rules =
        metadata.userNames().stream().mapToInt(name -> user(name).getRulesCount()).sum();

    UserRecord user(String name) {
      UserRecord known = changed.getOrDefault(name, metadata.user(name));
      return known == null ? UserRecord.newBuilder().setName(name).build() : known;
    }

    void put(UserRecord user) {
      UserRecord old = user(user.getName());
      int moreUsers = Boolean.compare(MetadataRows.hasRow(user), MetadataRows.hasRow(old));
      int moreRules = user.getRulesCount() - old.getRulesCount();
      if (moreUsers > 0 && users >= MAX_USERS) {
        throw new RefusedException(
            ErrorCode.POLICY_VIOLATION,
            "The cluster has " + MAX_USERS + " users, which is its limit.");
      }
      // A deletion that breaks a grant up adds rules, and must never be refused for that.
      if (moreRules > 0
          && user.getGrantsCount() >= old.getGrantsCount()
          && rules + moreRules > MAX_RULES) {
        throw new RefusedException(
            ErrorCode.POLICY_VIOLATION,
            "The cluster may have %d rules, so user %s gets no more. Use prefixes instead."
                .formatted(MAX_RULES, quote(user.getName())));
      }
      users += moreUsers;
      rules += moreRules;
      changed.put(user.getName(), user);
    }

    void writeTo(List<Row> rows) {
      if (changed.values().stream().mapToLong(UserRecord::getSerializedSize).sum()
          > MAX_DECISION_BYTES) {
        throw tooMuchAtOnce();
      }
      new UserHistories(metadata).changed(changed.keySet(), rows);
      changed.values().forEach(user -> rows.add(MetadataRows.of(user)));
    }
  }
}
