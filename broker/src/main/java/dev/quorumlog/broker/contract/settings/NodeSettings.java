package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.net.HostAndPort;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One node's checked settings. The factories throw {@link InvalidSettingException}. */
public final class NodeSettings {
  private static final String PREFIX = "QUORUMLOG_";

  /** The command's own variables, and those that Kubernetes makes for a service of this name. */
  private static final Pattern NOT_A_SETTING =
      Pattern.compile(
          "QUORUMLOG_(BOOTSTRAP|HEAP|JAVA_OPTS|HOME|VERSION|(\\w+_)?(SERVICE_HOST|SERVICE_PORT\\w*|PORT|PORT_\\d+_\\w+))");

  private final ImmutableSortedMap<String, String> values;
  private final ImmutableList<String> warnings;
  private final Addresses addresses;
  private final SecuritySettings security;

  private NodeSettings(Map<String, String> values, List<String> warnings) {
    this.values = ImmutableSortedMap.copyOf(values);

    require(Setting.BROKER_ID, "1");
    require(Setting.LOG_DIRS, "/var/lib/quorumlog");
    if (Text.items(text(Setting.LOG_DIRS)).size() != 1) {
      throw new InvalidSettingException(
          "log.dirs must name one directory, not "
              + Text.quote(text(Setting.LOG_DIRS))
              + ". Run a broker for each disk, or join the disks into one volume.");
    }
    addresses =
        Addresses.of(
            nodeId(),
            isBroker() ? EnumSet.allOf(ListenerName.class) : EnumSet.of(ListenerName.PEER),
            this::text);
    if (!isController() && voters().containsKey(nodeId())) {
      throw new InvalidSettingException(
          "Node "
              + nodeId()
              + " has process.roles=broker, so controller.quorum.voters must list"
              + " the controllers, and not this node.");
    }
    for (String host : Text.items(text(Setting.HTTP_HOSTS))) {
      if (!host.matches("\\*|[\\w.-]+(:\\d+)?")) {
        throw new InvalidSettingException(
            "http.allowed.hosts takes whole host names, such as logs.example, or * alone. It cannot hold "
                + Text.quote(host)
                + ".");
      }
    }
    security = new SecuritySettings(listeners(), this::text);
    this.warnings =
        ImmutableList.<String>builder().addAll(warnings).addAll(security.warnings()).build();
    ClusterSettings local = cluster(ImmutableMap.of());
    if (local.groupMinSessionTimeoutMillis() > local.groupMaxSessionTimeoutMillis()) {
      throw new InvalidSettingException(
          "group.min.session.timeout.ms (%s) is above group.max.session.timeout.ms (%s)."
              .formatted(
                  local.groupMinSessionTimeoutMillis(), local.groupMaxSessionTimeoutMillis()));
    }
  }

  /** Settings from a file, overridden by the environment, overridden by {@code --set}. */
  public static NodeSettings load(
      Optional<Path> file, Map<String, String> environment, Map<String, String> set) {
    var values = new TreeMap<String, String>();
    var warnings = new ArrayList<String>();
    file.ifPresent(
        path -> values.putAll(layer(path.toString(), SettingsFile.read(path, warnings), warnings)));
    if (Stream.of(Setting.JAAS, Setting.KEYSTORE_PASSWORD, Setting.KEY_PASSWORD, Setting.KEY_TEXT)
        .anyMatch(secret -> !values.getOrDefault(secret.key(), "").isEmpty())) {
      file.ifPresent(path -> SettingsFile.warnIfExposed(path, warnings));
    }
    values.putAll(
        layer("a " + PREFIX + " environment variable", fromEnvironment(environment), warnings));
    values.putAll(layer("--set", set, warnings));
    String keys = values.getOrDefault(Setting.KEYSTORE.key(), "");
    if (!keys.isEmpty()) {
      SettingsFile.warnIfExposed(Path.of(keys), warnings);
    }
    return new NodeSettings(values, warnings);
  }

  private static Map<String, String> layer(
      String origin, Map<String, String> typed, List<String> warnings) {
    try {
      return SettingChecks.layer(typed, warnings);
    } catch (InvalidSettingException e) {
      throw new InvalidSettingException(e.getMessage() + " (from " + origin + ")");
    }
  }

  private static Map<String, String> fromEnvironment(Map<String, String> environment) {
    var typed = new TreeMap<String, String>();
    environment.forEach(
        (name, value) -> {
          if (name.startsWith(PREFIX) && !NOT_A_SETTING.matcher(name).matches()) {
            typed.put(name.substring(PREFIX.length()).replace('_', '.'), value);
          }
        });
    return typed;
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

  /** The names under which clients may ask for the HTTP listener. */
  public List<String> httpHosts() {
    return Stream.concat(
            Stream.concat(listeners().values().stream(), advertised().values().stream())
                .map(HostAndPort::getHost),
            Text.items(text(Setting.HTTP_HOSTS)).stream())
        .toList();
  }

  public int maxConnections() {
    return Integer.parseInt(text(Setting.MAX_CONNECTIONS));
  }

  /** The cluster-wide values in force on this node, given the overrides in the metadata. */
  public ClusterSettings cluster(Map<String, String> clusterOverrides) {
    return new ClusterSettings(values, clusterOverrides);
  }

  private String text(Setting setting) {
    return requireNonNull(values.getOrDefault(setting.key(), setting.defaultValue()));
  }

  private void require(Setting setting, String example) {
    if (text(setting).isEmpty()) {
      throw new InvalidSettingException(
          "%s is required. Add a line such as %s=%s"
              .formatted(setting.key(), setting.key(), example));
    }
  }
}
