package dev.quorumlog.broker.contract.call;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.quorumlog.v1.ErrorCode;
import org.jspecify.annotations.Nullable;

/**
 * One kind of call.
 *
 * @param name the gRPC method's name, where there is one; it also names the call between nodes
 * @param request an empty request
 * @param response an empty response
 */
public record Operation<Q extends Message, R extends Message>(
    String name, Route route, Q request, R response) {

  /** Which node answers. */
  public enum Route {
    /** The node that is asked. */
    HERE,
    /** The leader of the controller's group. */
    CONTROLLER,
    /** The coordinator of the group in the request's {@code group} field. */
    COORDINATOR
  }

  /** Reads a request that came from another node. */
  public Q parseRequest(ByteString bytes) {
    return parse(request, bytes);
  }

  /** Reads a response that came from another node. */
  public R parseResponse(ByteString bytes) {
    return parse(response, bytes);
  }

  @SuppressWarnings("unchecked") // A message's parser makes messages of its own class.
  private <M extends Message> M parse(M empty, ByteString bytes) {
    try {
      return (M) empty.getParserForType().parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST, "A message of " + name + " is malformed: " + e.getMessage());
    }
  }

  /** By name alone: to compare the empty messages would load their whole schema. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Operation<?, ?> operation && name.equals(operation.name);
  }

  @Override
  public int hashCode() {
    return name.hashCode();
  }

  @Override
  public String toString() {
    return name;
  }
}
