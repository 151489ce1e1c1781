package dev.quorumlog.broker.service.security;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;

/**
 * The hosts at which this node looks for the others: the voters in its settings, and the nodes that
 * it has learned of from the cluster. Whoever has a certificate for one could answer as that node
 * already. Thread-safe.
 */
public final class NodeHosts {
  private static final Integer DNS_NAME = 2;
  private static final Integer IP_ADDRESS = 7;

  private final List<HostAndPort> voters;
  private final Map<Integer, HostAndPort> learned = new ConcurrentHashMap<>();

  NodeHosts(Collection<HostAndPort> voters) {
    this.voters = List.copyOf(voters);
  }

  public void put(int node, HostAndPort address) {
    learned.put(node, address);
  }

  public void remove(int node) {
    learned.remove(node);
  }

  /** By the rules that hold for a host that is dialed. The JDK applies those to no other. */
  boolean hasOneOf(X509Certificate certificate) throws CertificateParsingException {
    List<String> addresses = alternativeNames(certificate, IP_ADDRESS);
    List<String> listed = alternativeNames(certificate, DNS_NAME);
    List<String> names = listed.isEmpty() ? commonName(certificate) : listed;
    return Stream.concat(voters.stream(), learned.values().stream())
        .map(HostAndPort::getHost)
        .anyMatch(
            host ->
                InetAddresses.isInetAddress(host)
                    ? addresses.stream().anyMatch(address -> isSameAddress(address, host))
                    : names.stream().anyMatch(name -> covers(name, host)));
  }

  /** A star stands for all or part of the first label, and never for a whole name. */
  static boolean covers(String name, String host) {
    if (name.lastIndexOf('*') >= name.indexOf('.')) {
      return name.equalsIgnoreCase(host);
    }
    String pattern =
        Splitter.on('*')
            .splitToStream(name)
            .map(Pattern::quote)
            .collect(Collectors.joining("[^.]*"));
    return Pattern.compile(pattern, Pattern.CASE_INSENSITIVE).matcher(host).matches();
  }

  private static boolean isSameAddress(String one, String other) {
    return InetAddresses.isInetAddress(one)
        && InetAddresses.forString(one).equals(InetAddresses.forString(other));
  }

  private static List<String> alternativeNames(X509Certificate certificate, Integer type)
      throws CertificateParsingException {
    Collection<List<?>> all = certificate.getSubjectAlternativeNames();
    return all == null
        ? List.of()
        : all.stream()
            .filter(name -> type.equals(name.get(0)))
            .map(name -> String.valueOf(name.get(1)))
            .toList();
  }

  /** The most specific one, which comes last; empty if there is none. */
  private static List<String> commonName(X509Certificate certificate)
      throws CertificateParsingException {
    try {
      return new LdapName(certificate.getSubjectX500Principal().getName())
          .getRdns().stream()
              .filter(part -> part.getType().equalsIgnoreCase("CN"))
              .map(part -> String.valueOf(part.getValue()))
              .reduce((earlier, later) -> later)
              .stream()
              .toList();
    } catch (InvalidNameException e) {
      throw new CertificateParsingException(e);
    }
  }
}
