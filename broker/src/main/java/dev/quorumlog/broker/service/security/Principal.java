package dev.quorumlog.broker.service.security;

import com.google.common.base.CharMatcher;

/**
 * Somebody who has signed in, or is let in without.
 *
 * @param stamp names the password that was shown, so that a new one ends what the old one began
 * @param expiresAtMillis when the token that was shown ends; the listener sees to it
 */
public record Principal(String name, long stamp, long expiresAtMillis) {
  public static final int MAX_NAME_CHARS = 512;

  /** The stamp of whoever has shown a certificate, a token or a password from the settings. */
  static final long NO_STAMP = -1;

  private static final long NEVER = Long.MAX_VALUE;

  /** Whoever comes through a listener that has no sign-in. */
  public static final Principal ANONYMOUS = new Principal("ANONYMOUS", NO_STAMP);

  /** The node itself, which has every right. No sign-in gives its stamp. */
  public static final Principal NODE = new Principal("(node)", -2);

  public Principal(String name, long stamp) {
    this(name, stamp, NEVER);
  }

  public boolean expires() {
    return expiresAtMillis != NEVER;
  }

  /** Whether text can be a user's name. A certificate's subject can. */
  public static boolean isWellFormed(String name) {
    return !name.isEmpty()
        && name.length() <= MAX_NAME_CHARS
        && CharMatcher.javaIsoControl().matchesNoneOf(name);
  }
}
