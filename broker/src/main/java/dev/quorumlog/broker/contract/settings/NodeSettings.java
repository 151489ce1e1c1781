package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.net.HostAndPort;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** One node's checked settings. The factories throw {@link InvalidSettingException}. */
public final class NodeSettings {
  private final ImmutableSortedMap<String, String> values;
  private final ImmutableList<String> warnings;
  private final Addresses addresses;
  private final SecuritySettings security;
  private final ConnectionLimits connectionLimits;

  private NodeSettings(Map<String, String> values, Problems problems) {
    this.values = ImmutableSortedMap.copyOf(values);

    require(Setting.BROKER_ID, "1", problems);
    require(Setting.LOG_DIRS, "/var/lib/quorumlog", problems);
    if (!text(Setting.LOG_DIRS).isEmpty() && Text.items(text(Setting.LOG_DIRS)).size() != 1) {
      problems.add(
          Setting.LOG_DIRS.key(),
          "log.dirs must name one directory, not "
              + Text.quote(text(Setting.LOG_DIRS))
              + ". Run a broker for each disk, or join the disks into one volume.");
    }
    int id = text(Setting.BROKER_ID).isEmpty() ? -1 : nodeId();
    addresses = Addresses.of(id, isBroker(), this::text, problems);
    if (!isController() && voters().containsKey(id) && !problems.has(Setting.VOTERS.key())) {
      problems.add(
          Setting.VOTERS.key(),
          "This node has process.roles=broker, so controller.quorum.voters must list"
              + " the controllers, and not this node.");
    }
    for (String host : Text.items(text(Setting.HTTP_HOSTS))) {
      if (!host.matches("\\*|[\\w.-]+(:\\d+)?")) {
        problems.add(
            Setting.HTTP_HOSTS.key(),
            "http.allowed.hosts takes whole host names, such as logs.example, or * alone. It cannot hold "
                + Text.quote(host)
                + ".");
      }
    }
    security = new SecuritySettings(addresses, values, this::text, problems);
    connectionLimits = ConnectionLimits.of(this::text, problems);
    ClusterSettings local = cluster(ImmutableMap.of());
    if (local.groupMinSessionTimeoutMillis() > local.groupMaxSessionTimeoutMillis()) {
      problems.add(
          Setting.GROUP_MAX_SESSION.key(),
          "group.min.session.timeout.ms (%s) is above group.max.session.timeout.ms (%s)."
              .formatted(
                  local.groupMinSessionTimeoutMillis(), local.groupMaxSessionTimeoutMillis()));
    }
    warnings = ImmutableList.copyOf(problems.warnings());
  }

  /** Settings from a file, overridden by the environment, overridden by {@code --set}. */
  public static NodeSettings load(
      Optional<Path> file, Map<String, String> environment, Map<String, String> set) {
    return load(file, environment, set, (security, listener) -> Map.of());
  }

  /**
   * The same, with the problems of the key stores too.
   *
   * @param tryKeys gives what is wrong with a listener's TLS, by the key at fault
   */
  public static NodeSettings load(
      Optional<Path> file,
      Map<String, String> environment,
      Map<String, String> set,
      BiFunction<SecuritySettings, ListenerSettings, Map<String, String>> tryKeys) {
    var problems = new Problems();
    var settings = new NodeSettings(Layers.read(file, environment, set, problems), problems);
    for (ListenerSettings listener : settings.security.listeners()) {
      if (listener.keys().isSet() && !problems.has(listener.keyOf(Setting.KEYSTORE_PASSWORD))) {
        tryKeys.apply(settings.security, listener).forEach(problems::add);
      }
    }
    problems.throwIfAny();
    return settings;
  }

  /** What the operator should be told at start. */
  public List<String> warnings() {
    return warnings;
  }

  public int nodeId() {
    return Integer.parseInt(text(Setting.BROKER_ID));
  }

  public String dataDirectory() {
    return Text.items(text(Setting.LOG_DIRS)).get(0);
  }

  public boolean isBroker() {
    return text(Setting.ROLES).contains("broker");
  }

  public boolean isController() {
    return text(Setting.ROLES).contains("controller");
  }

  /** Empty if there is none. */
  public String rack() {
    return text(Setting.RACK);
  }

  /** The addresses to bind: every listener for a broker, else only {@link ListenerName#PEER}. */
  public ImmutableMap<ListenerName, HostAndPort> listeners() {
    return addresses.listeners();
  }

  /** The addresses to give out, for the same listeners as {@link #listeners}. */
  public ImmutableMap<ListenerName, HostAndPort> advertised() {
    return addresses.advertised();
  }

  /** The advertised address of KAFKA, or else of the first such listener; empty if none. */
  public String kafkaAddress() {
    HostAndPort usual = advertised().get(ListenerName.KAFKA);
    return usual != null
        ? usual.toString()
        : namedKafkaAddresses().values().stream().findFirst().orElse("");
  }

  /** The advertised address of each listener for Kafka's clients, unless KAFKA is the only one. */
  public ImmutableMap<String, String> namedKafkaAddresses() {
    ImmutableMap<String, String> named =
        advertised().entrySet().stream()
            .filter(listener -> listener.getKey().isKafka())
            .collect(
                ImmutableMap.toImmutableMap(
                    listener -> listener.getKey().name(),
                    listener -> listener.getValue().toString()));
    return named.size() == 1 && advertised().containsKey(ListenerName.KAFKA)
        ? ImmutableMap.of()
        : named;
  }

  public ImmutableSortedMap<Integer, HostAndPort> voters() {
    return addresses.voters();
  }

  public SecuritySettings security() {
    return security;
  }

  public int peerTimeoutMillis() {
    return Integer.parseInt(text(Setting.PEER_TIMEOUT));
  }

  public long storeMemoryBytes() {
    return Long.parseLong(text(Setting.STORE_MEMORY));
  }

  public long diskReserveBytes() {
    return Long.parseLong(text(Setting.DISK_RESERVE));
  }

  public boolean isConsoleReadOnly() {
    return Boolean.parseBoolean(text(Setting.CONSOLE_READ_ONLY));
  }

  /** The names under which clients may ask for the HTTP listener. */
  public List<String> httpHosts() {
    return Stream.concat(
            Stream.concat(listeners().values().stream(), advertised().values().stream())
                .map(HostAndPort::getHost),
            Text.items(text(Setting.HTTP_HOSTS)).stream())
        .toList();
  }

  public ConnectionLimits connectionLimits() {
    return connectionLimits;
  }

  /** The cluster-wide values in force on this node, given the overrides in the metadata. */
  public ClusterSettings cluster(Map<String, String> clusterOverrides) {
    return new ClusterSettings(values, clusterOverrides);
  }

  private String text(Setting setting) {
    return requireNonNull(values.getOrDefault(setting.key(), setting.defaultValue()));
  }

  private void require(Setting setting, String example, Problems problems) {
    if (text(setting).isEmpty()) {
      problems.add(
          setting.key(),
          "%s is required. Add a line such as %s=%s"
              .formatted(setting.key(), setting.key(), example));
    }
  }
}
