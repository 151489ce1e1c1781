package dev.quorumlog.client;

import com.google.common.base.Enums;
import com.google.common.base.Throwables;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.v1.ErrorCode;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import io.netty.handler.ssl.NotSslRecordException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Translates the end of a gRPC call into an error and an outcome. */
final class Statuses {
  private Statuses() {}

  static QuorumlogException toException(String address, Status status, Metadata trailers) {
    ErrorInfo info = errorInfo(status, trailers);
    if (info != null) {
      return new QuorumlogException(
          Enums.getIfPresent(ErrorCode.class, info.getReason()).or(ErrorCode.UNKNOWN_SERVER_ERROR),
          String.valueOf(status.getDescription()),
          !info.getMetadataOrDefault("outcome", "").equals("not_written"));
    }
    Throwable cause = status.getCause();
    if (cause != null && neverConnected(cause)) {
      return new QuorumlogException(
          ErrorCode.BROKER_NOT_AVAILABLE, address + ": " + whyNotConnected(cause), false, cause);
    }
    String mismatch = cause == null ? null : tlsMismatch(cause);
    if (mismatch != null) {
      return new QuorumlogException(
          ErrorCode.SSL_HANDSHAKE_FAILED, address + ": " + mismatch, false, cause);
    }
    String description = String.valueOf(status.getDescription()).lines().findFirst().orElse("");
    String detail = address + ": " + description;
    return switch (status.getCode()) {
      case DEADLINE_EXCEEDED ->
          new QuorumlogException(
              ErrorCode.REQUEST_TIMED_OUT, address + " did not answer in time", true);
      case UNIMPLEMENTED -> new QuorumlogException(ErrorCode.UNSUPPORTED_VERSION, detail, false);
      case RESOURCE_EXHAUSTED -> new QuorumlogException(ErrorCode.MESSAGE_TOO_LARGE, detail, true);
      case UNAUTHENTICATED ->
          new QuorumlogException(ErrorCode.SASL_AUTHENTICATION_FAILED, detail, false);
      case PERMISSION_DENIED ->
          new QuorumlogException(ErrorCode.CLUSTER_AUTHORIZATION_FAILED, detail, false);
      default -> new QuorumlogException(ErrorCode.NETWORK_EXCEPTION, detail, true, cause);
    };
  }

  /** The broker's own account of the error; null if the call failed on the way. */
  static @Nullable ErrorInfo errorInfo(Status status, Metadata trailers) {
    try {
      for (Any detail : StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
        if (detail.is(ErrorInfo.class)) {
          return detail.unpack(ErrorInfo.class);
        }
      }
      return null;
    } catch (InvalidProtocolBufferException | IllegalArgumentException unreadable) {
      return null;
    }
  }

  /** Only what no retry can cure: a broker that dies during a handshake fails it too. */
  private static @Nullable String tlsMismatch(Throwable failure) {
    for (Throwable cause : Throwables.getCausalChain(failure)) {
      if (cause instanceof NotSslRecordException) {
        return "it does not speak TLS. Check security.protocol and the port";
      }
      if (cause instanceof SSLException
          && String.valueOf(cause.getMessage())
              .matches(".*Received fatal alert: \\w*(certificate|unknown_ca)\\w*")) {
        return "it wants a certificate from an authority that it trusts. Check ssl.keystore.location";
      }
      if (cause instanceof CertificateException) {
        return "its certificate is refused ("
            + Throwables.getRootCause(cause).getMessage()
            + "). Check ssl.truststore.location, and that the certificate names this host";
      }
    }
    return null;
  }

  private static boolean neverConnected(Throwable failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof ConnectException
                    || cause instanceof NoRouteToHostException
                    || cause instanceof UnknownHostException);
  }

  private static String whyNotConnected(Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    return root instanceof UnknownHostException
        ? "unknown host"
        : String.valueOf(root.getMessage());
  }
}
