package dev.quorumlog.broker.door.http;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.quorumlog.broker.api.Caller;
import dev.quorumlog.broker.security.Passwords;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds out who sends a request, from its head alone. */
final class SignIn {
  private SignIn() {}

  /** Fails with a refusal or an {@link HttpError}. */
  static CompletableFuture<Caller> check(
      @Nullable Passwords passwords, Caller stranger, HttpRequest head) {
    if (passwords == null || isProbe(head)) {
      return completedFuture(stranger);
    }
    if (isForged(head)) {
      return failedFuture(
          new HttpError(403, "A page of another site may not write or consume here."));
    }
    return passwords
        .checkHeader(head.headers().get(HttpHeaderNames.AUTHORIZATION), stranger.host())
        .thenApply(stranger::as);
  }

  /** Supervisors carry no credentials, and learn only whether the node is up and ready. */
  private static boolean isProbe(HttpRequest head) {
    return (head.uri().equals("/health/live") || head.uri().equals("/health/ready"))
        && HttpUtil.getContentLength(head, 0L) == 0
        && !HttpUtil.isTransferEncodingChunked(head);
  }

  /** A browser that has opened the status page sends the password along for any site's forms. */
  private static boolean isForged(HttpRequest head) {
    String site = head.headers().get("Sec-Fetch-Site", "none");
    boolean opensStatusPage = head.uri().equals("/") || head.uri().equals("/status");
    return !site.equals("none") && !site.equals("same-origin") && !opensStatusPage;
  }
}
