package dev.quorumlog.broker.contract.settings;

import com.google.common.base.Enums;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * One node's checked settings for TLS, users and rights. It holds secrets, and never prints them.
 */
public final class SecuritySettings {
  private static final String USER = "User:";

  private final Map<ListenerName, Protocol> protocols;
  private final boolean servesClients;
  private final KeySource keys;
  private final KeySource trust;
  private final Pattern peerSubjects;
  private final ImmutableList<String> mechanisms;
  private final ImmutableSortedMap<String, String> passwords;
  private final ImmutableSortedSet<String> superUsers;
  private final List<String> warnings = new ArrayList<>();

  SecuritySettings(Map<ListenerName, HostAndPort> listeners, Function<Setting, String> values) {
    protocols = parseProtocols(values.apply(Setting.PROTOCOLS));
    protocols.keySet().retainAll(listeners.keySet());
    keys = keys(values);
    trust = trust(values);
    peerSubjects = parsePattern(values.apply(Setting.PEER_SUBJECTS));
    mechanisms = ImmutableList.copyOf(Text.items(values.apply(Setting.MECHANISMS)));
    passwords = JaasUsers.parse(values.apply(Setting.JAAS));
    superUsers = parseSuperUsers(values.apply(Setting.SUPER_USERS));
    requireKeys();
    if (!Boolean.parseBoolean(values.apply(Setting.ALLOW_PLAINTEXT))) {
      listeners.forEach(this::refuseIfOpenToNetwork);
    }
    servesClients = listeners.size() > 1;
    findGaps(values);
  }

  public Protocol protocol(ListenerName listener) {
    return protocols.getOrDefault(listener, Protocol.PLAINTEXT);
  }

  /** Whether rights are checked, which they are on every listener once any has a sign-in. */
  public boolean checksRights() {
    return protocols.values().stream().anyMatch(Protocol::hasSignIn);
  }

  /** False for a dedicated controller. */
  public boolean servesClients() {
    return servesClients;
  }

  public KeySource keys() {
    return keys;
  }

  public KeySource trust() {
    return trust;
  }

  /** What the subject of another node's certificate must match. */
  public Pattern peerSubjects() {
    return peerSubjects;
  }

  public ImmutableList<String> mechanisms() {
    return mechanisms;
  }

  /** The passwords of the users that this node defines, by name. */
  public ImmutableSortedMap<String, String> passwords() {
    return passwords;
  }

  public ImmutableSortedSet<String> superUsers() {
    return superUsers;
  }

  List<String> warnings() {
    return warnings;
  }

  private void requireKeys() {
    protocols.forEach(
        (listener, protocol) -> {
          if (protocol.hasTls() && !keys.isSet()) {
            throw new InvalidSettingException(
                "%s:%s needs this node's key and certificate. Set ssl.keystore.location."
                    .formatted(listener, protocol));
          }
        });
    // The JDK's own authorities would let anybody with a public certificate act as a node.
    if (protocol(ListenerName.PEER).hasTls() && !trust.isSet()) {
      throw new InvalidSettingException(
          "PEER:SSL needs the authority that signs the nodes' certificates. Set ssl.truststore.location.");
    }
  }

  private void refuseIfOpenToNetwork(ListenerName listener, HostAndPort address) {
    Protocol locked = listener == ListenerName.PEER ? Protocol.SSL : Protocol.SASL_SSL;
    String host = address.getHost();
    boolean loopback =
        host.equals("localhost")
            || (InetAddresses.isInetAddress(host)
                && InetAddresses.forString(host).isLoopbackAddress());
    if (!loopback && protocol(listener) != locked) {
      throw new InvalidSettingException(
          ("%s://%s would be open to the network without %s. Put %s:%s in listener.security.protocol.map or, on a network"
                  + " that you trust, set allow.plaintext.listeners=true.")
              .formatted(
                  listener,
                  address,
                  protocol(listener).hasSignIn() ? "TLS" : "authentication",
                  listener,
                  locked));
    }
  }

  private void findGaps(Function<Setting, String> values) {
    if (protocol(ListenerName.PEER).hasTls() && values.apply(Setting.PEER_SUBJECTS).isEmpty()) {
      warnings.add(
          "ssl.peer.subject.pattern is unset, so any certificate from the trust store's authorities lets its holder act as a node.");
    }
    if (servesClients && !checksRights() && (!passwords.isEmpty() || !superUsers.isEmpty())) {
      warnings.add(
          "sasl.jaas.config and super.users have no effect, since listener.security.protocol.map gives no listener SASL. Anybody may do anything.");
    }
    if (keys.isSet() && protocols.values().stream().noneMatch(Protocol::hasTls)) {
      warnings.add(
          keys.setting()
              + " has no effect, since listener.security.protocol.map gives no listener TLS.");
    }
    if (checksRights() && !protocol(ListenerName.PEER).hasTls()) {
      warnings.add(
          "PEER is PLAINTEXT, so whoever reaches that port can act as a node and needs no rights.");
    }
    if (checksRights() && superUsers.isEmpty()) {
      warnings.add(
          "super.users is empty, so only a stored user with admin rights on the cluster can administer this node.");
    }
  }

  private static Map<ListenerName, Protocol> parseProtocols(String value) {
    var protocols = new EnumMap<ListenerName, Protocol>(ListenerName.class);
    for (String item : Text.items(value)) {
      List<String> parts =
          Splitter.on(':').limit(2).trimResults().splitToList(item.toUpperCase(Locale.ROOT));
      Protocol protocol =
          parts.size() == 2 ? Enums.getIfPresent(Protocol.class, parts.get(1)).orNull() : null;
      if (protocol == null) {
        throw badProtocol(
            item, "write it as NAME:PROTOCOL, with PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
      }
      ListenerName listener = ListenerName.named(parts.get(0)).orElse(null);
      if (listener == null) {
        // Kafka's files list SSL:SSL and the like whether or not they use them.
        if (protocol != Protocol.PLAINTEXT && !parts.get(0).equals(parts.get(1))) {
          throw badProtocol(item, "the name must be KAFKA, GRPC, HTTP or PEER");
        }
      } else if (listener == ListenerName.PEER && protocol.hasSignIn()) {
        throw badProtocol(item, "nodes know each other by their certificates, so write PEER:SSL");
      } else if (protocols.computeIfAbsent(listener, first -> protocol) != protocol) {
        throw badProtocol(item, "the " + listener + " listener already has another protocol");
      }
    }
    return protocols;
  }

  private static InvalidSettingException badProtocol(String item, String reason) {
    return new InvalidSettingException(
        "listener.security.protocol.map cannot hold " + Text.quote(item) + ": " + reason + ".");
  }

  private static KeySource keys(Function<Setting, String> values) {
    String key = values.apply(Setting.KEY_TEXT);
    String chain = values.apply(Setting.CHAIN_TEXT);
    if (key.isEmpty() != chain.isEmpty()) {
      throw new InvalidSettingException(
          "ssl.keystore.key and ssl.keystore.certificate.chain go together. Set both, or neither.");
    }
    return new KeySource(
        either(Setting.KEYSTORE, Setting.KEY_TEXT, values),
        values.apply(Setting.KEYSTORE_TYPE),
        values.apply(Setting.KEYSTORE),
        key + chain,
        values.apply(Setting.KEYSTORE_PASSWORD),
        values.apply(Setting.KEY_PASSWORD));
  }

  private static KeySource trust(Function<Setting, String> values) {
    return new KeySource(
        either(Setting.TRUSTSTORE, Setting.TRUST_TEXT, values),
        values.apply(Setting.TRUSTSTORE_TYPE),
        values.apply(Setting.TRUSTSTORE),
        values.apply(Setting.TRUST_TEXT),
        values.apply(Setting.TRUSTSTORE_PASSWORD),
        "");
  }

  /** The key of the one that is in use. */
  private static String either(Setting file, Setting text, Function<Setting, String> values) {
    if (values.apply(text).isEmpty()) {
      return file.key();
    }
    if (values.apply(file).isEmpty()) {
      return text.key();
    }
    throw new InvalidSettingException(
        file.key() + " and " + text.key() + " are both set. Keep one.");
  }

  private static Pattern parsePattern(String value) {
    try {
      return Pattern.compile(value.isEmpty() ? "(?s).*" : value);
    } catch (PatternSyntaxException e) {
      throw new InvalidSettingException(
          "ssl.peer.subject.pattern is not a regular expression: " + e.getDescription() + ".");
    }
  }

  private static ImmutableSortedSet<String> parseSuperUsers(String value) {
    ImmutableSortedSet.Builder<String> names = ImmutableSortedSet.naturalOrder();
    for (String item : Splitter.on(';').trimResults().omitEmptyStrings().split(value)) {
      if (!item.matches("(?i)" + USER + "[\\w.@-]+")) {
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
