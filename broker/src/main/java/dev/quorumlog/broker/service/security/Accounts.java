package dev.quorumlog.broker.service.security;

import com.google.common.base.Suppliers;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.RuleIndex;
import dev.quorumlog.broker.contract.env.MetadataWatcher;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.UserInfo;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The users and rights that this node knows: those in its settings, and its copy of the cluster's.
 * The node's loop writes, and any thread reads without waiting.
 */
public final class Accounts implements MetadataWatcher {
  private static final Logger log = LoggerFactory.getLogger(Accounts.class);

  /**
   * How long a starting node distrusts the users on its disk, if it cannot reach the controller.
   */
  private static final long CATCH_UP_NANOS = TimeUnit.SECONDS.toNanos(5);

  private record Account(UserRecord record, RuleIndex rules) {}

  private final SecuritySettings settings;
  private final boolean checksRights;
  private final LongSupplier nanoClock;
  private final LongSupplier wallClock;
  private final Map<String, Account> stored = new ConcurrentHashMap<>();
  private final Map<Long, String> topicNames = new ConcurrentHashMap<>();
  private final Multiset<String> topics = ConcurrentHashMultiset.create();
  private final AuditLog audit = new AuditLog();
  private volatile boolean autoCreatesTopics;
  private volatile Supplier<RuleIndex> everyRule = indexOfAll();
  private volatile boolean caughtUp;
  private volatile OptionalLong loadedAtNanos = OptionalLong.empty();
  private boolean warnedOfOpenListeners;

  public Accounts(SecuritySettings settings, LongSupplier nanoClock) {
    this(settings, nanoClock, System::currentTimeMillis);
  }

  Accounts(SecuritySettings settings, LongSupplier nanoClock, LongSupplier wallClock) {
    this.wallClock = wallClock;
    this.nanoClock = nanoClock;
    this.settings = settings;
    checksRights = settings.checksRights();
  }

  @Override
  public void user(String name, @Nullable UserRecord record) {
    if (record == null) {
      stored.remove(name);
    } else {
      stored.put(name, new Account(record, new RuleIndex(AclRules.of(record))));
      if (!checksRights && settings.servesClients() && !warnedOfOpenListeners) {
        warnedOfOpenListeners = true;
        log.warn(
            "The cluster has users, but no listener of this broker has SASL, so its callers may do anything");
      }
    }
    everyRule = indexOfAll();
  }

  @Override
  public void topic(long id, @Nullable String name) {
    if (name != null) {
      topics.add(name);
    }
    String before = name == null ? topicNames.remove(id) : topicNames.put(id, name);
    if (before != null) {
      topics.remove(before);
    }
  }

  @Override
  public void settings(ClusterSettings cluster) {
    autoCreatesTopics = cluster.autoCreateTopics();
    if (loadedAtNanos.isEmpty()) {
      loadedAtNanos = OptionalLong.of(nanoClock.getAsLong());
    }
  }

  /** The node has heard from the controller since it started. */
  public void caughtUp() {
    caughtUp = true;
  }

  /** Whether a sign-in still holds: its user has not since been deleted or given a new password. */
  public boolean stillHolds(Principal who) {
    if (who.stamp() < 0) {
      return true;
    }
    Password password = passwordOf(who.name());
    return password != null
        && (password.getStamp() == who.stamp() || password.getOld().getStamp() == who.stamp());
  }

  /** What somebody may do now; null unless the sign-in {@link #stillHolds}. */
  public @Nullable Rights rightsOf(Principal who, String host) {
    if (!checksRights || who.equals(Principal.NODE)) {
      return Rights.ALL;
    }
    return stillHolds(who) ? rightsOf(who.name(), host) : null;
  }

  /** What whoever has signed in under a name may do from an address. */
  public Rights rightsOf(String name, String host) {
    if (!checksRights || settings.superUsers().contains(name)) {
      return Rights.ALL;
    }
    // To a node that has not heard from the controller, a missing rule proves nothing.
    RuleIndex guarded = settings.allowsEveryone() && caughtUp ? everyRule.get() : null;
    return trustsItsCopy() ? new Rights(held(name), host, guarded) : Rights.NONE;
  }

  /**
   * Whether a rule, for any host, lets the holder of a certificate act as a node. A certificate is
   * checked without its address, so a rule that denies this to one host denies it to all.
   */
  public boolean holdsClusterAction(String name) {
    List<RuleIndex> held = held(name);
    return new Rights(held, "", null).allowOnCluster(AclRule.Operation.CLUSTER_ACTION)
        && held.stream()
            .flatMap(
                rules -> rules.covering(AclRule.Resource.CLUSTER, AclRules.CLUSTER_NAME).stream())
            .noneMatch(
                rule ->
                    rule.getDeny() && AclRules.concerns(rule, AclRule.Operation.CLUSTER_ACTION));
  }

  /** The stored users, by name. */
  public Stream<UserRecord> records() {
    return byName().map(Account::record);
  }

  /** Every rule, among them those that grants stand for. */
  public Stream<AclRule> rules() {
    return byName().flatMap(account -> account.rules().rules().stream());
  }

  /** Null if this node knows no such topic. */
  public @Nullable String topicName(long id) {
    return topicNames.get(id);
  }

  public boolean hasTopic(String name) {
    return topics.contains(name);
  }

  /** Where what these users do is written. */
  public AuditLog audit() {
    return audit;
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
   * Makes the refusals for what is looked up from now on. Clients give up at once on these, so a
   * node that may have missed a change while it was down says instead that it cannot tell yet.
   */
  public BiFunction<ErrorCode, String, Refusal> refusals() {
    return caughtUp
        ? Refusals::of
        : (code, message) ->
            Refusals.of(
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

  /** It has an old password only while that works. */
  public @Nullable Password storedPassword(String name) {
    return trustsItsCopy() ? passwordOf(name) : null;
  }

  long nowMillis() {
    return wallClock.getAsLong();
  }

  private @Nullable Password passwordOf(String name) {
    Account account = stored.get(name);
    if (account == null || !account.record().hasPassword()) {
      return null;
    }
    Password password = account.record().getPassword();
    return password.hasOld() && password.getOldUntilMs() <= nowMillis()
        ? password.toBuilder().clearOld().clearOldUntilMs().build()
        : password;
  }

  private List<RuleIndex> held(String name) {
    return name.equals(AclRules.ANY)
        ? List.of(indexOf(name))
        : List.of(indexOf(name), indexOf(AclRules.ANY));
  }

  /** Made on first use, since few clusters need it and users change many at a time. */
  private Supplier<RuleIndex> indexOfAll() {
    return Suppliers.memoize(() -> new RuleIndex(rules().toList()));
  }

  private RuleIndex indexOf(String name) {
    Account account = stored.get(name);
    return account == null ? RuleIndex.EMPTY : account.rules();
  }

  private Stream<Account> byName() {
    return new TreeMap<>(stored).values().stream();
  }

  /** A user may have been deleted while the node was down. */
  private boolean trustsItsCopy() {
    return caughtUp
        || (loadedAtNanos.isPresent()
            && nanoClock.getAsLong() - loadedAtNanos.getAsLong() >= CATCH_UP_NANOS);
  }

  private UserInfo describe(String name) {
    Password password = passwordOf(name);
    Account account = stored.get(name);
    var user =
        UserInfo.newBuilder().setName(name).setSuperUser(settings.superUsers().contains(name));
    if (isDefinedByNode(name)) {
      user.setSource(UserInfo.Source.NODE);
    } else if (password != null) {
      user.setSource(UserInfo.Source.CLUSTER).setOldPasswordUntilMs(password.getOldUntilMs());
    }
    if (account != null) {
      user.addAllGrants(account.record().getGrantsList())
          .addAllRules(account.record().getRulesList());
    }
    return user.build();
  }
}
