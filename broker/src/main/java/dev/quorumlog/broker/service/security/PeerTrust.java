package dev.quorumlog.broker.service.security;

import com.google.common.util.concurrent.RateLimiter;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Trusts the certificates of other nodes: the JDK's checks, and then one of the subject. */
final class PeerTrust extends X509ExtendedTrustManager {
  private static final Logger log = LoggerFactory.getLogger(PeerTrust.class);

  private final RateLimiter complaints = RateLimiter.create(0.1);
  private final X509ExtendedTrustManager standard;
  private final NodeCertificates nodes;

  PeerTrust(List<X509Certificate> authorities, NodeCertificates nodes)
      throws GeneralSecurityException, IOException {
    this.nodes = nodes;
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    for (X509Certificate authority : authorities) {
      store.setCertificateEntry("authority-" + store.size(), authority);
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(store);
    standard = (X509ExtendedTrustManager) factory.getTrustManagers()[0];
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    standard.checkClientTrusted(chain, authType);
    checkCaller(chain[0]);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    standard.checkClientTrusted(chain, authType, socket);
    checkCaller(chain[0]);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    standard.checkClientTrusted(chain, authType, engine);
    checkCaller(chain[0]);
    // A resumed session is not checked again, and its holder may be no node by then.
    engine.getHandshakeSession().invalidate();
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    standard.checkServerTrusted(chain, authType);
    nodes.checkAtKnownHost(chain[0]);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    standard.checkServerTrusted(chain, authType, socket);
    nodes.checkAtKnownHost(chain[0]);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    standard.checkServerTrusted(chain, authType, engine);
    nodes.checkAtKnownHost(chain[0]);
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return standard.getAcceptedIssuers();
  }

  /** Throws if a node with the same settings, which knows this one, would refuse it. */
  void checkOwn(X509Certificate[] chain) throws CertificateException {
    standard.checkClientTrusted(chain, "UNKNOWN");
    nodes.checkAtKnownHost(chain[0]);
  }

  /** TLS tells the caller no reason, so this log is the only place to find it. */
  private void checkCaller(X509Certificate certificate) throws CertificateException {
    try {
      nodes.checkCaller(certificate);
    } catch (CertificateException e) {
      if (complaints.tryAcquire()) {
        log.warn("A caller is not taken as a node: {}.", e.getMessage());
      }
      throw e;
    }
  }
}
