package dev.quorumlog.client;

import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.LogGrpc;
import org.jspecify.annotations.Nullable;

/** Gets the producer its id, and another when a partition has used up the epochs of the first. */
final class ProducerIds implements Identities {
  private final Brokers brokers;
  private final Mailbox mailbox;
  private @Nullable Identity granted;
  private @Nullable QuorumlogException failure;
  private boolean asking;

  ProducerIds(Brokers brokers, Mailbox mailbox) {
    this.brokers = brokers;
    this.mailbox = mailbox;
  }

  @Override
  public @Nullable Identity after(@Nullable Identity last) {
    if (granted != null && last != null && last.id() == granted.id()) {
      if (last.epoch() < Short.MAX_VALUE) {
        return new Identity(last.id(), last.epoch() + 1);
      }
      granted = null;
    }
    if (granted == null && !asking) {
      ask();
    }
    return granted;
  }

  @Override
  public @Nullable QuorumlogException failure() {
    return failure;
  }

  private void ask() {
    asking = true;
    // Well inside the records' own timeout, so that they can fail with the true cause.
    long timeout = brokers.timeout() * 3 / 4;
    Futures.when(
        brokers.call(
            LogGrpc.getInitProducerMethod(),
            InitProducerRequest.getDefaultInstance(),
            Retry.READ,
            timeout),
        answer ->
            mailbox.post(
                () -> {
                  granted = new Identity(answer.getProducerId(), answer.getProducerEpoch());
                  failure = null;
                  asking = false;
                }),
        cause -> {
          mailbox.post(() -> failure = cause);
          Time.after(Time.SUSPICION, () -> mailbox.post(() -> asking = false));
        });
  }
}
