package dev.quorumlog.broker.transport.kafka;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.RateLimiter;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.broker.service.security.SaslLogin;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.wire.AnswerOutput;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.RequestInput;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.NotSslRecordException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The start of a connection to a SASL listener. It answers only what a sign-in takes, within small
 * limits, and then gives its place in the pipeline to a {@link Connection}.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A write or close that fails ends the connection.
final class SignIn extends ByteToMessageDecoder {
  private static final Logger LOG = LoggerFactory.getLogger(SignIn.class);
  private static final RateLimiter LOG_RATE = RateLimiter.create(1);

  /** Room for any token that gRPC and HTTP take. */
  static final int MAX_FRAME_BYTES = 8 << 10;

  private static final int MAX_FRAMES = 8;
  private static final int SECONDS = 10;

  /** Lets the client read why it failed before it sees the connection close. */
  private static final int FAILURE_DELAY_MILLIS = 100;

  private final SignIns signIns;
  private final Session session;
  private final Supplier<Connection> admit;
  private @Nullable Future<?> deadline;
  private @Nullable SaslLogin exchange;

  /** After a handshake in v0, tokens come and go as bare frames. */
  private boolean bareTokens;

  /** A token is being checked, or the connection is closing. */
  private boolean busy;

  private int frames;

  SignIn(SignIns signIns, Session session, Supplier<Connection> admit) {
    this.signIns = signIns;
    this.session = session;
    this.admit = admit;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    deadline =
        context
            .executor()
            .schedule(
                () -> drop(context, "it did not sign in within " + SECONDS + " s"),
                SECONDS,
                TimeUnit.SECONDS);
  }

  @Override
  protected void handlerRemoved0(ChannelHandlerContext context) {
    if (deadline != null) {
      deadline.cancel(false);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    Throwable root = Throwables.getRootCause(cause);
    if (root instanceof BadRequestException) {
      drop(context, String.valueOf(root.getMessage()));
    } else if (root instanceof IOException && !(root instanceof SSLException)) {
      context.close();
    } else {
      // Other messages may quote what the client sent, which may be a password.
      drop(
          context,
          root instanceof NotSslRecordException
              ? "it sent plaintext, and this listener has TLS"
              : root instanceof SSLException
                  ? "its TLS handshake failed"
                  : "its request is malformed");
    }
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf input, List<Object> unused) {
    if (!context.channel().isActive()) {
      input.skipBytes(input.readableBytes());
    } else if (busy && input.readableBytes() > MAX_FRAME_BYTES) {
      throw new BadRequestException("it sent requests before it had signed in");
    } else if (!busy && input.readableBytes() >= Integer.BYTES) {
      int size = input.getInt(input.readerIndex());
      if (size < 0 || size > MAX_FRAME_BYTES) {
        throw new BadRequestException(
            size >>> 16 == 0x1603
                ? "it sent a TLS handshake, and this listener is SASL_PLAINTEXT"
                : "before a sign-in, a frame may have " + MAX_FRAME_BYTES + " bytes");
      }
      if (input.readableBytes() >= Integer.BYTES + size) {
        byte[] frame = new byte[size];
        input.skipBytes(Integer.BYTES).readBytes(frame);
        take(context, frame);
      }
    }
  }

  private void take(ChannelHandlerContext context, byte[] frame) {
    if (++frames > MAX_FRAMES) {
      throw new BadRequestException("it sent " + frames + " requests without signing in");
    }
    if (bareTokens) {
      check(
          context,
          frame,
          (challenge, lifetime) ->
              context.writeAndFlush(
                  context.alloc().buffer().writeInt(challenge.length).writeBytes(challenge)),
          refusal -> {});
      return;
    }
    ByteBuffer bytes = ByteBuffer.wrap(frame);
    short key = bytes.getShort(0);
    short version = bytes.getShort(2);
    if (key == Endpoint.API_VERSIONS) {
      listVersions(context, bytes, version);
    } else if (key == Session.HANDSHAKE.key()
        && Session.HANDSHAKE.supports(version)
        && exchange == null) {
      handshake(context, new RequestInput(bytes), version);
    } else if (key == Session.AUTHENTICATE.key()
        && Session.AUTHENTICATE.supports(version)
        && exchange != null) {
      authenticate(context, new RequestInput(bytes), version);
    } else {
      throw new BadRequestException(
          "it asked for API key " + key + " without signing in, and this listener has SASL");
    }
  }

  private static void listVersions(ChannelHandlerContext context, ByteBuffer bytes, short version) {
    Endpoint<?> endpoint = Endpoints.find(Endpoint.API_VERSIONS, version);
    if (!endpoint.supports(version)) {
      send(context, bytes.getInt(4), 0, endpoint.unsupportedVersion(), (short) 0);
      return;
    }
    RequestInput input = new RequestInput(bytes);
    int id = new RequestHeaderData(input, endpoint.requestHeaderVersion(version)).correlationId();
    var request = new ApiVersionsRequestData(input, version);
    DeadEnd.noteSoftware(context.channel(), request.clientSoftwareName());
    ApiVersionsResponseData answer = Discovery.spokenTo(request);
    answer.apiKeys().add(Session.HANDSHAKE.advertised());
    answer.apiKeys().add(Session.AUTHENTICATE.advertised());
    send(context, id, 0, answer, version);
  }

  private void handshake(ChannelHandlerContext context, RequestInput input, short version) {
    int id = new RequestHeaderData(input, (short) 1).correlationId();
    String mechanism = new SaslHandshakeRequestData(input, version).mechanism();
    var answer = new SaslHandshakeResponseData().setMechanisms(signIns.mechanisms());
    if (signIns.mechanisms().contains(mechanism)) {
      String host = Caller.at(context.channel().remoteAddress()).host();
      exchange = new SaslLogin(signIns, mechanism, host);
      bareTokens = version == 0;
      send(context, id, 0, answer, version);
    } else {
      send(
          context,
          id,
          0,
          answer.setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_SASL_MECHANISM)),
          version);
      closeSoon(context);
    }
  }

  private void authenticate(ChannelHandlerContext context, RequestInput input, short version) {
    int tagged = Session.AUTHENTICATE.responseHeaderVersion(version);
    int id = new RequestHeaderData(input, (short) (1 + tagged)).correlationId();
    var answer = new SaslAuthenticateResponseData();
    check(
        context,
        new SaslAuthenticateRequestData(input, version).authBytes(),
        (challenge, lifetime) ->
            send(
                context,
                id,
                tagged,
                answer.setAuthBytes(challenge).setSessionLifetimeMs(lifetime),
                version),
        refusal ->
            send(
                context,
                id,
                tagged,
                answer.setErrorCode(Codes.of(refusal)).setErrorMessage(refusal.getMessage()),
                version));
  }

  private void check(
      ChannelHandlerContext context,
      byte[] token,
      BiConsumer<byte[], Long> onChallenge,
      Consumer<Refusal> onWrong) {
    busy = true;
    SaslLogin login = requireNonNull(exchange);
    login
        .take(token)
        .whenCompleteAsync(
            (step, failure) -> {
              if (!context.channel().isActive()) {
                return;
              }
              if (failure != null) {
                Refusal refusal = Failures.refusalOf(failure);
                // Clients take any error code as final, and try again after a bare close.
                if (refusal.getCode() == ErrorCode.SASL_AUTHENTICATION_FAILED) {
                  onWrong.accept(refusal);
                }
                closeSoon(context);
                return;
              }
              busy = false;
              Principal user = step.user();
              long lifetime = user == null ? 0 : session.signedIn(user, login.mechanism());
              onChallenge.accept(step.challenge().toByteArray(), lifetime);
              if (user != null) {
                context.pipeline().replace(this, null, admit.get());
              }
            },
            context.executor());
  }

  private static void send(
      ChannelHandlerContext context,
      int correlationId,
      int headerVersion,
      ApiMessage answer,
      short version) {
    AnswerOutput.encode(context.alloc(), correlationId, (short) headerVersion, answer, version)
        .forEach(context::write);
    context.flush();
  }

  private void closeSoon(ChannelHandlerContext context) {
    busy = true;
    context.executor().schedule(() -> context.close(), FAILURE_DELAY_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void drop(ChannelHandlerContext context, String reason) {
    if (!busy && LOG_RATE.tryAcquire()) {
      LOG.warn(
          "Closing the Kafka connection from {}: {}.", context.channel().remoteAddress(), reason);
    }
    busy = true;
    context.close();
  }
}
