package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableCollection;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.ImmutableSortedSet;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * One node's checked settings for TLS, users and rights. It holds secrets, and never prints them.
 */
public final class SecuritySettings {
  private static final String USER = "User:";
  private static final ImmutableList<String> KAFKAS_AUTHORIZERS =
      ImmutableList.of(
          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
          "kafka.security.authorizer.AclAuthorizer");

  /** How far a cluster has come in switching TLS on between its nodes. */
  public enum PeerStage {
    /** Takes both kinds of link, and dials in plaintext. */
    ACCEPT,
    /** Takes both, and dials with TLS. */
    DIAL,
    REQUIRE
  }

  private final ImmutableMap<ListenerName, ListenerSettings> listeners;
  private final boolean servesClients;
  private final PeerStage peerStage;
  private final ImmutableSortedMap<String, String> passwords;
  private final ImmutableSortedSet<String> superUsers;
  private final boolean hasAuthorizer;
  private final boolean allowsEveryone;
  private final boolean clientsHaveCertificates;
  private final int wrongPasswordMillis;

  SecuritySettings(
      Addresses addresses,
      Map<String, String> checked,
      Function<Setting, String> values,
      Problems problems) {
    listeners = new ListenerLocks(addresses, checked, values, problems).settings();
    servesClients = addresses.servesClients();
    peerStage = PeerStage.valueOf(values.apply(Setting.PEER_TLS).toUpperCase(Locale.ROOT));
    superUsers =
        problems.check(
            Setting.SUPER_USERS.key(),
            () -> parseSuperUsers(values.apply(Setting.SUPER_USERS)),
            ImmutableSortedSet.of());
    passwords =
        problems.check(
            Setting.JAAS.key(),
            () -> JaasUsers.parse(values.apply(Setting.JAAS)),
            ImmutableSortedMap.of());
    String authorizer = values.apply(Setting.AUTHORIZER);
    hasAuthorizer = !authorizer.isEmpty();
    if (hasAuthorizer && !KAFKAS_AUTHORIZERS.contains(authorizer)) {
      problems.add(
          Setting.AUTHORIZER.key(),
          KafkaKeys.plugIn(Setting.AUTHORIZER.key(), authorizer)
              + " Remove the line once its rules are ACLs here.");
    }
    allowsEveryone = Boolean.parseBoolean(values.apply(Setting.ALLOW_EVERYONE));
    // Any such line counts: a dedicated controller has the brokers' lines, but not their listeners.
    clientsHaveCertificates =
        !values.apply(Setting.CLIENT_AUTH).equals("none")
            || checked.entrySet().stream()
                .anyMatch(
                    line ->
                        line.getKey().endsWith(Setting.CLIENT_AUTH.key())
                            && !line.getValue().equals("none"));
    wrongPasswordMillis = Integer.parseInt(values.apply(Setting.WRONG_PASSWORD_MILLIS));
    findGaps(addresses, values, problems);
  }

  /** Those that this node opens. */
  public ImmutableCollection<ListenerSettings> listeners() {
    return listeners.values();
  }

  public ListenerSettings listener(ListenerName name) {
    return requireNonNull(listeners.get(name));
  }

  public Protocol protocol(ListenerName name) {
    return listeners.containsKey(name) ? listener(name).protocol() : Protocol.PLAINTEXT;
  }

  /** Whether rights are checked, which they are on every listener once any names its users. */
  public boolean checksRights() {
    return hasAuthorizer || listeners().stream().anyMatch(ListenerSettings::namesUsers);
  }

  /** Whether what no rule is about is open to anybody. */
  public boolean allowsEveryone() {
    return allowsEveryone;
  }

  /**
   * Whether only a subject makes a certificate a node's, and a host does not. The first release
   * took none of the keys that add to the pattern here, so an upgrade cuts no node off.
   */
  public boolean namesItsNodes() {
    return hasAuthorizer
        || clientsHaveCertificates
        || listener(ListenerName.PEER).peerSubjects().isPresent();
  }

  public int wrongPasswordMillis() {
    return wrongPasswordMillis;
  }

  /** False for a dedicated controller. */
  public boolean servesClients() {
    return servesClients;
  }

  /** It means something only if PEER has TLS. */
  public PeerStage peerStage() {
    return peerStage;
  }

  /** The passwords of the users that this node defines, by name. */
  public ImmutableSortedMap<String, String> passwords() {
    return passwords;
  }

  public ImmutableSortedSet<String> superUsers() {
    return superUsers;
  }

  private void findGaps(Addresses addresses, Function<Setting, String> values, Problems problems) {
    String map = Setting.PROTOCOLS.key();
    boolean peersHaveTls = protocol(ListenerName.PEER).hasTls();
    if (peersHaveTls && !namesItsNodes()) {
      problems.warn(
          map,
          "ssl.peer.subject.pattern is unset, so nodes are known by the hosts in their certificates, and one on a new host is refused until it is allowed cluster-action.");
    }
    if (peersHaveTls && peerStage != PeerStage.REQUIRE) {
      problems.warn(
          Setting.PEER_TLS.key(),
          "PEER takes plaintext links too, so whoever reaches that port can act as a node until peer.tls.stage is require.");
    }
    if (servesClients && !checksRights() && (!passwords.isEmpty() || !superUsers.isEmpty())) {
      problems.warn(
          map,
          "sasl.jaas.config and super.users have no effect, since listener.security.protocol.map gives no listener SASL. Anybody may do anything.");
    }
    if (!values.apply(Setting.JWKS).isEmpty()
        && servesClients
        && listeners().stream()
            .noneMatch(it -> it.mechanisms().contains(TokenSettings.MECHANISM))) {
      problems.warn(
          Setting.JWKS.key(),
          Setting.JWKS.key() + " has no effect, since sasl.enabled.mechanisms lacks OAUTHBEARER.");
    }
    if (checksRights() && allowsEveryone) {
      problems.warn(
          Setting.ALLOW_EVERYONE.key(),
          "allow.everyone.if.no.acl.found is true, so until there is a rule about the cluster, any client can administer it.");
    }
    KeySource keys = listener(ListenerName.PEER).keys();
    if (keys.isSet() && listeners().stream().noneMatch(it -> it.protocol().hasTls())) {
      problems.warn(
          keys.setting(),
          keys.setting()
              + " has no effect, since listener.security.protocol.map gives no listener TLS.");
    }
    if (!values.apply(Setting.CLIENT_AUTH).equals("none")
        && servesClients
        && listeners().stream()
            .filter(it -> !it.name().equals(ListenerName.PEER))
            .allMatch(it -> it.clientAuth() == ListenerSettings.ClientAuth.NONE)) {
      problems.warn(
          Setting.CLIENT_AUTH.key(),
          "ssl.client.auth has no effect, since no listener for clients is SSL. One with SASL_SSL needs listener.name.NAME.ssl.client.auth.");
    }
    Protocol betweenBrokers =
        protocol(addresses.names().resolve(addresses.names().betweenBrokers()));
    if (!peersHaveTls && (checksRights() || betweenBrokers != Protocol.PLAINTEXT)) {
      problems.warn(
          map,
          "PEER is PLAINTEXT, so records pass between nodes in the clear, and whoever reaches that port can act as a node and needs no rights.");
    }
    if (checksRights() && superUsers.isEmpty()) {
      problems.warn(
          Setting.SUPER_USERS.key(),
          "super.users is empty, so only a stored user with admin rights on the cluster can administer this node.");
    }
  }

  private static ImmutableSortedSet<String> parseSuperUsers(String value) {
    ImmutableSortedSet.Builder<String> names = ImmutableSortedSet.naturalOrder();
    for (String item : Splitter.on(';').trimResults().omitEmptyStrings().split(value)) {
      if (!item.matches("(?i)" + USER + "(?!.*," + USER + ").+")) {
        throw new InvalidSettingException(
            "super.users cannot hold "
                + Text.quote(item)
                + ": write User:NAME, with semicolons between users.");
      }
      names.add(item.substring(USER.length()));
    }
    return names.build();
  }
}
