package dev.quorumlog.broker.contract.call;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * All that is true of one kind of call on every node and listener. {@link Definition} makes one.
 *
 * @param name the gRPC method's name, where there is one; it also names the call between nodes
 * @param request an empty request
 * @param response an empty response
 * @param format the replicated format that every node must know before it may be made
 * @param key the group or transactional id whose coordinator answers, on those routes
 * @param staysHere whether a request for a coordinator asks not to be forwarded
 * @param isAudited whether a request changes something that the audit log must show
 * @param itemResults how each item of an audited call ended, if its items end one by one
 * @param onlyReads its answer may be dropped for lack of memory, since asking again is harmless
 * @param harmfulIfLate it must not start after its caller was told that it failed
 */
public record Operation<Q extends Message, R extends Message>(
    String name,
    Q request,
    R response,
    int format,
    Route route,
    Function<Q, String> key,
    Predicate<Q> staysHere,
    Rule<Q, R> rule,
    Predicate<Q> isAudited,
    Function<R, List<Refusal>> itemResults,
    boolean onlyReads,
    boolean harmfulIfLate) {

  /** Who answers. */
  public enum Route {
    /** The node that is asked, once it has the cluster's metadata. */
    HERE,
    /** The node that is asked, whatever it knows of the cluster. */
    HERE_WITHOUT_METADATA,
    /** A service of the process that is asked. The call never reaches the node's loop. */
    BESIDE_THE_NODE,
    /** The leader of the controller's group. */
    CONTROLLER,
    /** The coordinator of the request's group. */
    COORDINATOR,
    /** The coordinator of the request's transactional id. */
    TRANSACTION_COORDINATOR
  }

  /** Where the allowed part of a call goes. */
  public interface Next<Q, R> extends Function<Q, CompletableFuture<R>> {}

  /** Refuses a call, or passes on as much of it as the permit covers. */
  @FunctionalInterface
  public interface Rule<Q, R> {
    CompletableFuture<R> apply(Permit permit, Q request, Next<Q, R> next);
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
