package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.Collection;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the pages of other web sites from using a browser to reach the listener. */
final class Sites {
  /** A link on any page may open these. They change nothing, and that page cannot read them. */
  private static final Pattern LINKABLE =
      Pattern.compile("/|/console(/.*)?|/metrics|/health/(live|ready)");

  private final Set<String> names;
  private final boolean checksHost;

  /**
   * A page that points its own name at this address fails a TLS handshake and has no password for
   * that name, so only a listener that {@code isOpen} has to look at the name.
   */
  Sites(Collection<String> names, boolean isOpen) {
    this.names =
        Stream.concat(names.stream(), Stream.of("localhost"))
            .map(Sites::hostOf)
            .collect(Collectors.toUnmodifiableSet());
    checksHost = isOpen && !this.names.contains("*");
  }

  /** Why a request is refused; null if it is not. */
  @Nullable String objection(HttpRequest head) {
    for (String host : head.headers().getAll(HttpHeaderNames.HOST)) {
      String name = hostOf(host);
      // Nobody can point an address somewhere else.
      if (checksHost && !names.contains(name) && !InetAddresses.isInetAddress(name)) {
        return "This broker does not answer for the host %s. If that is its name, add it to http.allowed.hosts."
            .formatted(quote(host));
      }
    }
    return isFromAnotherSite(head.headers())
            && !LINKABLE.matcher(new QueryStringDecoder(head.uri()).rawPath()).matches()
        ? "A page of another site may not write or consume here."
        : null;
  }

  /** Browsers send Sec-Fetch-Site only over TLS and to loopback, and Origin with every write. */
  private static boolean isFromAnotherSite(HttpHeaders headers) {
    String site = headers.get("Sec-Fetch-Site");
    if (site != null) {
      return !site.equals("none") && !site.equals("same-origin");
    }
    String origin = headers.get(HttpHeaderNames.ORIGIN);
    return origin != null
        && !origin
            .replaceFirst("^https?://", "")
            .equalsIgnoreCase(headers.get(HttpHeaderNames.HOST));
  }

  private static String hostOf(String authority) {
    try {
      return HostAndPort.fromString(authority)
          .getHost()
          .toLowerCase(Locale.ROOT)
          .replaceFirst("\\.$", "");
    } catch (IllegalArgumentException malformed) {
      return authority;
    }
  }
}
