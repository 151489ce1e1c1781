package dev.quorumlog.admin.command;

import java.security.SecureRandom;
import java.util.HexFormat;

/** Makes passwords. */
public final class Secrets {
  private static final int PASSWORD_BYTES = 18;

  private Secrets() {}

  public static String newPassword() {
    byte[] random = new byte[PASSWORD_BYTES];
    new SecureRandom().nextBytes(random);
    return HexFormat.of().formatHex(random);
  }
}
