package dev.quorumlog.broker.service.api;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.service.quota.Quotas;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One node, as its listeners see it. No method blocks. Calls made by one thread reach the node in
 * that order. Every future completes in bounded time, with a value or a {@code RefusedException},
 * and may do so on the node's loop: move anything but trivial work to your own thread.
 */
public interface Api {
  /** Makes a call; one for the controller or a coordinator is passed on to that node. */
  <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request);

  /**
   * Appends to partitions that this node leads, and gives a result for each write, in order. With
   * {@code ACKS_NONE} it completes as with {@code ACKS_LEADER}, so that the listener knows when to
   * release its memory.
   */
  CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis);

  /** The broker that coordinates a group. */
  CompletableFuture<Broker> findCoordinator(Caller caller, String group);

  /** Packs plain records and writes them, wherever their leaders are. */
  CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request);

  /** Reads plain records, wherever they are served. */
  CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request);

  /** Looks offsets up, wherever they are served. */
  CompletableFuture<ListOffsetsResponse> listOffsets(Caller caller, ListOffsetsRequest request);

  /** What a caller may do now, for a listener that wants to refuse before it sets anything up. */
  default Permit permit(Caller caller) {
    return Permit.EVERYTHING;
  }

  /** Puts a request that a listener has turned away by itself into the audit log. */
  default void auditRefusal(Caller caller, String action, String reason) {}

  /** Each listener holds its clients to these in the way that its protocol allows. */
  default Quotas quotas() {
    return Quotas.NONE;
  }

  /** The memory that all listeners share for requests in flight. */
  MemoryBudget memory();

  /** The same for answers. It is apart, so that readers who stall cannot delay a write. */
  MemoryBudget answerMemory();
}
