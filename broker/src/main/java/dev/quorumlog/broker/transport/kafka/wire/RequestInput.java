package dev.quorumlog.broker.transport.kafka.wire;

import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/** Feeds a frame to Kafka's generated readers, and stops one that would make too many objects. */
public final class RequestInput extends ByteBufferAccessor {
  private int fields;

  public RequestInput(ByteBuffer frame) {
    super(frame);
  }

  @Override
  public short readShort() {
    count();
    return super.readShort();
  }

  @Override
  public int readInt() {
    count();
    return super.readInt();
  }

  @Override
  public int readUnsignedVarint() {
    count();
    return super.readUnsignedVarint();
  }

  private void count() {
    if (++fields > Limits.FIELDS) {
      throw new IllegalArgumentException("more than " + Limits.FIELDS + " fields");
    }
  }
}
