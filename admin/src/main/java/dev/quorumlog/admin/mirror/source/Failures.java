package dev.quorumlog.admin.mirror.source;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.protocol.Errors;

/** Turns the source's errors into ours, whose numbers are the same, and says whose they are. */
final class Failures {
  private Failures() {}

  static Refusal refusal(short code, String what) {
    Errors error = Errors.forCode(code);
    return refusal(error, error.exception(), what);
  }

  static QuorumlogException of(Throwable failure, String what) {
    return QuorumlogException.of(refusal(Errors.forException(failure), failure, what));
  }

  static <T> T await(KafkaFuture<T> answer, String what) {
    try {
      return Objects.requireNonNull(Uninterruptibles.getUninterruptibly(answer));
    } catch (ExecutionException e) {
      throw of(Objects.requireNonNull(e.getCause()), what);
    }
  }

  /** Empty if the source lacks the feature, or has it switched off. */
  static <T> Optional<T> ifSupported(KafkaFuture<T> answer, String what) {
    try {
      return Optional.ofNullable(Uninterruptibles.getUninterruptibly(answer));
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNull(e.getCause());
      Errors error = Errors.forException(cause);
      if (error == Errors.SECURITY_DISABLED || error == Errors.UNSUPPORTED_VERSION) {
        return Optional.empty();
      }
      throw of(cause, what);
    }
  }

  private static Refusal refusal(Errors error, Throwable failure, String what) {
    ErrorCode other =
        failure instanceof SslAuthenticationException
            ? ErrorCode.SSL_HANDSHAKE_FAILED
            : failure instanceof RetriableException
                ? ErrorCode.BROKER_NOT_AVAILABLE
                : ErrorCode.UNKNOWN_SERVER_ERROR;
    return Refusal.newBuilder()
        .setCode(Objects.requireNonNullElse(ErrorCode.forNumber(error.code()), other))
        .setMessage(
            "the source refused %s: %s"
                .formatted(what, Throwables.getRootCause(failure).getMessage()))
        .build();
  }
}
