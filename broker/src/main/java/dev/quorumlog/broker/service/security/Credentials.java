package dev.quorumlog.broker.service.security;

import com.google.common.collect.Range;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.ScramSecret;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ScramCredential;
import dev.quorumlog.v1.ScramCredential.Mechanism;
import java.security.SecureRandom;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Turns SCRAM credentials that were made elsewhere into stored passwords, and back. */
public final class Credentials {
  /** Kafka's bounds. Its clients refuse fewer, and each check of a plain password pays for more. */
  private static final Range<Integer> ITERATIONS = Range.closed(4096, 16_384);

  private static final int MAX_SALT_BYTES = 256;
  private static final SecureRandom RANDOM = new SecureRandom();

  private Credentials() {}

  /** From what Kafka's clients send, which is as good as the password and so is not kept. */
  public static ScramCredential fromSalted(
      int mechanism, int iterations, byte[] salt, byte[] saltedPassword) {
    var credential = ScramCredential.newBuilder().setMechanismValue(mechanism);
    Scram scram = Scram.of(credential.getMechanism());
    return scram == null || saltedPassword.length != scram.keyBytes()
        ? credential.setIterations(iterations).build()
        : shown(scram, scram.fromSalted(saltedPassword, ByteString.copyFrom(salt), iterations));
  }

  /**
   * A password with a new stamp. No mechanism may come twice, counting those in {@code removed}.
   */
  public static Password stored(List<ScramCredential> credentials, List<Mechanism> removed) {
    Set<Scram> seen = EnumSet.noneOf(Scram.class);
    removed.forEach(mechanism -> once(mechanism, seen));
    var password = Password.newBuilder().setStamp(newStamp());
    for (ScramCredential credential : credentials) {
      Scram scram = once(credential.getMechanism(), seen);
      scram.put(password, secret(scram, credential));
    }
    // The hashes that CreateUser makes share a salt.
    return password
        .setByMechanism(!password.getSha256().getSalt().equals(password.getSha512().getSalt()))
        .build();
  }

  public static List<ScramCredential> of(Password password) {
    return Stream.of(Scram.values())
        .filter(scram -> scram.isIn(password))
        .map(scram -> shown(scram, scram.secretIn(password)))
        .toList();
  }

  static long newStamp() {
    return RANDOM.nextLong(1, Long.MAX_VALUE);
  }

  private static Scram once(Mechanism mechanism, Set<Scram> seen) {
    Scram scram = Scram.of(mechanism);
    if (scram == null) {
      throw new RefusedException(
          ErrorCode.UNSUPPORTED_SASL_MECHANISM,
          "The mechanism must be SCRAM-SHA-256 or SCRAM-SHA-512.");
    }
    if (!seen.add(scram)) {
      throw new RefusedException(
          ErrorCode.DUPLICATE_RESOURCE, "The request changes one credential twice.");
    }
    return scram;
  }

  private static ScramSecret secret(Scram scram, ScramCredential given) {
    if (!ITERATIONS.contains(given.getIterations())) {
      throw new RefusedException(
          ErrorCode.UNACCEPTABLE_CREDENTIAL,
          "A credential has %d to %d iterations, not %d."
              .formatted(
                  ITERATIONS.lowerEndpoint(), ITERATIONS.upperEndpoint(), given.getIterations()));
    }
    if (given.getSalt().isEmpty()
        || given.getSalt().size() > MAX_SALT_BYTES
        || given.getStoredKey().size() != scram.keyBytes()
        || given.getServerKey().size() != scram.keyBytes()) {
      throw new RefusedException(
          ErrorCode.UNACCEPTABLE_CREDENTIAL,
          "Such a credential has a salt of 1 to %d bytes, and hashes of %d."
              .formatted(MAX_SALT_BYTES, scram.keyBytes()));
    }
    return ScramSecret.newBuilder()
        .setSalt(given.getSalt())
        .setIterations(given.getIterations())
        .setStoredKey(given.getStoredKey())
        .setServerKey(given.getServerKey())
        .build();
  }

  private static ScramCredential shown(Scram scram, ScramSecret secret) {
    return ScramCredential.newBuilder()
        .setMechanism(scram.mechanism())
        .setSalt(secret.getSalt())
        .setIterations(secret.getIterations())
        .setStoredKey(secret.getStoredKey())
        .setServerKey(secret.getServerKey())
        .build();
  }
}
