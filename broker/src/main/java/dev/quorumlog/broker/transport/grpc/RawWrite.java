package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteRequest;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A {@code WriteRequest} whose batches are each in an array that the node may own and patch. The
 * generated parser would hide those arrays, and so cost a second copy.
 *
 * @param unreadable why the message could not be parsed; the other fields then mean nothing
 */
record RawWrite(
    long requestId,
    Acks acks,
    int timeoutMillis,
    String transactionalId,
    List<Part> parts,
    int sizeBytes,
    @Nullable Refusal unreadable) {

  static final int MAX_PARTS = 100_000;

  static final MethodDescriptor.Marshaller<RawWrite> MARSHALLER =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(RawWrite value) {
          throw new UnsupportedOperationException("the listener only receives writes");
        }

        @Override
        public RawWrite parse(InputStream stream) {
          try {
            return read(CodedInputStream.newInstance(stream, BUFFER_BYTES));
          } catch (IOException e) {
            return unreadable(Requests.malformed("WriteRequest", e));
          } catch (RefusedException e) {
            return unreadable(e);
          }
        }
      };

  /** Only this much of each batch is copied twice. */
  private static final int BUFFER_BYTES = 256;

  private static final int DELIMITED = WireFormat.WIRETYPE_LENGTH_DELIMITED;
  private static final int REQUEST_ID = WriteRequest.REQUEST_ID_FIELD_NUMBER << 3;
  private static final int ACKS = WriteRequest.ACKS_FIELD_NUMBER << 3;
  private static final int TIMEOUT = WriteRequest.TIMEOUT_MS_FIELD_NUMBER << 3;
  private static final int WRITES = (WriteRequest.WRITES_FIELD_NUMBER << 3) | DELIMITED;
  private static final int TRANSACTIONAL_ID =
      (WriteRequest.TRANSACTIONAL_ID_FIELD_NUMBER << 3) | DELIMITED;
  private static final int TOPIC = (PartitionWrite.TOPIC_FIELD_NUMBER << 3) | DELIMITED;
  private static final int PARTITION = PartitionWrite.PARTITION_FIELD_NUMBER << 3;
  private static final int BATCH = (PartitionWrite.BATCH_FIELD_NUMBER << 3) | DELIMITED;
  private static final byte[] NO_BYTES = {};

  @SuppressWarnings("ArrayRecordComponent") // Handing the array over is the point.
  record Part(String topic, int partition, byte[] batch) {}

  private static RawWrite unreadable(RefusedException why) {
    return new RawWrite(0, Acks.ACKS_ALL, 0, "", List.of(), 0, why.refusal());
  }

  private static RawWrite read(CodedInputStream in) throws IOException {
    long requestId = 0;
    Acks acks = Acks.ACKS_ALL;
    int timeoutMillis = 0;
    String transactionalId = "";
    List<Part> parts = new ArrayList<>();
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      switch (tag) {
        case REQUEST_ID -> requestId = in.readInt64();
        case ACKS ->
            acks = Objects.requireNonNullElse(Acks.forNumber(in.readEnum()), Acks.UNRECOGNIZED);
        case TIMEOUT -> timeoutMillis = in.readInt32();
        case TRANSACTIONAL_ID -> transactionalId = in.readStringRequireUtf8();
        case WRITES -> parts.add(readPart(in));
        default -> in.skipField(tag);
      }
      if (parts.size() > MAX_PARTS) {
        throw RefusedException.invalid("A WriteRequest may hold " + MAX_PARTS + " batches.");
      }
    }
    return new RawWrite(
        requestId, acks, timeoutMillis, transactionalId, parts, in.getTotalBytesRead(), null);
  }

  private static Part readPart(CodedInputStream in) throws IOException {
    String topic = "";
    int partition = 0;
    byte[] batch = NO_BYTES;
    int outer = in.pushLimit(in.readRawVarint32());
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      switch (tag) {
        case TOPIC -> topic = in.readStringRequireUtf8();
        case PARTITION -> partition = in.readInt32();
        case BATCH -> batch = in.readByteArray();
        default -> in.skipField(tag);
      }
    }
    if (in.getBytesUntilLimit() != 0) {
      throw new IOException("It ends in the middle of a write.");
    }
    in.popLimit(outer);
    return new Part(topic, partition, batch);
  }
}
