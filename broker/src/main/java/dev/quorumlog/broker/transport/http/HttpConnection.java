package dev.quorumlog.broker.transport.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.api.TransferMemory;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads one connection's requests and answers them one at a time, within limits. */
@SuppressWarnings(
    "FutureReturnValueIgnored") // A write or close that fails ends in channelInactive.
final class HttpConnection extends ChannelInboundHandlerAdapter {
  static final int MAX_BODY_BYTES = 8 << 20;

  /** For the bodies and unread answers of all connections together. */
  static final int MAX_HELD_BYTES = 32 << 20;

  /** To send a request, and to read an answer. */
  private static final int CLIENT_SECONDS = 60;

  /** After refusing a body, how long it is read and dropped, so that the client sees why. */
  private static final int LINGER_SECONDS = 2;

  private static final int TCP_ESTABLISHED = 1;
  private static final int PIECE_BYTES = MemoryBudget.PROGRESS_BYTES;
  private static final Logger log = LoggerFactory.getLogger(HttpConnection.class);

  private final Router router;
  private final SignIn signIn;
  private final Executor worker;
  private final TransferMemory.Share share;
  private final Deque<HttpObject> pipelined = new ArrayDeque<>();
  private @Nullable HttpRequest head;
  private ByteString body = ByteString.EMPTY;
  private @Nullable Channel channel;
  private @Nullable Future<?> deadline;

  /** Set from the end of a request until its answer is written. */
  private @Nullable CompletableFuture<Boolean> abandoned;

  /** Who sends the current request. While that is being checked, its body is left unread. */
  private @Nullable Caller caller;

  /** Hears if the connection breaks between the last answer and the next request. */
  private @Nullable Consumer<Response.Fate> lastAnswer;

  private boolean signingIn;
  private boolean closing;

  HttpConnection(Router router, SignIn signIn, Executor worker, TransferMemory memory) {
    this.signIn = signIn;
    this.router = router;
    this.worker = worker;
    share = memory.newShare(this::evict);
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    channel = context.channel();
  }

  /** Others need the memory, and this client has stalled in a request or an answer. */
  private void evict() {
    Channel stalled = requireNonNull(channel);
    stalled.eventLoop().execute(stalled::close);
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    closeIn(context, CLIENT_SECONDS);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (!(message instanceof HttpObject part) || closing) {
      ReferenceCountUtil.release(message);
      return;
    }
    pipelined.add(part);
    drain(context);
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    closing = true;
    cancelDeadline();
    pipelined.forEach(ReferenceCountUtil::release);
    pipelined.clear();
    if (abandoned == null) {
      share.release();
    } else {
      abandoned.complete(true);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    // The message of a TLS failure may quote the request, and so a password.
    log.debug("An HTTP connection failed: {}", Throwables.getRootCause(cause).getClass().getName());
    if (lastAnswer != null) {
      report(lastAnswer, Response.Fate.RESET);
      lastAnswer = null;
    }
    context.close();
  }

  /** Reading goes on during a request, to notice a client that leaves, until the next arrives. */
  private void drain(ChannelHandlerContext context) {
    while (abandoned == null && !closing && !signingIn && !pipelined.isEmpty()) {
      HttpObject part = pipelined.removeFirst();
      try {
        take(context, part);
      } catch (HttpError e) {
        refuse(context, e);
      } finally {
        ReferenceCountUtil.release(part);
      }
    }
    context.channel().config().setAutoRead(closing || pipelined.isEmpty());
  }

  private void refuse(ChannelHandlerContext context, HttpError error) {
    closing = true;
    body = ByteString.EMPTY;
    share.release();
    send(context, error.response(), false);
    closeIn(context, LINGER_SECONDS);
  }

  /** Puts the head back, to be taken again once its sender is known. */
  private void signIn(ChannelHandlerContext context, HttpRequest request) {
    CompletableFuture<Caller> checked = signIn.check(context.channel(), request);
    pipelined.addFirst(ReferenceCountUtil.retain(request));
    if (checked.isDone() && !checked.isCompletedExceptionally()) {
      caller = checked.join();
      return;
    }
    signingIn = true;
    checked.whenCompleteAsync(
        (known, failure) -> {
          signingIn = false;
          caller = known;
          if (failure != null && !closing) {
            refuse(context, HttpError.of(failure));
          }
          drain(context);
        },
        context.executor());
  }

  private void take(ChannelHandlerContext context, HttpObject part) {
    if (part.decoderResult().isFailure()) {
      throw part.decoderResult().cause() instanceof TooLongFrameException
          ? new HttpError(431, "The request line may have 4096 bytes, and the headers 8192.")
          : new HttpError(400, "The request is not well-formed HTTP.");
    }
    if (part instanceof HttpRequest request) {
      if (caller == null) {
        signIn(context, request);
        return;
      }
      head = request;
      lastAnswer = null;
      checkSize(HttpUtil.getContentLength(request, 0L));
      if (HttpUtil.is100ContinueExpected(request)) {
        // Below the codec, which would count it as this request's answer.
        context
            .pipeline()
            .context(HttpServerCodec.class)
            .writeAndFlush(Unpooled.copiedBuffer("HTTP/1.1 100 Continue\r\n\r\n", UTF_8));
      }
    }
    if (part instanceof HttpContent content && content.content().isReadable()) {
      int size = content.content().readableBytes();
      checkSize((long) body.size() + size);
      checkMemory(share.tryReceive(size));
      body = body.concat(ByteString.copyFrom(content.content().nioBuffer()));
    }
    if (part instanceof LastHttpContent) {
      dispatch(context, requireNonNull(head));
    }
  }

  private void dispatch(ChannelHandlerContext context, HttpRequest request) {
    // A busy broker is still a healthy one.
    if (body.isEmpty() && !request.uri().startsWith("/health/")) {
      checkMemory(share.makeRoom(1));
    }
    share.awaitBroker();
    cancelDeadline();
    CompletableFuture<Boolean> gone = new CompletableFuture<>();
    abandoned = gone;
    ByteString whole = body;
    body = ByteString.EMPTY;
    Caller sender =
        requireNonNull(caller).withAgent(request.headers().get(HttpHeaderNames.USER_AGENT));
    caller = null;
    CompletableFuture.supplyAsync(() -> router.answer(sender, request, whole, gone), worker)
        .thenCompose(answer -> answer)
        .exceptionally(failure -> HttpError.of(failure).response())
        .thenAcceptAsync(answer -> write(context, request, answer), context.executor());
  }

  private void write(ChannelHandlerContext context, HttpRequest request, Response response) {
    boolean keepAlive = HttpUtil.isKeepAlive(request);
    share.awaitClient(response.body().size());
    if (hasLeft(context.channel())) {
      context.close();
    } else if (!closing) {
      closeIn(context, CLIENT_SECONDS);
    }
    send(context, response, keepAlive)
        .addListener(
            written -> {
              share.release();
              abandoned = null;
              report(
                  response.onFate(),
                  written.isSuccess() ? Response.Fate.SENT : Response.Fate.NOT_SENT);
              lastAnswer = written.isSuccess() ? response.onFate() : null;
              if (written.isSuccess() && keepAlive && !closing) {
                closeIn(context, CLIENT_SECONDS);
                drain(context);
              } else {
                closing = true;
                context.close();
              }
            });
  }

  /**
   * A write succeeds even if the client's FIN has arrived and is yet to be read, so this asks the
   * kernel. A client that closes only its sending side looks the same, and counts as gone too.
   */
  private static boolean hasLeft(Channel connection) {
    return connection instanceof EpollSocketChannel socket
        && socket.isActive()
        && socket.tcpInfo().state() != TCP_ESTABLISHED;
  }

  private void report(Consumer<Response.Fate> listener, Response.Fate fate) {
    worker.execute(() -> listener.accept(fate));
  }

  /** In pieces, whose ends show that the client is reading. */
  private ChannelFuture send(ChannelHandlerContext context, Response response, boolean keepAlive) {
    context.write(headOf(response, keepAlive));
    ByteString rest = response.body();
    while (rest.size() > PIECE_BYTES) {
      context
          .write(new DefaultHttpContent(wrap(rest.substring(0, PIECE_BYTES))))
          .addListener(written -> share.moved(PIECE_BYTES));
      rest = rest.substring(PIECE_BYTES);
    }
    return context.writeAndFlush(new DefaultLastHttpContent(wrap(rest)));
  }

  private static ByteBuf wrap(ByteString bytes) {
    return Unpooled.wrappedBuffer(bytes.asReadOnlyByteBuffer());
  }

  private HttpResponse headOf(Response response, boolean keepAlive) {
    HttpResponse encoded =
        new DefaultHttpResponse(
            HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(response.status()));
    response.headers().forEach(encoded.headers()::set);
    if (response.status() == 401) {
      encoded.headers().add("WWW-Authenticate", signIn.challenges());
    }
    encoded.headers().set("X-Content-Type-Options", "nosniff");
    encoded.headers().set("Connection", keepAlive ? "keep-alive" : "close");
    HttpUtil.setContentLength(encoded, response.body().size());
    return encoded;
  }

  private static void checkSize(long bytes) {
    if (bytes > MAX_BODY_BYTES) {
      throw new HttpError(
          413, "A body may have %d bytes. Send several smaller ones.".formatted(MAX_BODY_BYTES));
    }
  }

  private static void checkMemory(boolean hasRoom) {
    if (!hasRoom) {
      throw new HttpError(
          429, "The broker's memory for HTTP bodies is in use. Nothing was done. Try again.");
    }
  }

  private void closeIn(ChannelHandlerContext context, int seconds) {
    cancelDeadline();
    deadline = context.executor().schedule(() -> context.close(), seconds, TimeUnit.SECONDS);
  }

  private void cancelDeadline() {
    if (deadline != null) {
      deadline.cancel(false);
    }
  }
}
