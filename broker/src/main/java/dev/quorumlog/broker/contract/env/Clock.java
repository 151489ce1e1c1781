package dev.quorumlog.broker.contract.env;

/** Time, as a node sees it. */
public interface Clock {
  /** Milliseconds on a clock that never steps; positive. Every timeout uses it. */
  long nowMillis();

  /** Milliseconds since 1970, on a clock that may step. */
  long wallMillis();
}
