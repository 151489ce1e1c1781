package dev.quorumlog.client;

import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.StreamObserver;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Deletes a topic once it has run out of scripted failures. */
final class FakeAdmin extends AdminGrpc.AdminImplBase {
  final Queue<StatusRuntimeException> failures = new ConcurrentLinkedQueue<>();
  final AtomicInteger calls = new AtomicInteger();

  @Override
  public void deleteTopic(DeleteTopicRequest request, StreamObserver<DeleteTopicResponse> out) {
    calls.incrementAndGet();
    if (failures.isEmpty()) {
      FakeCluster.answer(out, DeleteTopicResponse.newBuilder().setName(request.getName()).build());
    } else {
      out.onError(failures.remove());
    }
  }
}
