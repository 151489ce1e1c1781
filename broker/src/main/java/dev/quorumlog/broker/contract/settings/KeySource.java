package dev.quorumlog.broker.contract.settings;

/**
 * Where a key store or a trust store comes from: a file, or PEM text. What is unset is empty.
 *
 * @param setting the key that gives the file or the text, for messages
 */
public record KeySource(
    String setting, String type, String file, String text, String password, String keyPassword) {
  public boolean isSet() {
    return !file.isEmpty() || !text.isEmpty();
  }

  public boolean isPem() {
    return type.equals("PEM") || !text.isEmpty();
  }

  /** Leaves the secrets out. */
  @Override
  public String toString() {
    return file.isEmpty() ? setting : setting + " (" + file + ")";
  }
}
