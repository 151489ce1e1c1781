package dev.quorumlog.broker.contract.settings;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.settings.ListenerSettings.ClientAuth;
import dev.quorumlog.broker.contract.settings.ListenerSettings.Own;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

/** Gives each listener its protocol and its own keys, and refuses those that would stand open. */
final class ListenerLocks {
  private static final String MAP = Setting.PROTOCOLS.key();

  private final Addresses addresses;
  private final Function<Setting, String> values;
  private final Problems problems;
  private final Map<ListenerName, Protocol> mapped = new LinkedHashMap<>();
  private final Map<ListenerName, Map<String, Own>> own = new HashMap<>();

  ListenerLocks(
      Addresses addresses,
      Map<String, String> checked,
      Function<Setting, String> values,
      Problems problems) {
    this.addresses = addresses;
    this.values = values;
    this.problems = problems;
    for (String item : Text.items(values.apply(Setting.PROTOCOLS))) {
      problems.check(MAP, () -> readProtocol(item));
    }
    checked.forEach(
        (key, value) ->
            ListenerKey.parse(key).ifPresent(parts -> readOwn(parts, new Own(key, value))));
  }

  ImmutableMap<ListenerName, ListenerSettings> settings() {
    ImmutableMap.Builder<ListenerName, ListenerSettings> all = ImmutableMap.builder();
    addresses
        .listeners()
        .forEach(
            (name, address) -> {
              ListenerName model = mapped.containsKey(name) ? name : addresses.modelOf(name);
              var keys = new TreeMap<>(own.getOrDefault(model, Map.of()));
              keys.putAll(own.getOrDefault(name, Map.of()));
              var listener = new ListenerSettings(name, protocol(model), keys, values, problems);
              if (!Boolean.parseBoolean(values.apply(Setting.ALLOW_PLAINTEXT))
                  && !problems.has(MAP)) {
                refuseIfOpenToNetwork(listener, address);
              }
              all.put(name, listener);
            });
    return all.buildOrThrow();
  }

  private Protocol protocol(ListenerName listener) {
    Optional<Protocol> protocol =
        Optional.ofNullable(mapped.get(listener)).or(() -> ListenerNames.protocol(listener.name()));
    if (protocol.isEmpty() && !ListenerName.USUAL.contains(listener) && !problems.has(MAP)) {
      problems.add(
          Setting.LISTENERS.key(),
          "%s would be a listener for Kafka's clients, and has no protocol. Put it in %s, such as %s:SASL_SSL."
              .formatted(listener, MAP, listener));
    }
    return protocol.orElse(Protocol.PLAINTEXT);
  }

  private void readProtocol(String item) {
    List<String> parts = Splitter.on(':').limit(2).trimResults().splitToList(item);
    Protocol protocol =
        (parts.size() == 2 ? ListenerNames.protocol(parts.get(1)) : Optional.<Protocol>empty())
            .orElseThrow(
                () ->
                    bad(
                        item,
                        "write it as NAME:PROTOCOL, with PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"));
    ListenerName listener = addresses.names().resolve(parts.get(0));
    if (listener.equals(ListenerName.PEER) && protocol.hasSignIn()) {
      throw bad(
          item, "nodes know each other by their certificates, so write " + parts.get(0) + ":SSL");
    }
    if (mapped.computeIfAbsent(listener, first -> protocol) != protocol) {
      throw bad(item, "the " + listener + " listener already has another protocol");
    }
    // Kafka's files list SSL:SSL and the like whether or not they use them.
    if (addresses.servesClients()
        && !addresses.listeners().containsKey(listener)
        && protocol != Protocol.PLAINTEXT
        && !listener.name().equals(protocol.name())
        && !addresses.names().isSpare(listener.name())
        && !problems.has(Setting.LISTENERS.key())) {
      if (listener.equals(ListenerName.KAFKA)
          || addresses.listeners().keySet().stream()
              .filter(ListenerName.USUAL::contains)
              .anyMatch(usual -> Spelling.isSlipFor(listener.name(), usual.name()))) {
        throw bad(item, "the name must be one of " + addresses.listeners().keySet());
      }
      problems.warn(MAP, Text.quote(item) + " has no effect, since listeners has no such name.");
    }
  }

  private void readOwn(ListenerKey parts, Own given) {
    ListenerName listener = addresses.names().resolve(parts.listener());
    if (addresses.listeners().containsKey(listener)) {
      own.computeIfAbsent(listener, first -> new TreeMap<>())
          .put((parts.mechanism().isEmpty() ? "" : parts.mechanism() + ".") + parts.key(), given);
    } else if (mapped.containsKey(listener) || !addresses.servesClients()) {
      problems.warn(given.key(), given.key() + " has no effect: this node has no such listener.");
    } else if (!problems.has(Setting.LISTENERS.key())) {
      problems.add(
          given.key(),
          "%s is for a listener that does not exist. The listeners are %s."
              .formatted(given.key(), addresses.listeners().keySet()));
    }
  }

  private void refuseIfOpenToNetwork(ListenerSettings listener, HostAndPort address) {
    Protocol protocol = listener.protocol();
    if (Addresses.isLoopback(address)) {
      return;
    }
    if (listener.name().equals(ListenerName.PEER)
        && protocol.hasTls()
        && !values.apply(Setting.PEER_TLS).equals("require")) {
      problems.add(
          Setting.PEER_TLS.key(),
          "PEER://%s would be open to the network until peer.tls.stage is require. Keep allow.plaintext.listeners=true until then."
              .formatted(address));
    }
    if (protocol == Protocol.SASL_SSL || listener.clientAuth() == ClientAuth.REQUIRED) {
      return;
    }
    problems.add(
        Setting.LISTENERS.key(),
        ("%s://%s would be open to the network without %s. Put %s:%s in listener.security.protocol.map%s or, on a network"
                + " that you trust, set allow.plaintext.listeners=true.")
            .formatted(
                listener.name(),
                address,
                protocol.hasSignIn() ? "TLS" : "authentication",
                listener.name(),
                listener.name().equals(ListenerName.PEER) ? Protocol.SSL : Protocol.SASL_SSL,
                protocol.hasTls() ? ", set ssl.client.auth=required" : ""));
  }

  private static InvalidSettingException bad(String item, String reason) {
    return new InvalidSettingException(
        MAP + " cannot hold " + Text.quote(item) + ": " + reason + ".");
  }
}
