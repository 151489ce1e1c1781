package dev.quorumlog.broker.transport.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.exchange.Prefix;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a connection's bytes into frames. A frame's first eight bytes are judged before any memory
 * is set aside for it; the rest is copied once, into the array that the log will keep.
 */
final class FrameReader {
  private static final int SIZE_BYTES = 4;
  private static final int KEY_AND_VERSION_BYTES = 4;
  private static final int SMALLEST_HEADER_BYTES = 10;

  private final Deque<ByteBuf> backlog = new ArrayDeque<>();
  private final ByteBuffer start = ByteBuffer.allocate(SIZE_BYTES + KEY_AND_VERSION_BYTES);
  private long backlogCapacity;
  private @Nullable Prefix prefix;
  private @Nullable ByteBuffer body;

  /** Takes over bytes that have arrived. */
  void add(ByteBuf bytes) {
    backlog.add(bytes);
    backlogCapacity += bytes.capacity();
  }

  /** The next frame's prefix, or null if it has not all arrived. */
  @Nullable Prefix prefix() {
    if (prefix == null) {
      fill(start);
      if (start.position() >= SIZE_BYTES) {
        checkSize(start.getInt(0));
      }
      if (!start.hasRemaining()) {
        prefix = checkPrefix(start.getInt(0), start.getShort(4), start.getShort(6));
      }
    }
    return prefix;
  }

  /** The frame whose prefix is known, or null if it has not all arrived. */
  @Nullable ByteBuffer frame() {
    if (body == null) {
      body = ByteBuffer.allocate(requireNonNull(prefix).sizeBytes());
      body.put(start.array(), SIZE_BYTES, KEY_AND_VERSION_BYTES);
    }
    fill(body);
    if (body.hasRemaining()) {
      return null;
    }
    ByteBuffer whole = body.flip();
    forgetFrame();
    return whole;
  }

  /** Whether a frame's array exists and is being filled. */
  boolean isFilling() {
    return body != null;
  }

  /** Whether a frame has begun, and it is the client's turn to go on with it. */
  boolean isHalfSent() {
    if (body != null) {
      return !hasWholeFrame();
    }
    return prefix == null ? start.position() > 0 : !needsArray();
  }

  /** Whether the frame whose prefix is known is whole, or has outgrown the backlog. */
  boolean needsArray() {
    return backlogCapacity >= Limits.BACKLOG_BYTES || hasWholeFrame();
  }

  /** Whether the frame whose prefix is known could be finished with no more input. */
  boolean hasWholeFrame() {
    long missing =
        body != null
            ? body.remaining()
            : requireNonNull(prefix).sizeBytes() - KEY_AND_VERSION_BYTES;
    for (ByteBuf bytes : backlog) {
      missing -= bytes.readableBytes();
      if (missing <= 0) {
        break;
      }
    }
    return missing <= 0;
  }

  /** The memory held by input that belongs to no array yet. */
  long backlogBytes() {
    return backlogCapacity;
  }

  /** Drops everything. */
  void clear() {
    backlog.forEach(ByteBuf::release);
    backlog.clear();
    backlogCapacity = 0;
    forgetFrame();
  }

  private void forgetFrame() {
    start.clear();
    prefix = null;
    body = null;
  }

  private void fill(ByteBuffer target) {
    while (target.hasRemaining() && !backlog.isEmpty()) {
      ByteBuf bytes = backlog.getFirst();
      int count = Math.min(target.remaining(), bytes.readableBytes());
      bytes.readBytes(target.array(), target.position(), count);
      target.position(target.position() + count);
      if (!bytes.isReadable()) {
        backlogCapacity -= bytes.capacity();
        backlog.removeFirst().release();
      }
    }
  }

  private static void checkSize(int size) {
    if (size < SMALLEST_HEADER_BYTES || size > Limits.PRODUCE_FRAME_BYTES) {
      throw new BadRequestException(explainSize(size));
    }
  }

  /** Another protocol's first bytes read as an absurd size. */
  private static String explainSize(int size) {
    if (size >>> 16 == 0x1603) {
      return "it sent a TLS handshake, and this listener is plaintext";
    }
    return switch (new String(ByteBuffer.allocate(SIZE_BYTES).putInt(size).array(), UTF_8)) {
      case "PRI " -> "it sent HTTP/2 or gRPC, and this listener speaks Kafka's protocol";
      case "GET ", "POST", "PUT ", "HEAD", "DELE", "OPTI", "PATC", "CONN" ->
          "it sent HTTP, and this listener speaks Kafka's protocol";
      default ->
          "it announced a frame of %d bytes, and a request has %d to %d"
              .formatted(size, SMALLEST_HEADER_BYTES, Limits.PRODUCE_FRAME_BYTES);
    };
  }

  private static Prefix checkPrefix(int size, short key, short version) {
    Endpoint<?> endpoint = Endpoints.find(key, version);
    if (!endpoint.isProduce() && size > Limits.OTHER_FRAME_BYTES) {
      throw new BadRequestException(
          "it announced a %s request of %d bytes, and the limit is %d"
              .formatted(endpoint.name(), size, Limits.OTHER_FRAME_BYTES));
    }
    return new Prefix(size, endpoint, version);
  }
}
