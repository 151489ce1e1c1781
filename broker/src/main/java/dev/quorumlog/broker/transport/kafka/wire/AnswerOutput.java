package dev.quorumlog.broker.transport.kafka.wire;

import com.google.protobuf.ByteString;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.Writable;
import org.apache.kafka.common.record.internal.BaseRecords;

/**
 * Lets Kafka's generated writers fill the buffers that go to the socket. A large answer is cut into
 * chunks, since the allocator pools only small buffers.
 */
public final class AnswerOutput implements Writable {
  private static final int CHUNK_BYTES = 128 << 10;

  private final ByteBufAllocator allocator;
  private final List<ByteBuf> chunks = new ArrayList<>(1);
  private ByteBuf chunk;
  private int unallocatedBytes;

  private AnswerOutput(ByteBufAllocator allocator, int sizeBytes) {
    this.allocator = allocator;
    unallocatedBytes = sizeBytes;
    chunk = nextChunk();
  }

  /** One whole frame. The caller must write or release each chunk. */
  public static List<ByteBuf> encode(
      ByteBufAllocator allocator,
      int correlationId,
      short headerVersion,
      ApiMessage answer,
      short version) {
    ResponseHeaderData header = new ResponseHeaderData().setCorrelationId(correlationId);
    ObjectSerializationCache cache = new ObjectSerializationCache();
    int size = header.size(cache, headerVersion) + answer.size(cache, version);
    AnswerOutput output = new AnswerOutput(allocator, Integer.BYTES + size);
    try {
      output.writeInt(size);
      header.write(output, cache, headerVersion);
      answer.write(output, cache, version);
      return output.chunks;
    } catch (RuntimeException | OutOfMemoryError e) {
      output.chunks.forEach(ByteBuf::release);
      throw e;
    }
  }

  private ByteBuf nextChunk() {
    int size = Math.min(CHUNK_BYTES, unallocatedBytes);
    if (size == 0) {
      throw new IllegalStateException("The answer is longer than its stated size.");
    }
    unallocatedBytes -= size;
    chunk = allocator.ioBuffer(size, size);
    chunks.add(chunk);
    return chunk;
  }

  private ByteBuf room() {
    return chunk.isWritable() ? chunk : nextChunk();
  }

  @Override
  public void writeByte(byte value) {
    room().writeByte(value);
  }

  @Override
  public void writeShort(short value) {
    writeByte((byte) (value >> 8));
    writeByte((byte) value);
  }

  @Override
  public void writeInt(int value) {
    if (chunk.isWritable(Integer.BYTES)) {
      chunk.writeInt(value);
    } else {
      writeShort((short) (value >> 16));
      writeShort((short) value);
    }
  }

  @Override
  public void writeLong(long value) {
    writeInt((int) (value >> 32));
    writeInt((int) value);
  }

  @Override
  public void writeDouble(double value) {
    writeLong(Double.doubleToLongBits(value));
  }

  @Override
  public void writeUnsignedVarint(int value) {
    writeSevenBitsAtATime(Integer.toUnsignedLong(value));
  }

  @Override
  public void writeVarint(int value) {
    writeVarlong(value);
  }

  @Override
  public void writeVarlong(long value) {
    writeSevenBitsAtATime((value << 1) ^ (value >> 63));
  }

  private void writeSevenBitsAtATime(long value) {
    long rest = value;
    while ((rest & ~0x7fL) != 0) {
      writeByte((byte) (rest | 0x80));
      rest >>>= 7;
    }
    writeByte((byte) rest);
  }

  @Override
  public void writeByteArray(byte[] bytes) {
    writeByteBuffer(ByteBuffer.wrap(bytes));
  }

  @Override
  public void writeByteBuffer(ByteBuffer bytes) {
    int position = bytes.position();
    while (position < bytes.limit()) {
      int count = Math.min(bytes.limit() - position, room().writableBytes());
      chunk.writeBytes(bytes.slice(position, count));
      position += count;
    }
  }

  @Override
  public void writeRecords(BaseRecords records) {
    for (ByteString batch : ((StoredBatches) records).batches()) {
      // These are views of the batch's own arrays, so its bytes are copied only once.
      batch.asReadOnlyByteBufferList().forEach(this::writeByteBuffer);
    }
  }
}
