package dev.quorumlog.broker.contract.settings;

/** A setting that cannot be used. The message is meant for the user. */
public final class InvalidSettingException extends RuntimeException {
  private static final long serialVersionUID = 1;

  InvalidSettingException(String message) {
    super(message);
  }
}
