package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Where a node listens, where others are told to find it, and where it looks for controllers. */
record Addresses(
    ImmutableMap<ListenerName, HostAndPort> listeners,
    ImmutableMap<ListenerName, HostAndPort> advertised,
    ImmutableSortedMap<Integer, HostAndPort> voters) {
  private static final Pattern HOST_NAME = Pattern.compile("[\\w.-]*");

  /** Reads the three settings, fills in what they leave out, and checks them against each other. */
  static Addresses of(int nodeId, Set<ListenerName> listeners, Function<Setting, String> values) {
    Map<ListenerName, HostAndPort> bound = parseListeners(Setting.LISTENERS, values);
    Map<ListenerName, HostAndPort> told = parseListeners(Setting.ADVERTISED_LISTENERS, values);
    SortedMap<Integer, HostAndPort> voters = parseVoters(values.apply(Setting.VOTERS));
    bound.keySet().retainAll(listeners);
    told.keySet().retainAll(listeners);

    HostAndPort ownVote = voters.get(nodeId);
    if (ownVote != null
        && isWildcard(bound.computeIfAbsent(ListenerName.PEER, listener -> ownVote))) {
      told.putIfAbsent(ListenerName.PEER, ownVote);
    }
    for (ListenerName listener : listeners) {
      told.putIfAbsent(
          listener,
          bound.computeIfAbsent(
              listener, unset -> HostAndPort.fromParts("127.0.0.1", listener.defaultPort())));
    }
    refuseWildcards(told);
    refuseShared(Setting.LISTENERS, bound);
    refuseShared(Setting.ADVERTISED_LISTENERS, told);

    HostAndPort peer = requireNonNull(told.get(ListenerName.PEER));
    if (voters.isEmpty()) {
      voters.put(nodeId, peer);
    }
    voters.forEach(
        (id, address) -> {
          if (id != nodeId && address.equals(peer)) {
            throw new InvalidSettingException(
                "Node %s advertises PEER://%s, which controller.quorum.voters gives to node %s. Each node needs its own address."
                    .formatted(nodeId, peer, id));
          }
        });
    return new Addresses(
        Maps.immutableEnumMap(bound),
        Maps.immutableEnumMap(told),
        ImmutableSortedMap.copyOfSorted(voters));
  }

  private static Map<ListenerName, HostAndPort> parseListeners(
      Setting setting, Function<Setting, String> values) {
    var listeners = new EnumMap<ListenerName, HostAndPort>(ListenerName.class);
    for (String item : Text.items(values.apply(setting))) {
      List<String> parts = Splitter.on("://").limit(2).splitToList(item);
      if (parts.size() != 2) {
        throw invalid(
            setting, item, "write it as NAME://host:port, such as KAFKA://127.0.0.1:9092");
      }
      ListenerName listener =
          ListenerName.named(parts.get(0))
              .orElseThrow(
                  () ->
                      invalid(
                          setting,
                          item,
                          "the name must be KAFKA (or PLAINTEXT), GRPC, HTTP or PEER; listener.security.protocol.map gives each its protocol"));
      if (listeners.put(listener, parseAddress(setting, item, parts.get(1))) != null) {
        throw invalid(setting, item, "there is already a " + listener + " listener");
      }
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

  private static void refuseWildcards(Map<ListenerName, HostAndPort> advertised) {
    advertised.forEach(
        (listener, address) -> {
          if (isWildcard(address)) {
            throw new InvalidSettingException(
                "%s://%s would be advertised, and nobody can connect to a wildcard address. Put %s://HOST:%s in advertised.listeners."
                    .formatted(listener, address, listener, address.getPort()));
          }
        });
  }

  private static void refuseShared(Setting setting, Map<ListenerName, HostAndPort> addresses) {
    var owners = new LinkedHashMap<HostAndPort, ListenerName>();
    addresses.forEach(
        (listener, address) -> {
          ListenerName owner = owners.put(address, listener);
          if (owner != null) {
            throw new InvalidSettingException(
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
