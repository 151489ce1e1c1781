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
record NodeCertificates(SecuritySettings security, Predicate<String> holdsClusterAction) {
  private static final String SERVER_USE = "1.3.6.1.5.5.7.3.1";
  private static final String ANY_USE = "2.5.29.37.0";

  /** Throws unless the holder may act as a node. */
  void check(X509Certificate certificate) throws CertificateException {
    String subject = certificate.getSubjectX500Principal().getName();
    if (!security.namesItsNodes()) {
      if (!mayServe(certificate)) {
        throw new CertificateException(
            "the certificate of " + quote(subject) + " is only for clients");
      }
      return;
    }
    ListenerSettings settings = security.listener(ListenerName.PEER);
    Optional<String> user = settings.principalRules().userOf(subject);
    if (settings.peerSubjects().filter(pattern -> pattern.matcher(subject).matches()).isEmpty()
        && user.filter(
                name -> security.superUsers().contains(name) || holdsClusterAction.test(name))
            .isEmpty()) {
      throw new CertificateException(
          "the subject %s does not match ssl.peer.subject.pattern, and %s is not in super.users"
              .formatted(quote(subject), quote("User:" + user.orElse(subject))));
    }
  }

  /** Every node's certificate does, since the others call it. */
  private static boolean mayServe(X509Certificate certificate) throws CertificateParsingException {
    List<String> uses = certificate.getExtendedKeyUsage();
    return uses == null || uses.contains(SERVER_USE) || uses.contains(ANY_USE);
  }
}
