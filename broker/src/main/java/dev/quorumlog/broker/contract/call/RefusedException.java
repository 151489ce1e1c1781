package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;

/** Carries a refusal out of a check, or through a future. It has no stack trace. */
public final class RefusedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Refusal refusal;

  public RefusedException(Refusal refusal) {
    super(refusal.getCode() + ": " + refusal.getMessage(), null, false, false);
    this.refusal = refusal;
  }

  public RefusedException(ErrorCode code, String message) {
    this(Refusals.of(code, message));
  }

  /** For a request that is wrong in itself. */
  public static RefusedException invalid(String message) {
    return new RefusedException(ErrorCode.INVALID_REQUEST, message);
  }

  public Refusal refusal() {
    return refusal;
  }
}
