package dev.quorumlog.broker.transport.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.broker.service.security.SaslLogin;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Prefix;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.netty.channel.Channel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.jspecify.annotations.Nullable;

/**
 * Who a connection's client is, and until when. A client that has signed in does so again on the
 * same connection before its time is up (KIP-368). Event loop only.
 */
final class Session {
  static final Endpoint<SaslHandshakeRequestData> HANDSHAKE =
      new Endpoint<>(
          17,
          "SaslHandshake",
          0,
          1,
          Short.MAX_VALUE,
          SaslHandshakeRequestData::new,
          Session::unbound);
  static final Endpoint<SaslAuthenticateRequestData> AUTHENTICATE =
      new Endpoint<>(
          36, "SaslAuthenticate", 0, 2, 2, SaslAuthenticateRequestData::new, Session::unbound);

  private final Channel channel;
  private final Caller stranger;
  private final @Nullable SignIns signIns;

  /** Empty unless the client has signed in with SASL. */
  private String mechanism = "";

  private @Nullable Caller caller;
  private @Nullable SaslLogin renewal;
  private boolean failed;
  private long startedAtNanos;
  private long lifetimeMillis;

  Session(Channel channel, @Nullable SignIns signIns) {
    this.channel = channel;
    this.signIns = signIns;
    stranger = Caller.at(channel.remoteAddress());
  }

  /** Gives the time for which the sign-in holds, or 0 if it has no end. */
  long signedIn(Principal user, String by) {
    caller = stranger.as(user);
    mechanism = by;
    renewal = null;
    startedAtNanos = channel.eventLoop().ticker().nanoTime();
    lifetimeMillis = requireNonNull(signIns).sessionMillis(user, by);
    return lifetimeMillis;
  }

  /** Ask only once a request has come: a certificate is known only after TLS's handshake. */
  Caller caller() {
    if (caller == null) {
      try {
        caller =
            signIns == null
                ? stranger
                : stranger.as(signIns.holderOf(Port.sessionOf(channel), stranger.host()));
      } catch (RefusedException e) {
        throw new BadRequestException(e.refusal().getMessage());
      }
    }
    return caller;
  }

  /** Throws unless the request may start now. One that signs in again is bound to this session. */
  Prefix admit(Prefix prefix) {
    int key = prefix.endpoint().key();
    if (failed) {
      throw new BadRequestException("it failed to sign in again");
    }
    if (!mechanism.isEmpty() && renewal == null && key == HANDSHAKE.key() && prefix.version() > 0) {
      return new Prefix(prefix.sizeBytes(), HANDSHAKE.by(this::handshake), prefix.version());
    }
    if (renewal != null) {
      if (key != AUTHENTICATE.key()) {
        throw new BadRequestException("it sent another request in the middle of a sign-in");
      }
      return new Prefix(prefix.sizeBytes(), AUTHENTICATE.by(this::authenticate), prefix.version());
    }
    if (lifetimeMillis > 0
        && TimeUnit.NANOSECONDS.toMillis(channel.eventLoop().ticker().nanoTime() - startedAtNanos)
            >= lifetimeMillis) {
      throw new BadRequestException(
          "its token or connections.max.reauth.ms ran out, and it did not sign in again");
    }
    return prefix;
  }

  private CompletableFuture<SaslHandshakeResponseData> handshake(
      Exchange exchange, SaslHandshakeRequestData request) {
    var answer = new SaslHandshakeResponseData().setMechanisms(List.of(mechanism));
    failed = !request.mechanism().equals(mechanism);
    if (failed) {
      return completedFuture(answer.setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_SASL_MECHANISM)));
    }
    renewal = new SaslLogin(requireNonNull(signIns), mechanism, caller().host());
    return completedFuture(answer);
  }

  private CompletableFuture<SaslAuthenticateResponseData> authenticate(
      Exchange exchange, SaslAuthenticateRequestData request) {
    if (exchange.frameBytes() > SignIn.MAX_FRAME_BYTES) {
      throw new BadRequestException(
          "a sign-in's frame may have " + SignIn.MAX_FRAME_BYTES + " bytes");
    }
    return requireNonNull(renewal)
        .take(request.authBytes())
        .handleAsync(
            (step, failure) -> failure == null ? answer(step) : refuse(Failures.refusalOf(failure)),
            exchange.loop());
  }

  private SaslAuthenticateResponseData answer(SaslLogin.Step step) {
    var answer = new SaslAuthenticateResponseData().setAuthBytes(step.challenge().toByteArray());
    Principal user = step.user();
    if (user == null) {
      return answer;
    }
    return user.name().equals(caller().principal().name())
        ? answer.setSessionLifetimeMs(signedIn(user, mechanism))
        : refuse(
            Refusals.of(
                ErrorCode.SASL_AUTHENTICATION_FAILED, "A connection cannot change its user."));
  }

  private SaslAuthenticateResponseData refuse(Refusal refusal) {
    failed = true;
    // Clients take any error code as final, and try again after a bare close.
    if (refusal.getCode() != ErrorCode.SASL_AUTHENTICATION_FAILED) {
      throw new BadRequestException("it could not sign in again: " + refusal.getMessage());
    }
    return new SaslAuthenticateResponseData()
        .setErrorCode(Codes.of(refusal))
        .setErrorMessage(refusal.getMessage());
  }

  private static CompletableFuture<ApiMessage> unbound(Exchange exchange, ApiMessage request) {
    throw new BadRequestException(
        "it asked for SASL, and this listener has none or it has signed in already");
  }
}
