package dev.quorumlog.broker.transport.http.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Serves the read-only status page: three fixed files, and the data that its script polls. */
public record StatusRoutes(Observer observer, Executor worker) {
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

  public void addTo(Router router) {
    router
        .on(HttpMethod.GET, "/", request -> file(request, "status.html", "text/html"))
        .on(HttpMethod.GET, "/status", request -> file(request, "status.html", "text/html"))
        .on(HttpMethod.GET, "/status.js", request -> file(request, "status.js", "text/javascript"))
        .on(HttpMethod.GET, "/status.css", request -> file(request, "status.css", "text/css"))
        .on(HttpMethod.GET, "/status.json", this::data);
  }

  private CompletableFuture<Response> data(Request request) {
    observer.admit(request);
    StatusView view =
        new StatusView(request.text("filter"), request.number("page", 0, Integer.MAX_VALUE));
    var status = observer.status.get();
    var metadata = observer.metadata.get();
    var findings = observer.findings.get();
    var lags = observer.lags();
    return CompletableFuture.allOf(status, metadata, findings, lags)
        .thenApplyAsync(
            all ->
                answer(
                    "application/json",
                    Json.text(
                        view.of(status.join(), metadata.join(), findings.join(), lags.join()))),
            worker);
  }

  private CompletableFuture<Response> file(Request request, String name, String type) {
    observer.admit(request);
    try {
      return CompletableFuture.completedFuture(
          answer(type, Resources.toString(Resources.getResource(StatusRoutes.class, name), UTF_8)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Response answer(String type, String body) {
    return Response.text(200, type + "; charset=utf-8", body)
        .with("Content-Security-Policy", POLICY)
        .with("Cache-Control", "no-store");
  }
}
