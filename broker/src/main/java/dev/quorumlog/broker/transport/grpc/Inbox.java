package dev.quorumlog.broker.transport.grpc;

import io.grpc.ServerCall;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * The requests that a stream has not come to yet. What no handler asks for piles up in gRPC, where
 * nothing counts it, so this goes on asking until it has paid for a whole flow-control window.
 */
final class Inbox {
  private static final int UNCOUNTED_BYTES = 4096;
  private static final int OVERHEAD_BYTES = 32;

  private final ServerCall<byte[], ?> call;
  private final Allowance sentAhead;
  private final Deque<byte[]> requests = new ArrayDeque<>();
  private long sizeBytes;
  private long paidBytes;
  private boolean asking;
  private boolean closed;

  Inbox(ServerCall<byte[], ?> call, Allowance sentAhead) {
    this.call = call;
    this.sentAhead = sentAhead;
  }

  void add(byte[] request) {
    asking = false;
    if (!closed) {
      requests.add(request);
      sizeBytes += request.length + OVERHEAD_BYTES;
    }
  }

  byte @Nullable [] poll() {
    byte[] request = requests.poll();
    if (request != null) {
      sizeBytes -= request.length + OVERHEAD_BYTES;
    }
    return request;
  }

  boolean isEmpty() {
    return requests.isEmpty();
  }

  /** Asks for another request, or holds the client back. False if there is no memory for that. */
  boolean readOrPause() {
    if (sizeBytes <= UNCOUNTED_BYTES) {
      sentAhead.giveBack(paidBytes);
      paidBytes = 0;
      if (!asking) {
        asking = true;
        call.request(1);
      }
    } else if (paidBytes == 0) {
      if (!sentAhead.tryTake(sizeBytes + GrpcListener.WINDOW_BYTES)) {
        return false;
      }
      paidBytes = sizeBytes + GrpcListener.WINDOW_BYTES;
    }
    return true;
  }

  /** Drops what it holds and all that still comes. */
  void close() {
    closed = true;
    requests.clear();
    sizeBytes = 0;
    readOrPause();
  }
}
