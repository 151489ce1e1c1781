package dev.quorumlog.broker.transport.http.route;

import com.google.protobuf.ByteString;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** A whole answer. Header values never hold a user's text. */
public record Response(
    int status, Map<String, String> headers, ByteString body, Consumer<Fate> onFate) {
  /** What became of an answer. RESET can only follow SENT. */
  public enum Fate {
    SENT,
    NOT_SENT,
    /** The connection broke before another request, as when a client leaves an answer half read. */
    RESET
  }

  public static final String V2 = "application/vnd.kafka.v2+json";
  public static final Response NO_CONTENT =
      new Response(204, Map.of(), ByteString.EMPTY, fate -> {});

  /** The same, with a listener that runs on the worker. */
  public Response watchedBy(Consumer<Fate> listener) {
    return new Response(status, headers, body, listener);
  }

  public static Response text(int status, String contentType, String body) {
    return new Response(
        status, Map.of("Content-Type", contentType), ByteString.copyFromUtf8(body), fate -> {});
  }

  public static Response json(Object body) {
    return text(200, V2, Json.text(body));
  }

  public Response with(String header, String value) {
    Map<String, String> more = new LinkedHashMap<>(headers);
    more.put(header, value);
    return new Response(status, more, body, onFate);
  }
}
