package dev.quorumlog.broker.service.security;

/**
 * Somebody who has signed in, or is let in without.
 *
 * @param stamp names the password that was shown, so that a new one ends what the old one began
 */
public record Principal(String name, long stamp) {
  /** Whoever comes through a listener that has no sign-in. */
  public static final Principal ANONYMOUS = new Principal("ANONYMOUS", 0);

  /** The node itself, which has every right. No user can have its name. */
  public static final Principal NODE = new Principal("(node)", 0);
}
