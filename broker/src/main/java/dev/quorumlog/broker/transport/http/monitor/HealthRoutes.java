package dev.quorumlog.broker.transport.http.monitor;

import static io.netty.handler.codec.http.HttpMethod.GET;

import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The checks that a supervisor or a load balancer makes. */
public final class HealthRoutes {
  private static final int ANSWER_SECONDS = 5;

  private final Observer observer;
  private volatile boolean ready;

  public HealthRoutes(Observer observer) {
    this.observer = observer;
  }

  public void addTo(Router router) {
    // A restart cures neither a long recovery nor a lost quorum, so neither counts against life.
    router
        .on(GET, "/health/live", request -> CompletableFuture.completedFuture(say(200, "live")))
        .on(GET, "/health/ready", this::ready);
  }

  public void setReady(boolean ready) {
    this.ready = ready;
  }

  private CompletableFuture<Response> ready(Request request) {
    if (!ready) {
      return CompletableFuture.completedFuture(
          say(503, "not ready: stopping, or not yet caught up with the controller"));
    }
    return observer
        .recentCounts
        .get()
        .thenApply(
            counts ->
                counts.getDiskStuck()
                    ? say(503, "not ready: a write to the disk hangs")
                    : say(200, "ready"))
        .orTimeout(ANSWER_SECONDS, TimeUnit.SECONDS)
        .exceptionally(failure -> say(503, "not ready: overloaded"));
  }

  private static Response say(int status, String state) {
    return Response.text(status, "text/plain; charset=utf-8", state + "\n")
        .with("Cache-Control", "no-store");
  }
}
