package dev.quorumlog.client;

import com.google.common.base.CharMatcher;
import com.google.common.base.Suppliers;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A token that something else keeps fresh in a file, as Kubernetes and Vault's agent do. */
final class TokenFile {
  static final String KEY = "sasl.oauthbearer.token.endpoint.url";

  private static final Logger log = LoggerFactory.getLogger(TokenFile.class);

  private final Path file;
  private volatile String last;

  private TokenFile(Path file) throws IOException {
    this.file = file;
    last = read();
  }

  /** Reads it again each second. Throws {@link IllegalArgumentException} if it cannot now. */
  static Supplier<String> at(String url) {
    if (!url.startsWith("file:/")) {
      throw new IllegalArgumentException(
          "OAUTHBEARER needs " + KEY + "=file:/PATH, a file that holds the token");
    }
    try {
      var source = new TokenFile(Path.of(URI.create(url.replace(" ", "%20"))));
      return Suppliers.memoizeWithExpiration(source::latest, 1, TimeUnit.SECONDS);
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "cannot use " + KEY + " (" + url + "): " + TlsStores.why(e), e);
    }
  }

  private String latest() {
    try {
      last = read();
    } catch (IOException e) {
      log.debug("{} may be being written, so its last token stays in use", file, e);
    }
    return last;
  }

  private String read() throws IOException {
    String token =
        CharMatcher.inRange('!', '~').negate().trimFrom(TlsStores.ascii(TlsStores.read(file)));
    if (!token.matches("[\\w-]+\\.[\\w-]+\\.[\\w-]*")) {
      throw new IOException("it must hold one JWT and nothing else");
    }
    return token;
  }
}
