package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * How one listener is locked: its own {@code listener.name.*} settings, over the node's. It holds
 * secrets, and never prints them.
 */
public final class ListenerSettings {
  /** Whether a client must show a certificate. One that is shown must be trusted. */
  public enum ClientAuth {
    NONE,
    REQUESTED,
    REQUIRED
  }

  /** A listener's own value, and the whole key that gave it. */
  record Own(String key, String value) {}

  private final ListenerName name;
  private final Protocol protocol;
  private final Map<String, Own> own;
  private final Function<Setting, String> node;
  private final KeySource keys;
  private final KeySource trust;
  private final Optional<Pattern> peerSubjects;
  private final PrincipalRules principalRules;
  private final Optional<TokenSettings> tokens;
  private final ImmutableSortedMap<String, String> passwords;

  /** {@code own} is by {@code [MECHANISM.]KEY}. */
  ListenerSettings(
      ListenerName name,
      Protocol protocol,
      Map<String, Own> own,
      Function<Setting, String> node,
      Problems problems) {
    this.name = name;
    this.protocol = protocol;
    this.own = own;
    this.node = node;
    keys = readKeys(problems);
    trust = readTrust(problems);
    peerSubjects =
        problems.check(keyOf(Setting.PEER_SUBJECTS), this::readPeerSubjects, Optional.empty());
    principalRules =
        problems.check(
            keyOf(Setting.PRINCIPAL_RULES),
            () -> PrincipalRules.parse(text(Setting.PRINCIPAL_RULES)),
            PrincipalRules.DEFAULT);
    tokens = problems.check(keyOf(Setting.MECHANISMS), this::readTokens, Optional.empty());
    passwords = readPasswords(problems);
    if (protocol.hasTls() && !keys.isSet() && !problems.has(keys.setting())) {
      problems.add(
          Setting.PROTOCOLS.key(),
          "%s:%s needs this node's key and certificate. Set ssl.keystore.location."
              .formatted(name, protocol));
    }
    // The JDK's own authorities would let in anybody with a public certificate.
    if (clientAuth() != ClientAuth.NONE && !trust.isSet() && !problems.has(trust.setting())) {
      problems.add(
          Setting.PROTOCOLS.key(),
          "%s:%s needs the authority that signs the %s certificates. Set ssl.truststore.location."
              .formatted(name, protocol, name.equals(ListenerName.PEER) ? "nodes'" : "clients'"));
    }
  }

  public ListenerName name() {
    return name;
  }

  public Protocol protocol() {
    return protocol;
  }

  /** As in Kafka, the node's ssl.client.auth does not reach a listener that has SASL. */
  public ClientAuth clientAuth() {
    if (!protocol.hasTls()
        || (protocol.hasSignIn() && !own.containsKey(Setting.CLIENT_AUTH.key()))) {
      return ClientAuth.NONE;
    }
    return name.equals(ListenerName.PEER)
        ? ClientAuth.REQUIRED
        : ClientAuth.valueOf(text(Setting.CLIENT_AUTH).toUpperCase(Locale.ROOT));
  }

  public KeySource keys() {
    return keys;
  }

  public KeySource trust() {
    return trust;
  }

  /** What the subject of another node's certificate may match. */
  public Optional<Pattern> peerSubjects() {
    return peerSubjects;
  }

  public PrincipalRules principalRules() {
    return principalRules;
  }

  /** Empty unless it takes OAUTHBEARER. */
  public Optional<TokenSettings> tokens() {
    return tokens;
  }

  /** Whether its clients can be anybody but ANONYMOUS. */
  public boolean namesUsers() {
    return !name.equals(ListenerName.PEER)
        && (protocol.hasSignIn() || clientAuth() != ClientAuth.NONE);
  }

  /** How soon a client must sign in again; 0 for never. */
  public long maxSessionMillis(String mechanism) {
    return Long.parseLong(text(mechanism, Setting.MAX_SESSION_MILLIS));
  }

  public List<String> tlsVersions() {
    return Text.items(text(Setting.TLS_VERSIONS));
  }

  /** Empty for the JDK's choice. */
  public List<String> cipherSuites() {
    return Text.items(text(Setting.CIPHER_SUITES));
  }

  /** The key that gave {@link #cipherSuites}, for messages. */
  public String cipherSuitesKey() {
    return keyOf(Setting.CIPHER_SUITES);
  }

  public ImmutableList<String> mechanisms() {
    return ImmutableList.copyOf(Text.items(text(Setting.MECHANISMS)));
  }

  /** The passwords of the users that the settings define for this listener, by name. */
  public ImmutableSortedMap<String, String> passwords() {
    return passwords;
  }

  public int maxConnections() {
    return Integer.parseInt(text(Setting.MAX_CONNECTIONS));
  }

  /** The listener's own limit, which holds besides that of the node. */
  public int connectionsPerSecond() {
    Own limit = own.get(Setting.CONNECTION_RATE.key());
    return limit == null ? Integer.MAX_VALUE : Integer.parseInt(limit.value());
  }

  String text(Setting setting) {
    Own given = own.get(setting.key());
    return given == null ? node.apply(setting) : given.value();
  }

  /** The value for one SASL mechanism. */
  String text(String mechanism, Setting setting) {
    Own given = own.get(Text.key(mechanism) + "." + setting.key());
    return given == null ? text(setting) : given.value();
  }

  /** The whole key that gave {@link #text}. */
  String keyOf(Setting setting) {
    Own given = own.get(setting.key());
    return given == null ? setting.key() : given.key();
  }

  private Optional<TokenSettings> readTokens() {
    return protocol.hasSignIn() && mechanisms().contains(TokenSettings.MECHANISM)
        ? Optional.of(TokenSettings.of(setting -> text(TokenSettings.MECHANISM, setting)))
        : Optional.empty();
  }

  private Optional<Pattern> readPeerSubjects() {
    String pattern = text(Setting.PEER_SUBJECTS);
    try {
      return pattern.isEmpty() ? Optional.empty() : Optional.of(Pattern.compile(pattern));
    } catch (PatternSyntaxException e) {
      throw new InvalidSettingException(
          "ssl.peer.subject.pattern is not a regular expression: " + e.getDescription() + ".");
    }
  }

  private ImmutableSortedMap<String, String> readPasswords(Problems problems) {
    Map<String, String> none = Map.of();
    var users =
        new TreeMap<>(
            problems.check(
                Setting.JAAS.key(), () -> JaasUsers.parse(node.apply(Setting.JAAS)), none));
    own.forEach(
        (key, given) -> {
          if (key.endsWith(Setting.JAAS.key())) {
            users.putAll(
                problems.check(given.key(), () -> JaasUsers.ofListener(given.value()), none));
          }
        });
    return ImmutableSortedMap.copyOfSorted(users);
  }

  private KeySource readKeys(Problems problems) {
    String key = text(Setting.KEY_TEXT);
    String chain = text(Setting.CHAIN_TEXT);
    if (key.isEmpty() != chain.isEmpty()) {
      problems.add(
          keyOf(key.isEmpty() ? Setting.CHAIN_TEXT : Setting.KEY_TEXT),
          "ssl.keystore.key and ssl.keystore.certificate.chain go together. Set both, or neither.");
    }
    return new KeySource(
        either(Setting.KEYSTORE, Setting.KEY_TEXT, problems),
        text(Setting.KEYSTORE_TYPE),
        text(Setting.KEYSTORE),
        key + chain,
        text(Setting.KEYSTORE_PASSWORD),
        text(Setting.KEY_PASSWORD));
  }

  private KeySource readTrust(Problems problems) {
    return new KeySource(
        either(Setting.TRUSTSTORE, Setting.TRUST_TEXT, problems),
        text(Setting.TRUSTSTORE_TYPE),
        text(Setting.TRUSTSTORE),
        text(Setting.TRUST_TEXT),
        text(Setting.TRUSTSTORE_PASSWORD),
        "");
  }

  /** The key of the one that is in use. */
  private String either(Setting file, Setting pem, Problems problems) {
    if (text(pem).isEmpty()) {
      return keyOf(file);
    }
    if (!text(file).isEmpty()) {
      problems.add(keyOf(pem), keyOf(file) + " and " + keyOf(pem) + " are both set. Keep one.");
    }
    return keyOf(pem);
  }
}
