package dev.quorumlog.broker.service.security;

import com.google.common.base.Throwables;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.ListenerSettings.ClientAuth;
import dev.quorumlog.v1.CertificateStatus;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.NoSuchAlgorithmException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One listener's keys and authorities, which follow their files. */
final class ListenerTls {
  private static final Logger log = LoggerFactory.getLogger(ListenerTls.class);
  private static final Comparator<X509Certificate> BY_END =
      Comparator.comparing(X509Certificate::getNotAfter);

  /**
   * @param client for links to other nodes; the server's context on any listener but PEER
   * @param firstToEnd of this node's certificate and those that vouch for it
   */
  private record Loaded(SslContext server, SslContext client, X509Certificate firstToEnd) {}

  private final ListenerSettings settings;
  private final NodeCertificates nodes;
  private volatile Loaded loaded;
  private volatile String failure = "";
  private String inUse;
  private String lastSeen;

  /** Throws {@link UnusableKeysException}. */
  ListenerTls(ListenerSettings settings, NodeCertificates nodes) {
    this.nodes = nodes;
    this.settings = settings;
    inUse = fingerprint();
    lastSeen = inUse;
    loaded = load();
  }

  SslContext server() {
    return new SwappedContext(() -> loaded.server());
  }

  SslContext client() {
    return new SwappedContext(() -> loaded.client());
  }

  CertificateStatus status() {
    X509Certificate certificate = loaded.firstToEnd();
    Instant end = certificate.getNotAfter().toInstant();
    return CertificateStatus.newBuilder()
        .setListener(settings.name().name())
        .setSubject(certificate.getSubjectX500Principal().getName())
        .setExpiresMs(end.toEpochMilli())
        .setRemainingMs(Duration.between(Instant.now(), end).toMillis())
        .setReloadFailure(failure)
        .build();
  }

  /** Takes files that have changed and then stayed the same for one call: they are whole. */
  void reload() {
    String before = lastSeen;
    lastSeen = fingerprint();
    if (lastSeen.equals(inUse)) {
      failure = "";
    } else if (lastSeen.equals(before)) {
      try {
        loaded = load();
        inUse = lastSeen;
        failure = "";
        log.info(
            "{} uses its changed key or trust store, good until {}",
            settings.name(),
            loaded.firstToEnd().getNotAfter().toInstant());
      } catch (UnusableKeysException e) {
        if (!failure.equals(e.getMessage())) {
          failure = String.valueOf(e.getMessage());
          log.error("{} keeps its old keys and authorities. {}", settings.name(), failure);
        }
      }
    }
  }

  private String fingerprint() {
    return KeyFiles.fingerprint(settings.keys())
        + (verifiesOthers() ? KeyFiles.fingerprint(settings.trust()) : "");
  }

  private boolean verifiesOthers() {
    return settings.clientAuth() != ClientAuth.NONE && settings.trust().isSet();
  }

  private Loaded load() {
    KeyFiles.NodeKey own = KeyFiles.key(settings.keys());
    List<X509Certificate> authorities =
        verifiesOthers() ? KeyFiles.authorities(settings.trust()) : List.of();
    X509Certificate firstToEnd = firstToEnd(own.chain(), authorities);
    try {
      SslContextBuilder server = SslContextBuilder.forServer(own.key(), own.chain());
      if (verifiesOthers()) {
        server.trustManager(authorities);
        server.clientAuth(
            settings.clientAuth() == ClientAuth.REQUIRED
                ? io.netty.handler.ssl.ClientAuth.REQUIRE
                : io.netty.handler.ssl.ClientAuth.OPTIONAL);
      }
      if (!settings.name().equals(ListenerName.PEER) || !verifiesOthers()) {
        SslContext built = build(server);
        return new Loaded(built, built, firstToEnd);
      }
      PeerTrust trust = trustForPeers(own, authorities);
      return new Loaded(
          build(server.trustManager(trust)),
          build(
              SslContextBuilder.forClient().keyManager(own.key(), own.chain()).trustManager(trust)),
          firstToEnd);
    } catch (GeneralSecurityException | IOException e) {
      throw new UnusableKeysException(settings.keys(), String.valueOf(e.getMessage()));
    }
  }

  /** An authority that no longer signs this node's certificate may end without harm. */
  private static X509Certificate firstToEnd(
      List<X509Certificate> chain, List<X509Certificate> authorities) {
    var issuer = chain.get(chain.size() - 1).getIssuerX500Principal();
    return Stream.concat(
            chain.stream(),
            authorities.stream()
                .filter(authority -> authority.getSubjectX500Principal().equals(issuer))
                .max(BY_END)
                .stream())
        .min(BY_END)
        .orElseThrow();
  }

  /** A certificate that this node would not take from another is one that others will not take. */
  private PeerTrust trustForPeers(KeyFiles.NodeKey own, List<X509Certificate> authorities)
      throws GeneralSecurityException, IOException {
    PeerTrust trust = new PeerTrust(authorities, nodes);
    try {
      trust.checkOwn(own.chain().toArray(X509Certificate[]::new));
    } catch (CertificateException e) {
      throw new UnusableKeysException(
          settings.keys(),
          "other nodes with this trust store would refuse its certificate: "
              + Throwables.getRootCause(e).getMessage());
    }
    return trust;
  }

  private SslContext build(SslContextBuilder builder)
      throws SSLException, NoSuchAlgorithmException {
    builder.sslProvider(SslProvider.JDK);
    if (settings.name().equals(ListenerName.GRPC) || settings.name().equals(ListenerName.PEER)) {
      GrpcSslContexts.configure(builder, SslProvider.JDK);
    }
    if (!settings.cipherSuites().isEmpty()) {
      builder.ciphers(knownCipherSuites());
    }
    return builder.protocols(settings.tlsVersions()).build();
  }

  private List<String> knownCipherSuites() throws NoSuchAlgorithmException {
    var known = List.of(SSLContext.getDefault().getSupportedSSLParameters().getCipherSuites());
    for (String suite : settings.cipherSuites()) {
      if (!known.contains(suite)) {
        throw new UnusableKeysException(
            settings.cipherSuitesKey(),
            "%s names %s, which this JDK does not have. Remove it."
                .formatted(settings.cipherSuitesKey(), suite));
      }
    }
    return settings.cipherSuites();
  }
}
