package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableCollection;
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

  /** Whether rights are checked, which they are on every listener once any has a sign-in. */
  public boolean checksRights() {
    return listeners().stream().anyMatch(listener -> listener.protocol().hasSignIn());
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
    if (peersHaveTls && listener(ListenerName.PEER).text(Setting.PEER_SUBJECTS).isEmpty()) {
      problems.warn(
          map,
          "ssl.peer.subject.pattern is unset, so any certificate from the trust store's authorities lets its holder act as a node.");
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
