package dev.quorumlog.broker.security;

import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.metadata.MetadataWatcher;
import dev.quorumlog.broker.settings.ClusterSettings;
import dev.quorumlog.broker.settings.SecuritySettings;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.UserInfo;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The users and rights that this node knows: those in its settings, and its copy of the cluster's.
 * The node's loop writes, and any thread reads without waiting.
 */
public final class Accounts implements MetadataWatcher {
  /** The stamp of every password in the settings. Those of stored passwords are positive. */
  static final long NODE_STAMP = -1;

  private record Account(UserRecord record, Rights rights) {}

  private final SecuritySettings settings;
  private final boolean checksRights;
  private final Map<String, Account> stored = new ConcurrentHashMap<>();
  private final Map<Long, String> topicNames = new ConcurrentHashMap<>();
  private volatile boolean autoCreatesTopics;
  private volatile boolean caughtUp;

  public Accounts(SecuritySettings settings) {
    this.settings = settings;
    checksRights = settings.checksRights();
  }

  @Override
  public void user(String name, @Nullable UserRecord record) {
    if (record == null) {
      stored.remove(name);
    } else {
      stored.put(name, new Account(record, new Rights(record.getGrantsList())));
    }
  }

  @Override
  public void topic(long id, @Nullable String name) {
    if (name == null) {
      topicNames.remove(id);
    } else if (checksRights) {
      topicNames.put(id, name);
    }
  }

  @Override
  public void settings(ClusterSettings cluster) {
    autoCreatesTopics = cluster.autoCreateTopics();
  }

  /** The node has heard from the controller since it started. */
  public void caughtUp() {
    caughtUp = true;
  }

  /** What somebody may do now; null if that user has since been deleted or given a new password. */
  public @Nullable Rights rightsOf(Principal who) {
    if (!checksRights || who.equals(Principal.NODE)) {
      return Rights.ALL;
    }
    Account account = stored.get(who.name());
    boolean current =
        who.equals(Principal.ANONYMOUS)
            || who.stamp() == NODE_STAMP
            || (account != null && account.record().getPassword().getStamp() == who.stamp());
    if (!current) {
      return null;
    }
    if (settings.superUsers().contains(who.name())) {
      return Rights.ALL;
    }
    return account == null ? Rights.NONE : account.rights();
  }

  /** Null if this node knows no such topic. */
  public @Nullable String topicName(long id) {
    return topicNames.get(id);
  }

  public boolean checksRights() {
    return checksRights;
  }

  public boolean autoCreatesTopics() {
    return autoCreatesTopics;
  }

  /** Whether the settings define the user, and so hide any stored password. */
  public boolean isDefinedByNode(String name) {
    return settings.passwords().containsKey(name);
  }

  /**
   * A refusal as a client should get it. Clients give up at once on these, so a node that may have
   * missed a change while it was down says instead that it cannot tell yet.
   */
  public Refusal refusal(ErrorCode code, String message) {
    return caughtUp
        ? Refusals.of(code, message)
        : Refusals.of(
            ErrorCode.BROKER_NOT_AVAILABLE,
            message
                + " But this broker has not reached the controller since it started, and may be out of date.");
  }

  /** Everybody who has a password or a right, by name. */
  public List<UserInfo> list() {
    var names = new TreeSet<>(stored.keySet());
    names.addAll(settings.passwords().keySet());
    names.addAll(settings.superUsers());
    return names.stream().map(this::describe).toList();
  }

  @Nullable Password storedPassword(String name) {
    Account account = stored.get(name);
    return account != null && account.record().hasPassword()
        ? account.record().getPassword()
        : null;
  }

  private UserInfo describe(String name) {
    Account account = stored.get(name);
    var user =
        UserInfo.newBuilder().setName(name).setSuperUser(settings.superUsers().contains(name));
    if (isDefinedByNode(name)) {
      user.setSource(UserInfo.Source.NODE);
    } else if (storedPassword(name) != null) {
      user.setSource(UserInfo.Source.CLUSTER);
    }
    return (account == null ? user : user.addAllGrants(account.record().getGrantsList())).build();
  }
}
