package dev.quorumlog.broker.service.security;

import dev.quorumlog.broker.contract.settings.KeySource;

/** A key store or trust store that cannot be used. The message is meant for the user. */
public final class UnusableKeysException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String setting;

  UnusableKeysException(KeySource source, String reason) {
    this(source.setting(), "Cannot use " + source + ": " + reason + ".");
  }

  UnusableKeysException(String setting, String message) {
    super(message);
    this.setting = setting;
  }

  /** The key at fault. */
  String setting() {
    return setting;
  }
}
