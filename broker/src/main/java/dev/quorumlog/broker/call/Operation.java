package dev.quorumlog.broker.call;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.quorumlog.v1.ErrorCode;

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

  @Override
  public String toString() {
    return name;
  }
}
