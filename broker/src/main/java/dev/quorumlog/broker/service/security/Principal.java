package dev.quorumlog.broker.service.security;

import com.google.common.base.CharMatcher;

/**
 * Somebody who has signed in, or is let in without.
 *
 * @param stamp names the password that was shown, so that a new one ends what the old one began
 */
public record Principal(String name, long stamp) {
  /** The stamp of whoever has shown no password. */
  static final long NO_STAMP = 0;

  /** Whoever comes through a listener that has no sign-in. */
  public static final Principal ANONYMOUS = new Principal("ANONYMOUS", NO_STAMP);

  /** The node itself, which has every right. No user can have its name. */
  public static final Principal NODE = new Principal("(node)", NO_STAMP);

  public static final int MAX_NAME_CHARS = 512;

  /** Whether text can be a user's name. A certificate's subject can. */
  public static boolean isWellFormed(String name) {
    return !name.isEmpty()
        && name.length() <= MAX_NAME_CHARS
        && CharMatcher.javaIsoControl().matchesNoneOf(name);
  }
}
