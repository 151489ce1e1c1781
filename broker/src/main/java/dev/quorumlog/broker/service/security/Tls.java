package dev.quorumlog.broker.service.security;

import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableList;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One node's TLS, read from its files once. Each context is null where TLS is off. */
public final class Tls {
  /** For a node that has no TLS at all. */
  public static final Tls NONE = new Tls();

  private static final ImmutableList<String> VERSIONS = ImmutableList.of("TLSv1.3", "TLSv1.2");

  private final Map<ListenerName, SslContext> servers = new EnumMap<>(ListenerName.class);
  private @Nullable SslContext toPeers;

  private Tls() {}

  /** Reads the keys, or throws {@link UnusableKeysException}. */
  public static Tls load(SecuritySettings settings) {
    List<ListenerName> listeners =
        Arrays.stream(ListenerName.values())
            .filter(listener -> settings.protocol(listener).hasTls())
            .toList();
    if (listeners.isEmpty()) {
      return NONE;
    }
    KeyFiles.NodeKey own = KeyFiles.key(settings.keys());
    Tls tls = new Tls();
    try {
      for (ListenerName listener : listeners) {
        SslContextBuilder server = SslContextBuilder.forServer(own.key(), own.chain());
        if (listener == ListenerName.PEER) {
          PeerTrust trust = trustForPeers(settings, own);
          server.clientAuth(ClientAuth.REQUIRE).trustManager(trust);
          tls.toPeers =
              build(
                  SslContextBuilder.forClient()
                      .keyManager(own.key(), own.chain())
                      .trustManager(trust),
                  listener);
        }
        tls.servers.put(listener, build(server, listener));
      }
    } catch (GeneralSecurityException | IOException e) {
      throw new UnusableKeysException(settings.keys(), String.valueOf(e.getMessage()));
    }
    return tls;
  }

  /** For a listener. That of PEER demands a certificate. */
  public @Nullable SslContext server(ListenerName listener) {
    return servers.get(listener);
  }

  /** For links to other nodes. gRPC checks the host name of each. */
  public @Nullable SslContext toPeers() {
    return toPeers;
  }

  /** A certificate that this node would not take from another is one that others will not take. */
  private static PeerTrust trustForPeers(SecuritySettings settings, KeyFiles.NodeKey own)
      throws GeneralSecurityException, IOException {
    PeerTrust trust =
        new PeerTrust(KeyFiles.authorities(settings.trust()), settings.peerSubjects());
    try {
      trust.checkClientTrusted(own.chain().toArray(X509Certificate[]::new), "UNKNOWN");
    } catch (CertificateException e) {
      throw new UnusableKeysException(
          settings.keys(),
          "other nodes with this trust store would refuse its certificate: "
              + Throwables.getRootCause(e).getMessage());
    }
    return trust;
  }

  private static SslContext build(SslContextBuilder builder, ListenerName listener)
      throws SSLException {
    builder.sslProvider(SslProvider.JDK).protocols(VERSIONS);
    boolean speaksGrpc = listener == ListenerName.GRPC || listener == ListenerName.PEER;
    return (speaksGrpc ? GrpcSslContexts.configure(builder, SslProvider.JDK) : builder).build();
  }
}
