package dev.quorumlog.broker.contract.settings;

/** How a listener is locked, under Kafka's names. */
public enum Protocol {
  PLAINTEXT,
  SSL,
  SASL_PLAINTEXT,
  SASL_SSL;

  public boolean hasTls() {
    return this == SSL || this == SASL_SSL;
  }

  public boolean hasSignIn() {
    return this == SASL_PLAINTEXT || this == SASL_SSL;
  }
}
