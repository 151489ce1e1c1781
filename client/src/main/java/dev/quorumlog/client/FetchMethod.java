package dev.quorumlog.client;

import com.google.common.io.ByteStreams;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;

/** FetchBatches, with batches that are views of the answer's bytes instead of copies. */
final class FetchMethod implements MethodDescriptor.Marshaller<ReadResponse> {
  private static final MethodDescriptor<ReadRequest, ReadResponse> DECLARED =
      LogGrpc.getFetchBatchesMethod();
  static final MethodDescriptor<ReadRequest, ReadResponse> FETCH =
      DECLARED.toBuilder(DECLARED.getRequestMarshaller(), new FetchMethod()).build();

  @Override
  public InputStream stream(ReadResponse answer) {
    return DECLARED.streamResponse(answer);
  }

  @Override
  public ReadResponse parse(InputStream stream) {
    if (!(stream instanceof KnownLength)) {
      return DECLARED.parseResponse(stream);
    }
    try {
      byte[] bytes = new byte[stream.available()];
      ByteStreams.readFully(stream, bytes);
      CodedInputStream in = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
      in.enableAliasing(true);
      return ReadResponse.parseFrom(in);
    } catch (IOException e) {
      throw Status.INTERNAL.withDescription("Not a ReadResponse").withCause(e).asRuntimeException();
    }
  }
}
