package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.transport.kafka.exchange.MemoryClaim;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/** Answers on their way into a socket, and the memory that they hold until then. */
final class AnswerQueue {
  private final Channel channel;
  private final Consumer<String> abort;
  private final StallWatch stall;
  private final Deque<MemoryClaim> unsent = new ArrayDeque<>();
  private boolean flushScheduled;
  private boolean closing;

  /** {@code abort} is given the reason for which the connection must be closed at once. */
  AnswerQueue(Channel channel, Consumer<String> abort) {
    this.channel = channel;
    this.abort = abort;
    stall = new StallWatch(channel.eventLoop(), () -> !unsent.isEmpty(), this::onStalled);
  }

  /** Sends a frame, if there is one, and then releases the claim. */
  void send(List<ByteBuf> chunks, MemoryClaim memory) {
    if (chunks.isEmpty() || closing || !channel.isActive()) {
      chunks.forEach(ByteBuf::release);
      memory.release();
      return;
    }
    long size = 0;
    for (ByteBuf chunk : chunks) {
      size += chunk.readableBytes();
    }
    memory.resize(size > Limits.FREE_BYTES ? size : 0);
    unsent.add(memory);
    int last = chunks.size() - 1;
    for (ByteBuf chunk : chunks.subList(0, last)) {
      int bytes = chunk.readableBytes();
      // With TLS, the client can then decrypt one chunk while the next is encrypted.
      channel.writeAndFlush(chunk).addListener(written -> stall.moved(bytes));
    }
    channel.write(chunks.get(last)).addListener(written -> onSent(memory));
    // One disk sync answers many requests, and those answers share a system call.
    if (!flushScheduled) {
      flushScheduled = true;
      channel.eventLoop().execute(this::flush);
    }
  }

  /** Takes no more answers, and closes the connection after those that it has. */
  void closeWhenSent() {
    closing = true;
    if (unsent.isEmpty()) {
      channel.close();
    }
  }

  private void flush() {
    flushScheduled = false;
    channel.flush();
    stall.watch();
  }

  private void onSent(MemoryClaim memory) {
    unsent.remove(memory);
    memory.release();
    stall.finished();
    if (closing) {
      closeWhenSent();
    }
  }

  private void onStalled(int millis) {
    // A consumer may leave an answer unread for as long as it works on the one before.
    if (millis >= Limits.IDLE_SECONDS * 1000
        || !unsent.stream().allMatch(memory -> memory.makeWay(millis))) {
      abort.accept("it left an answer unread for " + millis + " ms");
    }
  }
}
