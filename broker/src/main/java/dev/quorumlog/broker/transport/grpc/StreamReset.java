package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import io.grpc.MethodDescriptor.Marshaller;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.InputStream;

/**
 * Ends a stream and frees what is queued on it. Closing a call does not: its status waits behind
 * the answers that the client has left unread. gRPC resets a stream only when a marshaller throws,
 * so this one throws at a type's default instance, which is never sent as an answer.
 */
record StreamReset<R>(Marshaller<R> marshaller) implements Marshaller<R> {
  /** {@code defaultInstance} is that of the call's answers. */
  static <R extends Message> void reset(ServerCall<?, R> call, R defaultInstance) {
    call.sendMessage(defaultInstance);
  }

  @SuppressWarnings("unchecked") // A message's default instance is of its own class.
  static <R extends Message> R emptyLike(R answer) {
    return (R) answer.getDefaultInstanceForType();
  }

  /** The same answer, as an object that does not reset its stream. */
  @SuppressWarnings("unchecked") // A message's builder makes messages of its own class.
  static <R extends Message> R sendable(R answer) {
    return answer.getSerializedSize() == 0 ? (R) answer.newBuilderForType().build() : answer;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // An answer that is merely empty is sent.
  public InputStream stream(R answer) {
    if (answer instanceof Message message && message == message.getDefaultInstanceForType()) {
      throw Status.RESOURCE_EXHAUSTED
          .withDescription("its client has stopped reading, and others need the memory")
          .asRuntimeException();
    }
    return marshaller.stream(answer);
  }

  @Override
  public R parse(InputStream bytes) {
    return marshaller.parse(bytes);
  }
}
