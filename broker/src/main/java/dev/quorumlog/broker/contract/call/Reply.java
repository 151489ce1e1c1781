package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.Refusal;
import java.util.function.Consumer;

/** Where the result of a call goes. Exactly one of the methods is called, once. */
public interface Reply<R> {
  /** The call succeeded. */
  void done(R result);

  /** The call was refused or, if the refusal says so, has an unknown outcome. */
  void refuse(Refusal refusal);

  /** A reply made of two functions. */
  static <R> Reply<R> of(Consumer<R> onDone, Consumer<Refusal> onRefusal) {
    return new Reply<>() {
      @Override
      public void done(R result) {
        onDone.accept(result);
      }

      @Override
      public void refuse(Refusal refusal) {
        onRefusal.accept(refusal);
      }
    };
  }

  /** A reply for one step toward this one, which gets any refusal. */
  default <S> Reply<S> after(Consumer<S> next) {
    return of(next, this::refuse);
  }
}
