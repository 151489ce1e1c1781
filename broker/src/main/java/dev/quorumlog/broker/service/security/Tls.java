package dev.quorumlog.broker.service.security;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings.PeerStage;
import dev.quorumlog.v1.CertificateStatus;
import io.netty.handler.ssl.SslContext;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One node's TLS. Each context is null where TLS is off, and follows {@link #reload}. */
public final class Tls {
  /** For a node that has no TLS at all. */
  public static final Tls NONE = new Tls(PeerStage.REQUIRE, new NodeHosts(List.of()));

  private final Map<ListenerName, ListenerTls> listeners = new LinkedHashMap<>();
  private final PeerStage peerStage;
  private final NodeHosts nodeHosts;

  private Tls(PeerStage peerStage, NodeHosts nodeHosts) {
    this.peerStage = peerStage;
    this.nodeHosts = nodeHosts;
  }

  /** Reads the keys, or throws {@link UnusableKeysException}. The rules answer the predicate. */
  public static Tls load(
      SecuritySettings settings,
      Collection<HostAndPort> voters,
      Predicate<String> holdsClusterAction) {
    Tls tls = new Tls(settings.peerStage(), new NodeHosts(voters));
    var nodes = new NodeCertificates(settings, tls.nodeHosts, holdsClusterAction);
    for (ListenerSettings listener : settings.listeners()) {
      if (listener.protocol().hasTls()) {
        tls.listeners.put(listener.name(), new ListenerTls(listener, nodes));
      }
    }
    return tls;
  }

  /** What {@link #load} would refuse of one listener, by the key at fault. */
  public static Map<String, String> problems(SecuritySettings settings, ListenerSettings listener) {
    Map<String, String> problems = new LinkedHashMap<>();
    if (listener.protocol().hasTls()) {
      // A key store that cannot be read would hide a trust store that cannot either.
      if (listener.clientAuth() != ListenerSettings.ClientAuth.NONE && listener.trust().isSet()) {
        attempt(() -> KeyFiles.authorities(listener.trust()), problems);
      }
      var nodes = new NodeCertificates(settings, new NodeHosts(List.of()), name -> false);
      attempt(() -> new ListenerTls(listener, nodes), problems);
    }
    return problems;
  }

  /** For a listener. That of PEER demands a certificate. */
  public @Nullable SslContext server(ListenerName listener) {
    ListenerTls tls = listeners.get(listener);
    return tls == null ? null : tls.server();
  }

  /** For links to other nodes. gRPC checks the host name of each. */
  public @Nullable SslContext toPeers() {
    ListenerTls tls = listeners.get(ListenerName.PEER);
    return tls == null || peerStage == PeerStage.ACCEPT ? null : tls.client();
  }

  /** To be told where the other nodes are. */
  public NodeHosts nodeHosts() {
    return nodeHosts;
  }

  /** Whether PEER, although it has TLS, still takes links without. */
  public boolean isOptionalForPeers() {
    return listeners.containsKey(ListenerName.PEER) && peerStage != PeerStage.REQUIRE;
  }

  /** Looks at the files again. Call it now and then, from one thread that may block. */
  public void reload() {
    listeners.values().forEach(ListenerTls::reload);
  }

  public List<CertificateStatus> certificates() {
    return listeners.values().stream().map(ListenerTls::status).toList();
  }

  private static void attempt(Runnable load, Map<String, String> problems) {
    try {
      load.run();
    } catch (UnusableKeysException e) {
      problems.put(e.setting(), String.valueOf(e.getMessage()));
    }
  }
}
