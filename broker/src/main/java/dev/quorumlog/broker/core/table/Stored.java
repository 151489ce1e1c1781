package dev.quorumlog.broker.core.table;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import org.jspecify.annotations.Nullable;

/** Decodes what this program stored. The bytes have passed a checksum, so a failure is a bug. */
public final class Stored {
  private Stored() {}

  public static <M> M parse(Parser<M> parser, ByteString bytes) {
    try {
      return parser.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("a stored row cannot be read", e);
    }
  }

  public static <M> @Nullable M parseNullable(Parser<M> parser, @Nullable ByteString bytes) {
    return bytes == null ? null : parse(parser, bytes);
  }
}
