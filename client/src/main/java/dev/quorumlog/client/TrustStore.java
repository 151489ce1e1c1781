package dev.quorumlog.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.UnrecoverableKeyException;
import java.security.cert.CertificateException;
import java.util.Map;
import java.util.stream.Collectors;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Reads the authorities that a client trusts. With none given, it trusts the JDK's. */
final class TrustStore {
  private static final int MAX_BYTES = 4 << 20;

  private TrustStore() {}

  static SslContext contextFor(Map<String, String> keys) {
    String file = keys.getOrDefault("ssl.truststore.location", "");
    String text = keys.getOrDefault("ssl.truststore.certificates", "");
    String source =
        text.isEmpty() ? "ssl.truststore.location (" + file + ")" : "ssl.truststore.certificates";
    SslContextBuilder builder =
        GrpcSslContexts.configure(SslContextBuilder.forClient(), SslProvider.JDK)
            .protocols("TLSv1.3", "TLSv1.2");
    try {
      if (!text.isEmpty()) {
        trustPem(builder, text);
      } else if (!file.isEmpty()) {
        trustFile(builder, Path.of(file), keys.get("ssl.truststore.password"));
      }
      return builder.build();
    } catch (NoSuchFileException e) {
      throw new IllegalArgumentException("cannot use " + source + ": there is no such file", e);
    } catch (AccessDeniedException e) {
      throw new IllegalArgumentException("cannot use " + source + ": permission denied", e);
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      String why =
          e.getCause() instanceof UnrecoverableKeyException
              ? "ssl.truststore.password is wrong"
              : "it shows no certificate in PEM, PKCS12 or JKS. A PKCS12 file needs ssl.truststore.password";
      throw new IllegalArgumentException("cannot use " + source + ": " + why, e);
    }
  }

  /** The content tells the format, and the JDK reads PKCS12 and JKS alike. */
  private static void trustFile(SslContextBuilder builder, Path file, @Nullable String password)
      throws IOException, GeneralSecurityException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES);
    }
    // PEM is ASCII, so without its zero bytes a file that was saved as UTF-16 reads the same.
    String text = new String(bytes, ISO_8859_1).replace("\0", "");
    if (text.contains("-----BEGIN ")) {
      trustPem(builder, text);
      return;
    }
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(new ByteArrayInputStream(bytes), password == null ? null : password.toCharArray());
    if (store.size() == 0) {
      throw new CertificateException("the store is empty");
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(store);
    builder.trustManager(factory);
  }

  private static void trustPem(SslContextBuilder builder, String text) {
    // Text that was pasted often has padded lines, in which Netty finds no certificate.
    String bare = text.lines().map(String::strip).collect(Collectors.joining("\n"));
    builder.trustManager(new ByteArrayInputStream(bare.getBytes(ISO_8859_1)));
  }
}
