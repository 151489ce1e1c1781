package dev.quorumlog.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Strings;
import com.google.common.base.Throwables;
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
import java.security.KeyStoreException;
import java.security.UnrecoverableKeyException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * Reads the authorities that a client trusts, which by default are the JDK's, and any certificate
 * of its own. The content tells a store's format, and the JDK reads PKCS12 and JKS alike.
 */
final class TlsStores {
  private static final int MAX_BYTES = 4 << 20;
  private static final String PEM = "-----BEGIN ";

  private interface Loader {
    void load(byte[] store) throws IOException, GeneralSecurityException;
  }

  private final Map<String, String> keys;
  private final SslContextBuilder builder =
      GrpcSslContexts.configure(SslContextBuilder.forClient(), SslProvider.JDK)
          .protocols("TLSv1.3", "TLSv1.2");

  private TlsStores(Map<String, String> keys) {
    this.keys = keys;
  }

  static SslContext contextFor(Map<String, String> keys) {
    var stores = new TlsStores(keys);
    stores.use(
        "ssl.truststore.location",
        List.of("ssl.truststore.certificates"),
        stores::trust,
        "ssl.truststore.password is wrong",
        "it shows no certificate in PEM, PKCS12 or JKS. A PKCS12 file needs ssl.truststore.password");
    stores.use(
        "ssl.keystore.location",
        List.of("ssl.keystore.key", "ssl.keystore.certificate.chain"),
        stores::show,
        "ssl.keystore.password or ssl.key.password is wrong",
        "it shows no key with its certificate, in PEM (PKCS #8), PKCS12 or JKS. One that is encrypted needs its password");
    try {
      return stores.builder.build();
    } catch (SSLException e) {
      throw new IllegalArgumentException("cannot use the ssl.* keys: " + e.getMessage(), e);
    }
  }

  static byte[] read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(MAX_BYTES);
    }
  }

  /** Without its zero bytes, ASCII that was saved as UTF-16 reads the same. */
  static String ascii(byte[] bytes) {
    return new String(bytes, ISO_8859_1).replace("\0", "");
  }

  static String why(IOException unreadable) {
    if (unreadable instanceof NoSuchFileException) {
      return "there is no such file";
    }
    return unreadable instanceof AccessDeniedException
        ? "permission denied"
        : String.valueOf(unreadable.getMessage());
  }

  private void use(
      String fileKey, List<String> textKeys, Loader loader, String wrongPassword, String unusable) {
    String file = keys.getOrDefault(fileKey, "");
    String text =
        textKeys.stream().map(key -> keys.getOrDefault(key, "")).collect(Collectors.joining("\n"));
    String source = text.isBlank() ? fileKey + " (" + file + ")" : textKeys.get(0);
    try {
      if (!text.isBlank() || !file.isEmpty()) {
        loader.load(text.isBlank() ? read(Path.of(file)) : text.getBytes(ISO_8859_1));
      }
    } catch (NoSuchFileException | AccessDeniedException e) {
      throw new IllegalArgumentException("cannot use " + source + ": " + why(e), e);
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      boolean locked =
          Throwables.getCausalChain(e).stream()
              .anyMatch(UnrecoverableKeyException.class::isInstance);
      throw new IllegalArgumentException(
          "cannot use " + source + ": " + (locked ? wrongPassword : unusable), e);
    }
  }

  private void trust(byte[] bytes) throws IOException, GeneralSecurityException {
    if (ascii(bytes).contains(PEM)) {
      builder.trustManager(pem(bytes));
      return;
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(open(bytes, keys.get("ssl.truststore.password")));
    builder.trustManager(factory);
  }

  private void show(byte[] bytes) throws IOException, GeneralSecurityException {
    String keyPassword = Strings.emptyToNull(keys.get("ssl.key.password"));
    if (ascii(bytes).contains(PEM)) {
      builder.keyManager(pem(bytes), pem(bytes), keyPassword);
      return;
    }
    String password = keys.getOrDefault("ssl.keystore.password", "");
    KeyStore store = open(bytes, password);
    boolean hasKey = false;
    for (String alias : Collections.list(store.aliases())) {
      hasKey |= store.isKeyEntry(alias);
    }
    if (!hasKey) {
      throw new KeyStoreException("the store has no key");
    }
    KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
    factory.init(store, Objects.requireNonNullElse(keyPassword, password).toCharArray());
    builder.keyManager(factory);
  }

  private static KeyStore open(byte[] bytes, @Nullable String password)
      throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(new ByteArrayInputStream(bytes), password == null ? null : password.toCharArray());
    if (store.size() == 0) {
      throw new KeyStoreException("the store is empty");
    }
    return store;
  }

  /** Text that was pasted often has padded lines, in which Netty finds no certificate. */
  private static InputStream pem(byte[] bytes) {
    String bare = ascii(bytes).lines().map(String::strip).collect(Collectors.joining("\n"));
    return new ByteArrayInputStream(bare.getBytes(ISO_8859_1));
  }
}
