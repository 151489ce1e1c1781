package dev.quorumlog.broker.transport.http.route;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Caller;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * A whole request.
 *
 * @param path the decoded values of the route's placeholders, by name
 * @param abandoned completes if the client goes away before it is answered
 */
public record Request(
    Caller caller,
    HttpHeaders headers,
    Map<String, String> path,
    Map<String, List<String>> query,
    ByteString body,
    CompletableFuture<Boolean> abandoned) {

  public String path(String name) {
    return requireNonNull(path.get(name));
  }

  /** The body's media type, in lower case and without parameters. */
  public String mediaType() {
    String type = headers.get(HttpHeaderNames.CONTENT_TYPE, "");
    int parameters = type.indexOf(';');
    return (parameters < 0 ? type : type.substring(0, parameters)).strip().toLowerCase(Locale.ROOT);
  }

  /** A query parameter, or an empty string. */
  public String text(String name) {
    return query.getOrDefault(name, List.of("")).get(0);
  }

  /** A query parameter that is a whole number, cut down to {@code most}. */
  public int number(String name, int absent, int most) {
    List<String> values = query.getOrDefault(name, List.of());
    if (values.isEmpty()) {
      return absent;
    }
    Long value = Longs.tryParse(values.get(0));
    if (value == null) {
      throw new HttpError(400, name + " must be a whole number, not " + quote(values.get(0)) + ".");
    }
    return value < 0 ? absent : (int) Math.min(value, most);
  }
}
