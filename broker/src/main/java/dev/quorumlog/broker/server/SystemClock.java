package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.broker.service.api.SteadyTime;

/** The machine's clocks. */
final class SystemClock implements Clock {
  @Override
  public long nowMillis() {
    return SteadyTime.nanos() / 1_000_000;
  }

  @Override
  public long wallMillis() {
    return System.currentTimeMillis();
  }
}
