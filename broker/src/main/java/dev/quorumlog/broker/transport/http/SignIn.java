package dev.quorumlog.broker.transport.http;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.http.route.HttpError;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds out who sends a request, from its head alone. */
record SignIn(@Nullable SignIns signIns, Sites sites, Audit audit) {
  /** Hears of a request that is refused for where it comes from. */
  interface Audit {
    void refusal(Caller caller, String action, String reason);
  }

  /** Fails with a refusal or an {@link HttpError}. */
  CompletableFuture<Caller> check(Channel connection, HttpRequest head) {
    Caller stranger = Caller.at(connection.remoteAddress());
    String objection = sites.objection(head);
    if (objection != null) {
      audit.refusal(stranger, "HttpRequest", objection);
      return failedFuture(new HttpError(403, objection));
    }
    if (signIns == null || isProbe(head)) {
      return completedFuture(stranger);
    }
    return signIns
        .identify(
            head.headers().get(HttpHeaderNames.AUTHORIZATION),
            () -> Port.sessionOf(connection),
            stranger.host(),
            stranger.port())
        .thenApply(stranger::as);
  }

  /** What a 401 offers, each in a header of its own, since browsers read only one from each. */
  List<String> challenges() {
    return signIns == null ? List.of() : signIns.challenges();
  }

  /** Supervisors carry no credentials, and learn only whether the node is up and ready. */
  private static boolean isProbe(HttpRequest head) {
    return (head.uri().equals("/health/live") || head.uri().equals("/health/ready"))
        && HttpUtil.getContentLength(head, 0L) == 0
        && !HttpUtil.isTransferEncodingChunked(head);
  }
}
