package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where a node listens, where others are told to find it, and where it looks for controllers.
 *
 * @param listeners those for Kafka's clients come first, in the order of the settings
 * @param added GRPC and HTTP, where a file that was written for Kafka does not name them
 */
record Addresses(
    ListenerNames names,
    ImmutableMap<ListenerName, HostAndPort> listeners,
    ImmutableMap<ListenerName, HostAndPort> advertised,
    ImmutableSortedMap<Integer, HostAndPort> voters,
    ImmutableSet<ListenerName> added) {
  private static final Pattern HOST_NAME = Pattern.compile("[\\w.-]*");
  private static final String LOOPBACK = "127.0.0.1";
  private static final int KAFKA_PORT = 9092;

  /** Reads the settings, fills in what they leave out, and checks them against each other. */
  static Addresses of(
      int nodeId, boolean isBroker, Function<Setting, String> values, Problems problems) {
    ListenerNames names = ListenerNames.of(values);
    Map<ListenerName, HostAndPort> given = parse(Setting.LISTENERS, names, values, problems);
    Map<ListenerName, HostAndPort> told =
        parse(Setting.ADVERTISED_LISTENERS, names, values, problems);
    SortedMap<Integer, HostAndPort> voters =
        problems.check(
            Setting.VOTERS.key(), () -> parseVoters(values.apply(Setting.VOTERS)), new TreeMap<>());

    var bound = new LinkedHashMap<>(Maps.filterKeys(given, ListenerName::isKafka));
    if (bound.isEmpty()) {
      bound.put(ListenerName.KAFKA, HostAndPort.fromParts(LOOPBACK, KAFKA_PORT));
    }
    // A file with names of its own has no reason to know ours, so ours follow its first port.
    boolean ownNames = !bound.containsKey(ListenerName.KAFKA);
    int firstPort = ownNames ? bound.values().iterator().next().getPort() : KAFKA_PORT;
    ListenerName between = names.resolve(names.betweenBrokers());
    HostAndPort ownVote = voters.get(nodeId);
    if (ownVote != null) {
      if (isWildcard(given.computeIfAbsent(ListenerName.PEER, peer -> ownVote))) {
        told.putIfAbsent(ListenerName.PEER, ownVote);
      }
    } else if (!given.containsKey(ListenerName.PEER)
        && !voters.values().stream().allMatch(Addresses::isLoopback)) {
      // A Kafka broker that is no controller has no port for its peers alone.
      ListenerName model = bound.containsKey(between) ? between : bound.keySet().iterator().next();
      HostAndPort inside = requireNonNull(bound.get(model));
      int port = usualPort(ListenerName.PEER, firstPort);
      given.put(ListenerName.PEER, HostAndPort.fromParts(inside.getHost(), port));
      told.putIfAbsent(
          ListenerName.PEER,
          HostAndPort.fromParts(told.getOrDefault(model, inside).getHost(), port));
    }
    for (ListenerName ours : List.of(ListenerName.GRPC, ListenerName.HTTP, ListenerName.PEER)) {
      bound.put(
          ours,
          given.getOrDefault(ours, HostAndPort.fromParts(LOOPBACK, usualPort(ours, firstPort))));
    }
    bound.keySet().removeIf(listener -> !isBroker && !listener.equals(ListenerName.PEER));

    var advertised = new LinkedHashMap<>(bound);
    advertised.replaceAll(told::getOrDefault);
    if (!problems.has(Setting.LISTENERS.key())) {
      if (isBroker) {
        refuseUnbound(Sets.difference(told.keySet(), bound.keySet()), problems);
      }
      if (Stream.of(Setting.ADVERTISED_LISTENERS, Setting.BROKER_ID, Setting.VOTERS)
          .noneMatch(source -> problems.has(source.key()))) {
        refuseWildcards(advertised, problems);
      }
      refuseShared(Setting.LISTENERS, bound, problems);
    }
    if (!problems.has(Setting.LISTENERS.key())) {
      refuseShared(Setting.ADVERTISED_LISTENERS, advertised, problems);
    }

    HostAndPort peer = requireNonNull(advertised.get(ListenerName.PEER));
    if (voters.isEmpty()) {
      voters.put(nodeId, peer);
    }
    voters.forEach(
        (id, address) -> {
          if (id != nodeId && address.equals(peer) && !problems.has(Setting.BROKER_ID.key())) {
            problems.add(
                Setting.VOTERS.key(),
                "Node %s advertises PEER://%s, which controller.quorum.voters gives to node %s. Each node needs its own address."
                    .formatted(nodeId, peer, id));
          }
        });
    return new Addresses(
        names,
        ImmutableMap.copyOf(bound),
        ImmutableMap.copyOf(advertised),
        ImmutableSortedMap.copyOfSorted(voters),
        Stream.of(ListenerName.GRPC, ListenerName.HTTP)
            .filter(ours -> ownNames && !given.containsKey(ours))
            .collect(ImmutableSet.toImmutableSet()));
  }

  boolean servesClients() {
    return listeners.size() > 1;
  }

  /** Whose lock a listener has: one that the file did not ask for must not be a way around it. */
  ListenerName modelOf(ListenerName listener) {
    return added.contains(listener) ? listeners.keySet().iterator().next() : listener;
  }

  static boolean isLoopback(HostAndPort address) {
    String host = address.getHost();
    return host.equals("localhost")
        || (InetAddresses.isInetAddress(host) && InetAddresses.forString(host).isLoopbackAddress());
  }

  private static int usualPort(ListenerName ours, int firstPort) {
    int step = 100 * ListenerName.USUAL.indexOf(ours);
    return firstPort + step <= 65_535 ? firstPort + step : KAFKA_PORT + step;
  }

  private static Map<ListenerName, HostAndPort> parse(
      Setting setting, ListenerNames names, Function<Setting, String> values, Problems problems) {
    var listeners = new LinkedHashMap<ListenerName, HostAndPort>();
    for (String item : Text.items(values.apply(setting))) {
      List<String> parts = Splitter.on("://").limit(2).trimResults().splitToList(item);
      problems.check(
          setting.key(),
          () -> {
            if (parts.size() != 2 || !parts.get(0).matches("[\\w-]{1,64}")) {
              throw invalid(
                  setting, item, "write it as NAME://host:port, such as KAFKA://127.0.0.1:9092");
            }
            ListenerName listener = names.resolve(parts.get(0));
            if (names.isSpare(parts.get(0))) {
              problems.warn(
                  setting.key(),
                  listener + " is not opened: nodes use the first of controller.listener.names.");
            } else if (listeners.put(listener, parseAddress(setting, item, parts.get(1))) != null) {
              throw invalid(
                  setting,
                  item,
                  "there is already a %s listener%s"
                      .formatted(
                          listener,
                          listener.equals(ListenerName.PEER)
                              ? ", which is what the controller's listener is here"
                              : ""));
            }
          });
    }
    return listeners;
  }

  private static SortedMap<Integer, HostAndPort> parseVoters(String value) {
    var voters = new TreeMap<Integer, HostAndPort>();
    for (String item : Text.items(value)) {
      List<String> parts = Splitter.on('@').limit(2).trimResults().splitToList(item);
      Integer id = Ints.tryParse(parts.get(0));
      if (parts.size() != 2 || id == null || id < 0) {
        throw invalid(Setting.VOTERS, item, "write it as id@host:port, such as 1@127.0.0.1:9392");
      }
      HostAndPort address = parseAddress(Setting.VOTERS, item, parts.get(1));
      if (isWildcard(address)) {
        throw invalid(Setting.VOTERS, item, "nobody can connect to a wildcard address");
      }
      if (voters.containsKey(id) || voters.containsValue(address)) {
        throw invalid(Setting.VOTERS, item, "its id or its address is listed twice");
      }
      voters.put(id, address);
    }
    return voters;
  }

  private static HostAndPort parseAddress(Setting setting, String item, String text) {
    HostAndPort address;
    try {
      address = HostAndPort.fromString(text);
    } catch (IllegalArgumentException e) {
      throw invalid(setting, item, "it must end in host:port, with a port from 1 to 65535");
    }
    if (address.getPortOrDefault(0) == 0) {
      throw invalid(setting, item, "it needs a port from 1 to 65535");
    }
    String host = address.getHost().toLowerCase(Locale.ROOT);
    if (!HOST_NAME.matcher(host).matches() && !InetAddresses.isInetAddress(host)) {
      throw invalid(setting, item, "the host is neither a name nor an IP address");
    }
    // As in Kafka, no host means every interface.
    return HostAndPort.fromParts(host.isEmpty() ? "0.0.0.0" : host, address.getPort());
  }

  private static void refuseUnbound(Set<ListenerName> unbound, Problems problems) {
    for (ListenerName listener : unbound) {
      problems.add(
          Setting.ADVERTISED_LISTENERS.key(),
          "advertised.listeners has %s, which is not in listeners. Add it there, or remove it."
              .formatted(listener));
    }
  }

  private static void refuseWildcards(
      Map<ListenerName, HostAndPort> advertised, Problems problems) {
    advertised.forEach(
        (listener, address) -> {
          if (isWildcard(address)) {
            problems.add(
                Setting.ADVERTISED_LISTENERS.key(),
                "%s://%s would be advertised, and nobody can connect to a wildcard address. Put %s://HOST:%s in advertised.listeners."
                    .formatted(listener, address, listener, address.getPort()));
          }
        });
  }

  private static void refuseShared(
      Setting setting, Map<ListenerName, HostAndPort> addresses, Problems problems) {
    var owners = new LinkedHashMap<HostAndPort, ListenerName>();
    addresses.forEach(
        (listener, address) -> {
          ListenerName owner = owners.put(address, listener);
          if (owner != null) {
            problems.add(
                setting.key(),
                "%s: %s and %s both use %s. Each needs its own port."
                    .formatted(setting.key(), owner, listener, address));
          }
        });
  }

  private static boolean isWildcard(HostAndPort address) {
    return InetAddresses.isInetAddress(address.getHost())
        && InetAddresses.forString(address.getHost()).isAnyLocalAddress();
  }

  private static InvalidSettingException invalid(Setting setting, String item, String reason) {
    return new InvalidSettingException(
        setting.key() + " cannot hold " + Text.quote(item) + ": " + reason + ".");
  }
}
