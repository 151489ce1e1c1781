package dev.quorumlog.broker.transport.http.route;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Caller;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Picks the code that answers a request, by its method and path. */
public final class Router {
  /** Answers on the listener's worker. It may throw, or fail with, an HttpError or a refusal. */
  public interface Handler {
    CompletableFuture<Response> handle(Request request);
  }

  private record Route(HttpMethod method, List<String> segments, Handler handler) {}

  private static final Splitter SEGMENTS = Splitter.on('/').omitEmptyStrings();

  private final List<Route> routes = new ArrayList<>();

  /** Adds a route, such as {@code /topics/{topic}}. One for GET answers HEAD too. */
  public Router on(HttpMethod method, String path, Handler handler) {
    routes.add(new Route(method, SEGMENTS.splitToList(path), handler));
    return this;
  }

  /** Each route, as "GET /topics/{topic}". */
  public List<String> list() {
    return routes.stream()
        .map(route -> route.method() + " /" + String.join("/", route.segments()))
        .toList();
  }

  public CompletableFuture<Response> answer(
      Caller caller, HttpRequest head, ByteString body, CompletableFuture<Boolean> abandoned) {
    try {
      return route(caller, head, body, abandoned)
          .exceptionally(failure -> HttpError.of(failure).response());
    } catch (RuntimeException e) {
      return completedFuture(HttpError.of(e).response());
    }
  }

  private CompletableFuture<Response> route(
      Caller caller, HttpRequest head, ByteString body, CompletableFuture<Boolean> abandoned) {
    QueryStringDecoder uri = new QueryStringDecoder(head.uri());
    List<String> segments;
    Map<String, List<String>> query;
    try {
      segments = SEGMENTS.splitToStream(uri.rawPath()).map(Router::decode).toList();
      query = uri.parameters();
    } catch (IllegalArgumentException e) {
      throw new HttpError(400, "The URL has a malformed % escape.");
    }
    HttpMethod method = head.method().equals(HttpMethod.HEAD) ? HttpMethod.GET : head.method();
    List<String> allowed = new ArrayList<>();
    for (Route route : routes) {
      Map<String, String> path = match(route.segments(), segments);
      if (path == null) {
        continue;
      }
      // HEAD on an instance's records would consume them unseen.
      if (route.method().equals(method)
          && (method.equals(head.method()) || !path.containsKey("instance"))) {
        return route
            .handler()
            .handle(new Request(caller, head.headers(), path, query, body, abandoned));
      }
      allowed.add(route.method().name());
    }
    if (allowed.isEmpty()) {
      throw new HttpError(404, "There is nothing at " + quote(uri.rawPath()) + ".");
    }
    String methods = String.join(", ", allowed);
    return completedFuture(
        new HttpError(405, "This path takes " + methods + ".").response().with("Allow", methods));
  }

  private static @Nullable Map<String, String> match(List<String> pattern, List<String> segments) {
    if (pattern.size() != segments.size()) {
      return null;
    }
    Map<String, String> values = new HashMap<>();
    for (int index = 0; index < pattern.size(); index++) {
      String expected = pattern.get(index);
      if (expected.startsWith("{")) {
        values.put(expected.substring(1, expected.length() - 1), segments.get(index));
      } else if (!expected.equals(segments.get(index))) {
        return null;
      }
    }
    return values;
  }

  /** In a path, unlike in a query, a plus sign stands for itself. */
  private static String decode(String segment) {
    return QueryStringDecoder.decodeComponent(segment.replace("+", "%2B"));
  }
}
