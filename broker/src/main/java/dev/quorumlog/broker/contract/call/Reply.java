package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.Refusal;
import java.util.function.Consumer;
import java.util.function.Function;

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

  /** For a call whose outcome changes nothing for its caller. */
  static <R> Reply<R> ignored() {
    return of(result -> {}, refusal -> {});
  }

  /** A reply for one step toward this one, which gets any refusal. */
  default <S> Reply<S> after(Consumer<S> next) {
    return of(next, this::refuse);
  }

  /** A reply for the last step toward this one, whose result gives this one's. */
  default <S> Reply<S> from(Function<S, R> result) {
    return after(step -> done(result.apply(step)));
  }

  /** This reply, and then a task, however the call ends. */
  default Reply<R> andThen(Runnable task) {
    Consumer<R> onDone = this::done;
    Consumer<Refusal> onRefusal = this::refuse;
    return of(onDone.andThen(result -> task.run()), onRefusal.andThen(refusal -> task.run()));
  }

  /** Runs a step that may throw {@link RefusedException} instead of replying. */
  default void runOrRefuse(Runnable step) {
    try {
      step.run();
    } catch (RefusedException e) {
      refuse(e.refusal());
    }
  }
}
