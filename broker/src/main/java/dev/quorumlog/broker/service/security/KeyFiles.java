package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.hash.Hashing;
import dev.quorumlog.broker.contract.settings.KeySource;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.AlgorithmParameters;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.UnrecoverableKeyException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateFactory;
import java.security.cert.CertificateNotYetValidException;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import javax.crypto.Cipher;
import javax.crypto.EncryptedPrivateKeyInfo;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/** Reads keys and certificates in PEM, PKCS12 and JKS. Throws {@link UnusableKeysException}. */
final class KeyFiles {
  /** A node's private key, and its own certificate followed by those that signed it. */
  record NodeKey(PrivateKey key, List<X509Certificate> chain) {}

  private static final int MAX_BYTES = 4 << 20;
  private static final Pattern BLOCK =
      Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \\1-----", Pattern.DOTALL);

  private KeyFiles() {}

  static NodeKey key(KeySource source) {
    try {
      NodeKey found = source.isPem() ? pemKey(source) : storedKey(source);
      X509Certificate own = found.chain().get(0);
      try {
        own.checkValidity();
      } catch (CertificateExpiredException | CertificateNotYetValidException e) {
        throw new UnusableKeysException(
            source,
            "its certificate is valid only from %s to %s"
                .formatted(own.getNotBefore().toInstant(), own.getNotAfter().toInstant()));
      }
      if (!belongTogether(found.key(), own)) {
        throw new UnusableKeysException(
            source, "the private key is not that of the first certificate");
      }
      return found;
    } catch (GeneralSecurityException | IOException | IllegalArgumentException e) {
      throw new UnusableKeysException(
          source, "the key cannot be read. It is damaged, or ssl.key.password is wrong or missing");
    }
  }

  static List<X509Certificate> authorities(KeySource source) {
    List<X509Certificate> found = new ArrayList<>();
    try {
      if (source.isPem()) {
        found.addAll(certificates(source, text(source)));
      } else {
        KeyStore store = open(source);
        for (String alias : Collections.list(store.aliases())) {
          if (store.getCertificate(alias) instanceof X509Certificate certificate) {
            found.add(certificate);
          }
        }
      }
    } catch (GeneralSecurityException e) {
      throw new UnusableKeysException(source, String.valueOf(e.getMessage()));
    }
    if (found.isEmpty()) {
      throw new UnusableKeysException(
          source, "it shows no certificate. A PKCS12 file needs ssl.truststore.password");
    }
    return found;
  }

  /** Changes whenever the file's bytes do, however it was replaced. */
  static String fingerprint(KeySource source) {
    try {
      return source.file().isEmpty() ? "" : Hashing.sha256().hashBytes(read(source)).toString();
    } catch (UnusableKeysException e) {
      return String.valueOf(e.getMessage());
    }
  }

  private static NodeKey storedKey(KeySource source) throws GeneralSecurityException {
    KeyStore store = open(source);
    String password = source.keyPassword().isEmpty() ? source.password() : source.keyPassword();
    List<NodeKey> keys = new ArrayList<>();
    for (String alias : Collections.list(store.aliases())) {
      if (store.entryInstanceOf(alias, KeyStore.PrivateKeyEntry.class)) {
        keys.add(
            new NodeKey(
                (PrivateKey) store.getKey(alias, password.toCharArray()),
                Arrays.stream(store.getCertificateChain(alias))
                    .map(X509Certificate.class::cast)
                    .toList()));
      }
    }
    if (keys.size() != 1) {
      throw new UnusableKeysException(
          source,
          "it must show one private key with its certificate, and shows "
              + keys.size()
              + (source.password().isEmpty() ? ". Set ssl.keystore.password" : ""));
    }
    return keys.get(0);
  }

  private static KeyStore open(KeySource source) throws GeneralSecurityException {
    byte[] bytes = read(source);
    KeyStore store = KeyStore.getInstance(source.type());
    try {
      store.load(
          new ByteArrayInputStream(bytes),
          source.password().isEmpty() ? null : source.password().toCharArray());
      return store;
    } catch (IOException e) {
      throw new UnusableKeysException(
          source,
          e.getCause() instanceof UnrecoverableKeyException
              ? source.setting().replace("location", "password") + " is wrong"
              : "it is not a "
                  + source.type()
                  + " file. For PEM, set "
                  + source.setting().replace("location", "type=PEM"));
    }
  }

  private static NodeKey pemKey(KeySource source) throws GeneralSecurityException, IOException {
    String text = text(source);
    List<X509Certificate> chain = certificates(source, text);
    KeyFactory factory = KeyFactory.getInstance(chain.get(0).getPublicKey().getAlgorithm());
    List<byte[]> plain = blocks(text, "PRIVATE KEY");
    if (!plain.isEmpty()) {
      return new NodeKey(factory.generatePrivate(new PKCS8EncodedKeySpec(plain.get(0))), chain);
    }
    List<byte[]> encrypted = blocks(text, "ENCRYPTED PRIVATE KEY");
    if (!encrypted.isEmpty()) {
      return new NodeKey(
          factory.generatePrivate(decrypt(encrypted.get(0), source.keyPassword())), chain);
    }
    throw new UnusableKeysException(
        source,
        text.contains("PRIVATE KEY")
            ? "its key is not in PKCS #8. Convert it with: openssl pkcs8 -topk8 -nocrypt"
            : "it holds no private key. Put the key and the certificates in one file");
  }

  private static PKCS8EncodedKeySpec decrypt(byte[] block, String password)
      throws GeneralSecurityException, IOException {
    var info = new EncryptedPrivateKeyInfo(block);
    AlgorithmParameters parameters = info.getAlgParameters();
    // PBES2 is a family, and only its parameters name the member.
    String algorithm =
        parameters != null && parameters.getAlgorithm().equals("PBES2")
            ? parameters.toString()
            : info.getAlgName();
    Cipher cipher = Cipher.getInstance(algorithm);
    cipher.init(
        Cipher.DECRYPT_MODE,
        SecretKeyFactory.getInstance(algorithm)
            .generateSecret(new PBEKeySpec(password.toCharArray())),
        parameters);
    return info.getKeySpec(cipher);
  }

  private static List<X509Certificate> certificates(KeySource source, String text) {
    List<X509Certificate> found = new ArrayList<>();
    try {
      CertificateFactory factory = CertificateFactory.getInstance("X.509");
      for (byte[] block : blocks(text, "CERTIFICATE")) {
        found.add((X509Certificate) factory.generateCertificate(new ByteArrayInputStream(block)));
      }
    } catch (CertificateException | IllegalArgumentException e) {
      throw new UnusableKeysException(source, "a certificate in it is damaged");
    }
    if (found.isEmpty()) {
      throw new UnusableKeysException(source, "it holds no PEM certificate");
    }
    return found;
  }

  private static List<byte[]> blocks(String text, String kind) {
    return BLOCK
        .matcher(text)
        .results()
        .filter(block -> block.group(1).equals(kind))
        .map(block -> Base64.getMimeDecoder().decode(block.group(2)))
        .toList();
  }

  /** Otherwise the mistake would show only as failed handshakes. */
  private static boolean belongTogether(PrivateKey key, X509Certificate certificate)
      throws GeneralSecurityException {
    if (!key.getAlgorithm().matches("RSA|EC")) {
      return true;
    }
    Signature signature =
        Signature.getInstance(
            key.getAlgorithm().equals("EC") ? "SHA256withECDSA" : "SHA256withRSA");
    signature.initSign(key);
    byte[] signed = signature.sign();
    signature.initVerify(certificate.getPublicKey());
    return signature.verify(signed);
  }

  /** PEM is ASCII, so without its zero bytes a file that was saved as UTF-16 reads the same. */
  private static String text(KeySource source) {
    return source.file().isEmpty()
        ? source.text()
        : new String(read(source), ISO_8859_1).replace("\0", "");
  }

  private static byte[] read(KeySource source) {
    try (InputStream in = Files.newInputStream(Path.of(source.file()))) {
      return in.readNBytes(MAX_BYTES);
    } catch (NoSuchFileException e) {
      throw new UnusableKeysException(source, "there is no such file");
    } catch (AccessDeniedException e) {
      throw new UnusableKeysException(source, "permission denied");
    } catch (IOException e) {
      throw new UnusableKeysException(source, String.valueOf(e.getMessage()));
    }
  }
}
