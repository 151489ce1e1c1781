package dev.quorumlog.broker.service.security;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import java.security.cert.CertificateException;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Tells nodes' certificates from the others that an authority has signed.
 *
 * @param holdsClusterAction asks the rules about a user
 */
record NodeCertificates(
    SecuritySettings security, NodeHosts hosts, Predicate<String> holdsClusterAction) {
  private static final String SERVER_USE = "1.3.6.1.5.5.7.3.1";
  private static final String ANY_USE = "2.5.29.37.0";

  /** Throws unless a caller that shows it may act as a node. */
  void checkCaller(X509Certificate certificate) throws CertificateException {
    checkAtKnownHost(certificate);
    if (!security.namesItsNodes() && !hosts.hasOneOf(certificate) && !isNamed(certificate)) {
      String subject = certificate.getSubjectX500Principal().getName();
      throw new CertificateException(
          ("the certificate of %s is for no host of a voter or of a node that has joined. If it is a"
                  + " new node's, set ssl.peer.subject.pattern on every node, or allow %s"
                  + " cluster-action on the cluster")
              .formatted(quote(subject), quote("User:" + userOf(subject).orElse(subject))));
    }
  }

  /** The same for this node's own, and for that of a host which this node has dialed. */
  void checkAtKnownHost(X509Certificate certificate) throws CertificateException {
    String subject = certificate.getSubjectX500Principal().getName();
    if (!security.namesItsNodes()) {
      if (!mayServe(certificate)) {
        throw new CertificateException(
            "the certificate of " + quote(subject) + " is only for clients");
      }
    } else if (!isNamed(certificate)) {
      throw new CertificateException(
          "the subject %s does not match ssl.peer.subject.pattern, and %s is not in super.users"
              .formatted(quote(subject), quote("User:" + userOf(subject).orElse(subject))));
    }
  }

  private boolean isNamed(X509Certificate certificate) {
    String subject = certificate.getSubjectX500Principal().getName();
    return peers().peerSubjects().filter(pattern -> pattern.matcher(subject).matches()).isPresent()
        || userOf(subject)
            .filter(name -> security.superUsers().contains(name) || holdsClusterAction.test(name))
            .isPresent();
  }

  private Optional<String> userOf(String subject) {
    return peers().principalRules().userOf(subject);
  }

  private ListenerSettings peers() {
    return security.listener(ListenerName.PEER);
  }

  /** Every node's certificate does, since the others call it. */
  private static boolean mayServe(X509Certificate certificate) throws CertificateParsingException {
    List<String> uses = certificate.getExtendedKeyUsage();
    return uses == null || uses.contains(SERVER_USE) || uses.contains(ANY_USE);
  }
}
