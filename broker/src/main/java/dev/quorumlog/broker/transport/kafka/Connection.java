package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.api.SteadyTime;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Prefix;
import dev.quorumlog.broker.transport.kafka.exchange.ShareSessions;
import dev.quorumlog.broker.transport.kafka.exchange.Shared;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.internal.AcquireRequest;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.timeout.IdleStateEvent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client. Produce requests overlap; any other request runs alone, so that it sees what came
 * before it. Answers leave in the order of their requests.
 */
final class Connection extends ChannelInboundHandlerAdapter {
  private static final Logger LOG = LoggerFactory.getLogger(Connection.class);

  private final Shared shared;
  private final Channel channel;
  private final Session session;
  private final long connectedAt = SteadyTime.nanos();
  private final FrameReader frames = new FrameReader();
  private final Deque<Exchange> inFlight = new ArrayDeque<>();
  private final FrameMemory memory;
  private final StallWatch requestStall;
  private final AnswerQueue answers;
  private final DeadEnd deadEnd;
  private final ShareSessions shareSessions;

  private boolean advancing;
  private boolean changed;
  private @Nullable Future<?> rest;

  /** No further request will be started. */
  private boolean ending;

  Connection(Shared shared, Channel channel, Session session) {
    this.shared = shared;
    this.channel = channel;
    this.session = session;
    memory = new FrameMemory(shared, channel.eventLoop(), this::advance);
    requestStall = new StallWatch(channel.eventLoop(), frames::isHalfSent, this::onRequestStalled);
    answers = new AnswerQueue(channel, this::abort);
    shareSessions = new ShareSessions(this::sendAndForget);
    deadEnd = new DeadEnd(channel, this::sendAway);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    requestStall.moved(bytes.readableBytes());
    frames.add(bytes);
    advance();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    advance();
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    if (rest != null) {
      rest.cancel(false);
    }
    shareSessions.close();
    advance();
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof IdleStateEvent && inFlight.isEmpty() && !memory.isAwaited()) {
      channel.close();
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (cause.getCause() instanceof SSLException) {
      // Its message may quote what the client sent.
      end("its TLS failed, or it sent plaintext");
    } else if (cause instanceof IOException) {
      LOG.debug(
          "The Kafka connection from {} broke: {}", channel.remoteAddress(), cause.toString());
    } else {
      fail(cause);
    }
    channel.close();
  }

  /** Does whatever has become possible. Every event ends here. */
  private void advance() {
    changed = true;
    // A request that is answered at once, or a socket that fills, calls back into this method.
    if (advancing) {
      return;
    }
    advancing = true;
    try {
      while (changed) {
        changed = false;
        step();
      }
    } finally {
      advancing = false;
    }
  }

  private void step() {
    sendAnswers();
    try {
      while (!ending && startRequest()) {
        requestStall.finished();
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      fail(e);
    }
    if (ending) {
      dropInput();
      if (inFlight.isEmpty()) {
        answers.closeWhenSent();
      }
    }
    requestStall.watch();
    if (channel.isActive()) {
      channel.config().setAutoRead(!ending && frames.backlogBytes() < Limits.BACKLOG_BYTES);
    }
  }

  private boolean startRequest() {
    Prefix prefix = frames.prefix();
    // A producer with acks=0 may leave as soon as it has sent, so whole writes outlive the socket.
    if (!channel.isActive()
        && (prefix == null || !prefix.endpoint().isProduce() || !frames.hasWholeFrame())) {
      if (prefix == null ? frames.isHalfSent() : !frames.hasWholeFrame()) {
        end("it hung up in the middle of a request");
      }
      ending = true;
      return false;
    }
    if (prefix == null
        || memory.isAwaited()
        || (!frames.isFilling() && !(frames.needsArray() && isTurnOf(prefix) && mayArrive(prefix)))
        || (frames.hasWholeFrame()
            && !memory.holdRequest(prefix.sizeBytes(), inFlight.isEmpty()))) {
      return false;
    }
    ByteBuffer frame = frames.frame();
    if (frame == null) {
      return false;
    }
    Exchange exchange =
        new Exchange(
            shared,
            session.caller(),
            connectedAt,
            channel.eventLoop(),
            session.admit(prefix),
            memory.handOver(prefix.sizeBytes()),
            shareSessions,
            !channel.isActive(),
            this::advance);
    inFlight.add(exchange);
    exchange.start(frame);
    rest(exchange.takeRestMillis());
    return !exchange.hasFailed();
  }

  private boolean isTurnOf(Prefix prefix) {
    if (channel.isActive() && (!channel.isWritable() || rest != null)) {
      return false;
    }
    Exchange last = inFlight.peekLast();
    return last == null
        || (last.letsProducesFollow()
            && prefix.endpoint().isProduce()
            && inFlight.size() < Limits.PRODUCES_IN_FLIGHT);
  }

  private boolean mayArrive(Prefix prefix) {
    return frames.hasWholeFrame() || memory.holdArriving(prefix.sizeBytes());
  }

  private void sendAnswers() {
    while (!inFlight.isEmpty() && inFlight.getFirst().isDone()) {
      Exchange exchange = inFlight.removeFirst();
      rest(exchange.takeRestMillis());
      try {
        answers.send(exchange.encodeAnswer(channel.alloc()), exchange.answerMemory());
        deadEnd.answered(exchange, exchange.answer());
      } catch (RuntimeException | OutOfMemoryError e) {
        exchange.answerMemory().release();
        fail(e);
        // A later answer would be taken for this one.
        answers.closeWhenSent();
      }
    }
  }

  /** Holds a client to its throttle time, whether or not it heeds that. */
  private void rest(int millis) {
    if (millis > 0 && channel.isActive()) {
      rest =
          channel
              .eventLoop()
              .schedule(
                  () -> {
                    rest = null;
                    advance();
                  },
                  millis,
                  TimeUnit.MILLISECONDS);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody is left to hear how it went.
  private void sendAndForget(AcquireRequest request) {
    shared.api().call(session.caller(), ShareOperations.FETCH, request);
  }

  private void sendAway() {
    LOG.debug("Sending {} away, since this broker is cut off.", channel.remoteAddress());
    ending = true;
    advance();
  }

  private void onRequestStalled(int millis) {
    if (millis >= Limits.STALL_SECONDS * 1000 || !memory.makeWay(millis)) {
      abort("it stalled for " + millis + " ms in the middle of a request");
    }
  }

  private void fail(Throwable cause) {
    if (cause instanceof BadRequestException) {
      end(String.valueOf(cause.getMessage()));
    } else {
      LOG.error(
          "Closing the Kafka connection from {} after a fault.", channel.remoteAddress(), cause);
      ending = true;
    }
  }

  private void end(String reason) {
    if (!ending) {
      LOG.warn("Closing the Kafka connection from {}: {}.", channel.remoteAddress(), reason);
    }
    ending = true;
  }

  private void abort(String reason) {
    end(reason);
    dropInput();
    channel.close();
  }

  private void dropInput() {
    frames.clear();
    memory.release();
  }
}
