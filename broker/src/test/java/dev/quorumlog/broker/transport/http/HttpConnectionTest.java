package dev.quorumlog.broker.transport.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.api.TransferMemory;
import dev.quorumlog.broker.service.security.LogLines;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.broker.transport.peer.Sockets;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpServerCodec;
import java.io.Closeable;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpConnectionTest {
  @RegisterExtension final LogLines log = new LogLines(HttpConnection.class.getName());

  private final AtomicLong nanos = new AtomicLong();
  private final TransferMemory memory =
      new TransferMemory(HttpConnection.MAX_HELD_BYTES, nanos::get);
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
  private final EmbeddedChannel channel = connect();

  @Test
  void pipelinedRequestsAreAnsweredInOrder() {
    assertThat(send("GET /slow HTTP/1.1\r\n\r\nGET /health/a+b%2F HTTP/1.1\r\n\r\n")).isEmpty();
    assertThat(channel.config().isAutoRead()).isFalse();

    slowAnswer.complete(Response.text(200, "text/plain", "<first>"));
    assertThat(received()).containsSubsequence("<first>", "<a+b/>");
    assertThat(channel.config().isAutoRead()).isTrue();
    assertThat(memory.usedBytes()).isEqualTo(0);
  }

  @Test
  void aClientThatExpectsToBeToldToContinueIs() {
    assertThat(send("POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"))
        .startsWith("HTTP/1.1 100");
    assertThat(send("ping")).startsWith("HTTP/1.1 200").endsWith("ping");
  }

  @Test
  void aTlsFailureIsLoggedWithoutTheRequestThatItQuotes() {
    channel
        .pipeline()
        .fireExceptionCaught(new DecoderException(new SSLException("not TLS: hunter2")));

    assertThat(log.lines())
        .singleElement()
        .asString()
        .contains("SSLException")
        .doesNotContain("hunter2");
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
    assertThat(memory.usedBytes()).isEqualTo(0);
  }

  @Test
  void malformedUrlsAndRequestsAreRefused() {
    assertThat(send("GET /health/%zz HTTP/1.1\r\n\r\n"))
        .startsWith("HTTP/1.1 400")
        .contains("escape");
    assertThat(send("hello\r\n\r\n")).startsWith("HTTP/1.1 400").contains("not well-formed");
  }

  @Test
  void withItsMemoryInUseTheListenerAnswersOnlyHealthChecks() {
    memory.newShare(() -> {}).awaitClient(HttpConnection.MAX_HELD_BYTES);
    assertThat(send("GET /health/live HTTP/1.1\r\n\r\n")).startsWith("HTTP/1.1 200");
    assertThat(send("POST /echo HTTP/1.1\r\nContent-Length: 1\r\n\r\nx"))
        .startsWith("HTTP/1.1 429");
  }

  @Test
  void theClientThatHasStalledLongestGivesWayToARequest() {
    String nearlyWhole =
        "POST /echo HTTP/1.1\r\nContent-Length: 8388608\r\n\r\n" + "x".repeat((8 << 20) - 1);
    List<EmbeddedChannel> stalled = List.of(connect(), connect(), connect(), connect());
    stalled.forEach(each -> each.writeInbound(Unpooled.copiedBuffer(nearlyWhole, UTF_8)));
    nanos.set(TimeUnit.MILLISECONDS.toNanos(MemoryBudget.STALL_MILLIS));

    assertThat(send("POST /echo HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello")).endsWith("hello");

    stalled.forEach(EmbeddedChannel::runPendingTasks);
    assertThat(stalled).map(EmbeddedChannel::isOpen).containsExactly(false, true, true, true);
  }

  @Test
  void aClientThatLeavesItsAnswerUnreadGivesWayToARequest() {
    EmbeddedChannel deaf = connect();
    stopReading(deaf);
    slowAnswer.complete(
        Response.text(200, "text/plain", "x".repeat(HttpConnection.MAX_HELD_BYTES)));
    deaf.writeInbound(Unpooled.copiedBuffer("GET /slow HTTP/1.1\r\n\r\n", UTF_8));
    nanos.set(TimeUnit.MILLISECONDS.toNanos(MemoryBudget.STALL_MILLIS));

    assertThat(send("POST /echo HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello")).endsWith("hello");

    deaf.runPendingTasks();
    assertThat(deaf.isOpen()).isFalse();
    assertThat(memory.usedBytes()).isZero();
  }

  @Test
  void aClientThatNeverFinishesItsRequestIsDropped() {
    send("POST /echo HTTP/1.1\r\nContent-Length: 10\r\n\r\nhalf");
    assertThat(memory.usedBytes()).isEqualTo(4);

    pass(60);
    assertThat(channel.isOpen()).isFalse();
    assertThat(memory.usedBytes()).isEqualTo(0);
  }

  @Test
  void aRouteHearsThatItsClientHasGone() {
    send("GET /slow HTTP/1.1\r\n\r\n");
    pass(120);
    assertThat(slowRequests.get(0).abandoned()).isNotDone();

    channel.close().syncUninterruptibly();
    assertThat(slowRequests.get(0).abandoned()).isDone();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAnswerIsNotSentToAClientWhoseCloseIsYetToBeRead(boolean halfCloses) throws Exception {
    assumeTrue(Epoll.isAvailable());
    var asked = new CompletableFuture<Request>();
    var fate = new CompletableFuture<Response.Fate>();
    router.on(
        HttpMethod.GET,
        "/poll",
        request -> {
          asked.complete(request);
          return slowAnswer;
        });
    try (var sockets = Sockets.open("http-test", 1);
        var client = new Socket()) {
      var server =
          new ServerBootstrap()
              .group(sockets.loops())
              .channel(sockets.server())
              .childHandler(
                  new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel connection) {
                      connection.pipeline().addLast(handlers());
                    }
                  });
      client.connect(server.bind("127.0.0.1", 0).sync().channel().localAddress());
      client.getOutputStream().write("GET /poll HTTP/1.1\r\n\r\n".getBytes(UTF_8));
      asked.get(1, TimeUnit.MINUTES);

      // On the only event loop, which so comes to the answer before it reads again.
      Closeable goodbye = halfCloses ? client::shutdownOutput : client;
      sockets
          .loops()
          .submit(
              () -> {
                goodbye.close();
                return slowAnswer.complete(Response.NO_CONTENT.watchedBy(fate::complete));
              })
          .sync();

      assertThat(fate.get(1, TimeUnit.MINUTES)).isEqualTo(Response.Fate.NOT_SENT);
    }
  }

  private static CompletableFuture<Response> text(String body) {
    return completedFuture(Response.text(200, "text/plain", body));
  }

  private EmbeddedChannel connect() {
    return new EmbeddedChannel(handlers());
  }

  private ChannelHandler[] handlers() {
    return new ChannelHandler[] {
      new HttpServerCodec(),
      new HttpConnection(
          router,
          new SignIn(null, new Sites(List.of(), true), (caller, action, reason) -> {}),
          Runnable::run,
          memory)
    };
  }

  private static void stopReading(EmbeddedChannel client) {
    client
        .pipeline()
        .addFirst(
            new ChannelOutboundHandlerAdapter() {
              @Override
              public void flush(ChannelHandlerContext context) {}
            });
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
