package dev.quorumlog.broker.service.security;

import dev.quorumlog.broker.contract.settings.KeySource;

/** A key store or trust store that cannot be used. The message is meant for the user. */
public final class UnusableKeysException extends RuntimeException {
  private static final long serialVersionUID = 1;

  UnusableKeysException(KeySource source, String reason) {
    super("Cannot use " + source + ": " + reason + ".");
  }
}
