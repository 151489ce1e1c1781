package dev.quorumlog.broker.core.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;

/** A reply that a test looks at. */
public final class Answer<R> implements Reply<R> {
  private R result;
  private Refusal refusal;

  @Override
  public void done(R value) {
    assertThat(isPending()).as("answered only once").isTrue();
    result = value;
  }

  @Override
  public void refuse(Refusal value) {
    assertThat(isPending()).as("answered only once").isTrue();
    refusal = value;
  }

  public boolean isPending() {
    return result == null && refusal == null;
  }

  public R get() {
    assertThat(error()).as("%s", refusal).isEqualTo(ErrorCode.NONE);
    return result;
  }

  public Refusal refusal() {
    return refusal;
  }

  public ErrorCode error() {
    assertThat(isPending()).as("still waiting").isFalse();
    return refusal == null ? ErrorCode.NONE : refusal.getCode();
  }
}
