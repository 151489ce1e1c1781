package dev.quorumlog.it.groups;

import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.SubscribeRequest;
import dev.quorumlog.v1.SubscribeResponse;
import dev.quorumlog.v1.TopicPartition;
import io.grpc.Status;
import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** A Subscribe stream, on nothing but the generated stub. */
public final class Subscriber implements StreamObserver<SubscribeResponse>, AutoCloseable {
  public final List<SubscribeResponse.Records> pages = new CopyOnWriteArrayList<>();
  final List<String> values = new CopyOnWriteArrayList<>();
  final CompletableFuture<Status> ended = new CompletableFuture<>();

  /** Null until the first assignment. */
  volatile List<Integer> partitions;

  final AtomicInteger assignments = new AtomicInteger();

  private final List<CommitOffsetsResponse> commits = new CopyOnWriteArrayList<>();
  private final ClientCallStreamObserver<SubscribeRequest> requests;
  private final boolean commitsWhatItReads;
  private int sentCommits;

  public Subscriber(Node node, SubscribeRequest.Start.Builder start, boolean commitsWhatItReads) {
    this.commitsWhatItReads = commitsWhatItReads;
    requests =
        (ClientCallStreamObserver<SubscribeRequest>)
            GroupsGrpc.newStub(node.channel()).subscribe(this);
    send(SubscribeRequest.newBuilder().setStart(start));
  }

  synchronized void send(SubscribeRequest.Builder request) {
    requests.onNext(request.build());
  }

  synchronized void halfClose() {
    requests.onCompleted();
  }

  ErrorCode commit(String topic, int partition, long offset) {
    int index = sendCommit(topic, partition, offset);
    Patience.await("the commit's answer").until(() -> commits.size() > index);
    return commits.get(index).getResults(0).getCode();
  }

  void awaitPartitions(int count) {
    Patience.await(count + " partitions")
        .until(() -> partitions != null && partitions.size() == count);
  }

  public void awaitValues(int count) {
    Patience.await(count + " records").until(() -> values.size() >= count);
  }

  Status awaitEnd() {
    Patience.await("the stream's end").until(ended::isDone);
    return ended.join();
  }

  @Override
  public void onNext(SubscribeResponse response) {
    if (response.hasAssigned()) {
      assignments.incrementAndGet();
      partitions =
          response.getAssigned().getPartitionsList().stream()
              .map(TopicPartition::getPartition)
              .toList();
    } else if (response.hasCommitted()) {
      commits.add(response.getCommitted());
    } else {
      var page = response.getRecords();
      pages.add(page);
      if (commitsWhatItReads) {
        long last = page.getRecords(page.getRecordsCount() - 1).getOffset();
        sendCommit(page.getTopic(), page.getPartition(), last + 1);
      }
      values.addAll(
          page.getRecordsList().stream().map(record -> record.getValue().toStringUtf8()).toList());
    }
  }

  @Override
  public void onError(Throwable failure) {
    ended.complete(Status.fromThrowable(failure));
  }

  @Override
  public void onCompleted() {
    ended.complete(Status.OK);
  }

  @Override
  public synchronized void close() {
    requests.cancel("The test is done with it.", null);
  }

  private synchronized int sendCommit(String topic, int partition, long offset) {
    var commit = SubscribeRequest.Commit.newBuilder();
    commit.addOffsetsBuilder().setTopic(topic).setPartition(partition).setOffset(offset);
    send(SubscribeRequest.newBuilder().setCommit(commit));
    return sentCommits++;
  }
}
