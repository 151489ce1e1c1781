package dev.quorumlog.broker.security;

import dev.quorumlog.broker.settings.KeySource;

/** A key store or trust store that cannot be used. The message is meant for the user. */
public final class UnusableKeysException extends RuntimeException {
  private static final long serialVersionUID = 1;

  UnusableKeysException(KeySource source, String reason) {
    super("Cannot use " + source + ": " + reason + ".");
  }
}
