package dev.quorumlog.it.load;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import io.grpc.stub.StreamObserver;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** One ProduceStream call, for a test that chooses the sequences and retries itself. */
public final class BatchStream implements AutoCloseable {
  private static final int TIMEOUT_SECONDS = 15;

  private final Map<Long, CompletableFuture<Answer>> answers = new ConcurrentHashMap<>();
  private final CompletableFuture<Answer> broken = new CompletableFuture<>();
  private final StreamObserver<WriteRequest> requests;

  public BatchStream(Node node) {
    requests =
        LogGrpc.newStub(node.channel())
            .withDeadlineAfter(2 * TIMEOUT_SECONDS, SECONDS)
            .produceStream(
                new StreamObserver<>() {
                  @Override
                  public void onNext(WriteResponse response) {
                    var result = response.getResults(0);
                    answers
                        .get(response.getRequestId())
                        .complete(Answer.of(result.getRefusal(), result.getBaseOffset()));
                  }

                  @Override
                  public void onError(Throwable cause) {
                    broken.complete(Answer.unknown(cause));
                  }

                  @Override
                  public void onCompleted() {
                    onError(new IllegalStateException("The broker ended the stream."));
                  }
                });
  }

  public CompletableFuture<Answer> send(Partition to, ByteString batch) {
    long id = answers.size();
    var answer = new CompletableFuture<Answer>();
    answers.put(id, answer);
    broken.thenAccept(answer::complete);
    requests.onNext(
        WriteRequest.newBuilder()
            .setRequestId(id)
            .setTimeoutMs(TIMEOUT_SECONDS * 1000)
            .addWrites(
                PartitionWrite.newBuilder()
                    .setTopic(to.topic())
                    .setPartition(to.number())
                    .setBatch(batch))
            .build());
    return answer;
  }

  @Override
  public void close() {
    requests.onCompleted();
  }
}
