package dev.quorumlog.broker.transport.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The client's end of one connection, with no socket and a clock that the test moves. */
final class FakeClient {
  record Answer<R>(int correlationId, R body) {}

  /** Hangs up on a test's clients, and fails it if the listener has not released every answer. */
  static final class NoLeaks implements BeforeEachCallback, AfterEachCallback {
    private static @Nullable List<FakeClient> clients;

    @Override
    public void beforeEach(ExtensionContext context) {
      clients = new ArrayList<>();
    }

    @Override
    public void afterEach(ExtensionContext context) {
      List<FakeClient> ended = clients;
      clients = null;
      ended.forEach(client -> client.channel.finishAndReleaseAll());
      assertThat(ended)
          .allSatisfy(
              client ->
                  assertThat(
                          client.allocator.metric().usedHeapMemory()
                              + client.allocator.metric().usedDirectMemory())
                      .isZero());
    }
  }

  private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(false);
  final EmbeddedChannel channel = new EmbeddedChannel();
  private final ByteBuf received = Unpooled.buffer();
  private boolean reading = true;

  FakeClient(FakeApi api) {
    if (NoLeaks.clients != null) {
      NoLeaks.clients.add(this);
    }
    channel.config().setAllocator(allocator);
    channel.freezeTime();
    channel
        .pipeline()
        .addLast(
            new ChannelOutboundHandlerAdapter() {
              @Override
              public void flush(ChannelHandlerContext context) {
                if (reading) {
                  context.flush();
                }
              }
            },
            new Connection(api.shared, channel, new Session(channel, null)));
  }

  FakeClient send(ApiMessage request, int version) {
    return send(Frames.of(request, version, 0));
  }

  FakeClient send(byte[] bytes) {
    channel.pipeline().fireChannelRead(Unpooled.wrappedBuffer(bytes));
    return run();
  }

  FakeClient sendInTwoReads(byte[] frame) {
    return send(Arrays.copyOf(frame, 40_000)).send(Arrays.copyOfRange(frame, 40_000, frame.length));
  }

  FakeClient run() {
    channel.runPendingTasks();
    return this;
  }

  void stopReading() {
    reading = false;
  }

  void passSeconds(int seconds) {
    passMillis(seconds * 1000);
  }

  void passMillis(int millis) {
    for (int passed = 0; passed < millis; passed += 50) {
      channel.advanceTimeBy(50, TimeUnit.MILLISECONDS);
      run();
    }
  }

  boolean isOpen() {
    return run().channel.isOpen();
  }

  boolean hasAnswer() {
    run();
    for (ByteBuf chunk = channel.readOutbound(); chunk != null; chunk = channel.readOutbound()) {
      received.writeBytes(chunk);
      chunk.release();
    }
    return received.isReadable();
  }

  /** Reads the next answer into {@code body}. */
  <R extends ApiMessage> Answer<R> answer(R body, int version) {
    assertThat(hasAnswer()).as("an answer has come").isTrue();
    ByteBufferAccessor frame =
        new ByteBufferAccessor(
            ByteBuffer.wrap(ByteBufUtil.getBytes(received.readSlice(received.readInt()))));
    var header =
        new ResponseHeaderData(
            frame, ApiKeys.forId(body.apiKey()).responseHeaderVersion((short) version));
    body.read(frame, (short) version);
    assertThat(frame.remaining()).isZero();
    return new Answer<>(header.correlationId(), body);
  }
}
