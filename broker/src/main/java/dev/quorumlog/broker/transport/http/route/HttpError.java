package dev.quorumlog.broker.transport.http.route;

import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/** A refusal in the REST Proxy's form. A code of five digits begins with its HTTP status. */
public final class HttpError extends RuntimeException {
  static final int NO_TOPIC = 40401;
  public static final int NO_PARTITION = 40402;
  public static final int NO_INSTANCE = 40403;
  public static final int WRONG_FORMAT = 40601;
  public static final int NAME_TAKEN = 40902;
  public static final int ILLEGAL_STATE = 40903;
  public static final int INVALID_BODY = 42200;
  public static final int INVALID_CONSUMER_SETTING = 42204;
  public static final int BROKER_ERROR = 50002;
  static final int RETRIABLE_BROKER_ERROR = 50003;

  private static final long serialVersionUID = 1;

  private record ErrorJson(int error_code, @Nullable String message) {}

  private final int code;

  public HttpError(int code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  public static HttpError of(Throwable failure) {
    return Failures.causeOf(failure) instanceof HttpError error
        ? error
        : of(Failures.refusalOf(failure));
  }

  public static HttpError of(Refusal refusal) {
    int code =
        switch (refusal.getCode()) {
          case UNKNOWN_TOPIC_OR_PARTITION -> NO_TOPIC;
          case ILLEGAL_GENERATION, UNKNOWN_MEMBER_ID, REBALANCE_IN_PROGRESS -> ILLEGAL_STATE;
          case INVALID_REQUEST,
              INVALID_TOPIC_EXCEPTION,
              INVALID_GROUP_ID,
              INVALID_REGULAR_EXPRESSION,
              OFFSET_METADATA_TOO_LARGE ->
              INVALID_BODY;
          case SASL_AUTHENTICATION_FAILED -> 40101;
          case TOPIC_AUTHORIZATION_FAILED,
              GROUP_AUTHORIZATION_FAILED,
              TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
              CLUSTER_AUTHORIZATION_FAILED ->
              40301;
          default -> Failures.mayPass(refusal) ? RETRIABLE_BROKER_ERROR : BROKER_ERROR;
        };
    return new HttpError(code, describe(refusal));
  }

  public static String describe(Refusal refusal) {
    return refusal.getCode()
        + ": "
        + refusal.getMessage()
        + (refusal.getMayHaveBeenWritten() ? " It may have been written." : "");
  }

  public Response response() {
    String body = Json.text(new ErrorJson(code, getMessage()));
    return Response.text(code < 1000 ? code : code / 100, Response.V2, body);
  }
}
