package dev.quorumlog.broker.service.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.ScramSecret;
import dev.quorumlog.v1.ScramCredential.Mechanism;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.stream.Stream;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.jspecify.annotations.Nullable;

/** The server's arithmetic in RFC 5802, over the JDK's PBKDF2, HMAC and SHA-2. */
enum Scram {
  SHA_256(256),
  SHA_512(512);

  /** Twice the least that Kafka's clients accept. They repeat the work for each connection. */
  static final int ITERATIONS = 8192;

  private final int bits;

  Scram(int bits) {
    this.bits = bits;
  }

  /** Null if there is no such mechanism. */
  static @Nullable Scram of(Mechanism mechanism) {
    return Stream.of(values()).filter(each -> each.mechanism() == mechanism).findAny().orElse(null);
  }

  Mechanism mechanism() {
    return this == SHA_256 ? Mechanism.SCRAM_SHA_256 : Mechanism.SCRAM_SHA_512;
  }

  int keyBytes() {
    return bits / Byte.SIZE;
  }

  boolean isIn(Password password) {
    return this == SHA_256 ? password.hasSha256() : password.hasSha512();
  }

  ScramSecret secretIn(Password password) {
    return this == SHA_256 ? password.getSha256() : password.getSha512();
  }

  void put(Password.Builder password, ScramSecret secret) {
    if (this == SHA_256) {
      password.setSha256(secret);
    } else {
      password.setSha512(secret);
    }
  }

  ScramSecret fromSalted(byte[] salted, ByteString salt, int iterations) {
    return ScramSecret.newBuilder()
        .setSalt(salt)
        .setIterations(iterations)
        .setStoredKey(ByteString.copyFrom(hash(hmac(salted, "Client Key"))))
        .setServerKey(ByteString.copyFrom(hmac(salted, "Server Key")))
        .build();
  }

  /** Slow on purpose. */
  ScramSecret derive(String password, ByteString salt, int iterations) {
    try {
      byte[] salted =
          SecretKeyFactory.getInstance("PBKDF2WithHmacSHA" + bits)
              .generateSecret(
                  new PBEKeySpec(password.toCharArray(), salt.toByteArray(), iterations, bits))
              .getEncoded();
      return fromSalted(salted, salt, iterations);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has PBKDF2 and SHA-2", e);
    }
  }

  /** Takes the same time however much of the hash is right. */
  boolean matches(String password, ScramSecret secret) {
    return MessageDigest.isEqual(
        derive(password, secret.getSalt(), secret.getIterations()).getStoredKey().toByteArray(),
        secret.getStoredKey().toByteArray());
  }

  /** Whether a client's proof of this conversation was made with the password. */
  boolean isProof(byte[] proof, String conversation, ScramSecret secret) {
    byte[] storedKey = secret.getStoredKey().toByteArray();
    byte[] clientKey = hmac(storedKey, conversation);
    if (proof.length != clientKey.length) {
      return false;
    }
    for (int index = 0; index < proof.length; index++) {
      clientKey[index] ^= proof[index];
    }
    return MessageDigest.isEqual(hash(clientKey), storedKey);
  }

  /** The server's own proof of a conversation. */
  byte[] sign(String conversation, ScramSecret secret) {
    return hmac(secret.getServerKey().toByteArray(), conversation);
  }

  /** A secret that no password fits. */
  ScramSecret decoy(ByteString salt, SecureRandom random) {
    byte[] key = new byte[keyBytes()];
    random.nextBytes(key);
    return ScramSecret.newBuilder()
        .setSalt(salt)
        .setIterations(ITERATIONS)
        .setStoredKey(ByteString.copyFrom(key))
        .setServerKey(ByteString.copyFrom(key))
        .build();
  }

  private byte[] hmac(byte[] key, String text) {
    return (this == SHA_256 ? Hashing.hmacSha256(key) : Hashing.hmacSha512(key))
        .hashString(text, UTF_8)
        .asBytes();
  }

  private byte[] hash(byte[] bytes) {
    return (this == SHA_256 ? Hashing.sha256() : Hashing.sha512()).hashBytes(bytes).asBytes();
  }
}
