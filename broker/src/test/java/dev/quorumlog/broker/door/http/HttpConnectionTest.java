package dev.quorumlog.broker.door.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpServerCodec;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class HttpConnectionTest {
  private final AtomicLong held = new AtomicLong();
  private final CompletableFuture<Response> slowAnswer = new CompletableFuture<>();
  private final List<Request> slowRequests = new ArrayList<>();
  private final Router router =
      new Router()
          .on(HttpMethod.POST, "/echo", request -> text(request.body().toStringUtf8()))
          .on(HttpMethod.GET, "/health/{what}", request -> text("<" + request.path("what") + ">"))
          .on(
              HttpMethod.GET,
              "/slow",
              request -> {
                slowRequests.add(request);
                return slowAnswer;
              });
  private final EmbeddedChannel channel =
      new EmbeddedChannel(
          new HttpServerCodec(), new HttpConnection(router, null, Runnable::run, held));

  @Test
  void pipelinedRequestsAreAnsweredInOrder() {
    assertThat(send("GET /slow HTTP/1.1\r\n\r\nGET /health/a+b%2F HTTP/1.1\r\n\r\n")).isEmpty();
    assertThat(channel.config().isAutoRead()).isFalse();

    slowAnswer.complete(Response.text(200, "text/plain", "<first>"));
    assertThat(received()).containsSubsequence("<first>", "<a+b/>");
    assertThat(channel.config().isAutoRead()).isTrue();
    assertThat(held).hasValue(0);
  }

  @Test
  void aClientThatExpectsToBeToldToContinueIs() {
    assertThat(send("POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"))
        .startsWith("HTTP/1.1 100");
    assertThat(send("ping")).startsWith("HTTP/1.1 200").endsWith("ping");
  }

  @Test
  void headGetsNoBody() {
    assertThat(send("HEAD /health/x HTTP/1.1\r\n\r\n"))
        .contains("content-length: 3")
        .endsWith("\r\n\r\n");
  }

  @Test
  void anOversizedBodyIsRefusedBeforeItIsSent() {
    assertThat(send("POST /echo HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n"))
        .startsWith("HTTP/1.1 413")
        .contains("8388608 bytes");
    pass(2);
    assertThat(channel.isOpen()).isFalse();
  }

  @Test
  void anOversizedChunkedBodyIsRefusedAndItsMemoryFreed() {
    String chunk = "100000\r\n" + "x".repeat(1 << 20) + "\r\n";
    assertThat(send("POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk.repeat(9)))
        .startsWith("HTTP/1.1 413");
    assertThat(held).hasValue(0);
  }

  @Test
  void malformedUrlsAndRequestsAreRefused() {
    assertThat(send("GET /health/%zz HTTP/1.1\r\n\r\n"))
        .startsWith("HTTP/1.1 400")
        .contains("escape");
    assertThat(send("hello\r\n\r\n")).startsWith("HTTP/1.1 400").contains("not well-formed");
  }

  @Test
  void withItsMemoryInUseTheDoorAnswersOnlyHealthChecks() {
    held.set(HttpConnection.MAX_HELD_BYTES);
    assertThat(send("GET /health/live HTTP/1.1\r\n\r\n")).startsWith("HTTP/1.1 200");
    assertThat(send("POST /echo HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"))
        .startsWith("HTTP/1.1 429");
  }

  @Test
  void aClientThatNeverFinishesItsRequestIsDropped() {
    send("POST /echo HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf");
    assertThat(held).hasValue(4);

    pass(60);
    assertThat(channel.isOpen()).isFalse();
    assertThat(held).hasValue(0);
  }

  @Test
  void aRouteHearsThatItsClientHasGone() {
    send("GET /slow HTTP/1.1\r\n\r\n");
    pass(120);
    assertThat(slowRequests.get(0).abandoned()).isNotDone();

    channel.close().syncUninterruptibly();
    assertThat(slowRequests.get(0).abandoned()).isDone();
  }

  private static CompletableFuture<Response> text(String body) {
    return completedFuture(Response.text(200, "text/plain", body));
  }

  private void pass(int seconds) {
    channel.advanceTimeBy(seconds, TimeUnit.SECONDS);
    channel.runPendingTasks();
  }

  private String send(String text) {
    channel.writeInbound(Unpooled.copiedBuffer(text, UTF_8));
    return received();
  }

  private String received() {
    channel.runPendingTasks();
    StringBuilder text = new StringBuilder();
    for (ByteBuf bytes = channel.readOutbound(); bytes != null; bytes = channel.readOutbound()) {
      text.append(bytes.toString(UTF_8));
      bytes.release();
    }
    return text.toString();
  }
}
