package dev.quorumlog.broker.contract.call;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.protobuf.Message;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.PrototypeMarshaller;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** The calls of one file. Each enters as it is defined, so there is no list to forget it in. */
public final class Subject implements Iterable<Operation<?, ?>> {
  private final List<Operation<?, ?>> defined = new ArrayList<>();

  /** A call that has the name and the types of a gRPC method, and so answers that method. */
  <Q extends Message, R extends Message> Definition<Q, R> define(MethodDescriptor<Q, R> method) {
    return define(
        requireNonNull(method.getBareMethodName()),
        empty(method.getRequestMarshaller()),
        empty(method.getResponseMarshaller()));
  }

  <Q extends Message, R extends Message> Definition<Q, R> define(
      String name, Q request, R response) {
    return new Definition<>(name, request, response, defined);
  }

  @Override
  public Iterator<Operation<?, ?>> iterator() {
    return Iterators.unmodifiableIterator(defined.iterator());
  }

  private static <M> M empty(MethodDescriptor.Marshaller<M> marshaller) {
    return requireNonNull(((PrototypeMarshaller<M>) marshaller).getMessagePrototype());
  }
}
