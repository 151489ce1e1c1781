package dev.quorumlog.broker.sim;

/** A promise of the product that a simulated cluster broke. */
public final class Violation extends AssertionError {
  private static final long serialVersionUID = 1;

  private final String rule;

  Violation(String rule, String detail) {
    this(rule, detail, null);
  }

  Violation(String rule, String detail, Throwable cause) {
    super(rule + ": " + detail, cause);
    this.rule = rule;
  }

  /** The promise, in words that are the same for every seed. */
  public String rule() {
    return rule;
  }
}
