package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.Refusal;
import java.util.function.Function;

/** How a call to the node ended. After a refusal, {@code value} is empty. */
public record Outcome<R>(R value, Refusal refusal) {

  public boolean isRefused() {
    return Codes.isRefusal(refusal);
  }

  /** The refusal of the whole call or else, from {@code part}, that of one item in it. */
  public Refusal refusalOr(Function<R, Refusal> part) {
    return isRefused() ? refusal : part.apply(value);
  }
}
