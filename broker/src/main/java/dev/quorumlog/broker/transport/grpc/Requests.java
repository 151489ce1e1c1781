package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.WireFormat;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.transport.RawBytes;
import io.grpc.MethodDescriptor;
import java.io.IOException;

/** Parses requests in the listener, where a bad one can get a refusal that says what is wrong. */
final class Requests {
  /** Parsed, a field of two bytes can take fifty, so a request's size alone bounds nothing. */
  static final int MAX_FIELDS = 500_000;

  /** Leaves a request as bytes. */
  static final MethodDescriptor.Marshaller<byte[]> BYTES = new RawBytes();

  private Requests() {}

  /** Throws {@link RefusedException} unless the bytes are a message like {@code empty}. */
  @SuppressWarnings("unchecked") // A message's parser makes messages of its own class.
  static <Q extends Message> Q parse(Q empty, byte[] bytes) {
    try {
      if (bytes.length > MAX_FIELDS
          && countFields(CodedInputStream.newInstance(bytes), empty.getDescriptorForType())
              > MAX_FIELDS) {
        throw RefusedException.invalid(
            "A request may hold " + MAX_FIELDS + " fields in all. Send several smaller ones.");
      }
      return (Q) empty.getParserForType().parseFrom(bytes);
    } catch (IOException e) {
      throw malformed(empty.getDescriptorForType().getName(), e);
    }
  }

  static RefusedException malformed(String type, IOException cause) {
    return RefusedException.invalid("The message is not a " + type + ". " + cause.getMessage());
  }

  /** No request's type contains itself, so the recursion is shallow. */
  private static long countFields(CodedInputStream in, Descriptor type) throws IOException {
    long count = 0;
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
      int wireType = WireFormat.getTagWireType(tag);
      boolean delimited = field != null && wireType == WireFormat.WIRETYPE_LENGTH_DELIMITED;
      int start = in.getTotalBytesRead();
      if (field != null && delimited && field.getType() == FieldDescriptor.Type.MESSAGE) {
        int outer = in.pushLimit(in.readRawVarint32());
        count += 1 + countFields(in, field.getMessageType());
        in.popLimit(outer);
      } else {
        in.skipField(tag);
        boolean holdsMany =
            wireType == WireFormat.WIRETYPE_START_GROUP
                || (field != null && delimited && field.isPackable());
        count += holdsMany ? in.getTotalBytesRead() - start : 1;
      }
    }
    return count;
  }
}
