package dev.quorumlog.client;

import com.google.protobuf.Any;
import com.google.rpc.Code;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.LeaderHint;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Refusal;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Three brokers on loopback that share one topic in memory. Every broker's handlers run under this
 * object's lock.
 */
final class FakeCluster implements AfterEachCallback {
  static final String TOPIC = "t";
  static final int MAX_MESSAGE_BYTES = 100_000;

  final List<FakePartition> partitions =
      IntStream.range(0, 3).mapToObj(index -> new FakePartition(index + 1)).toList();
  final FakeGroups groups = new FakeGroups();
  final FakeAdmin admin = new FakeAdmin();
  volatile long topicId = 1;

  private final List<FakeBroker> brokers =
      IntStream.rangeClosed(1, 3).mapToObj(id -> new FakeBroker(id, this)).toList();

  FakeBroker broker(int id) {
    return brokers.get(id - 1);
  }

  FakePartition partition(int index) {
    return partitions.get(index);
  }

  ConnectionSettings connection() {
    return ConnectionSettings.of(
            brokers.stream().map(FakeBroker::address).collect(Collectors.joining(",")))
        .withTimeout(Duration.ofSeconds(60));
  }

  MetadataResponse metadata(MetadataRequest request, int answeredBy) {
    MetadataResponse.Builder response = MetadataResponse.newBuilder().setBrokerId(answeredBy);
    for (FakeBroker broker : brokers) {
      response.addBrokers(
          Broker.newBuilder()
              .setId(broker.id)
              .setGrpcAddress(broker.address())
              .setLive(broker.isLive()));
    }
    for (String name : request.getTopicsList()) {
      var topic = response.addTopicsBuilder().setName(name);
      if (!name.equals(TOPIC)) {
        topic.setRefusal(refusal(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION));
        continue;
      }
      topic.setId(topicId).setMaxMessageBytes(MAX_MESSAGE_BYTES);
      for (int index = 0; index < partitions.size(); index++) {
        topic.addPartitions(partition(index).info().setPartition(index));
      }
    }
    return response.build();
  }

  static Refusal.Builder refusal(ErrorCode code) {
    return Refusal.newBuilder().setCode(code).setMessage("the fake says no");
  }

  static Refusal.Builder notLeader(FakePartition partition) {
    var info = partition.info();
    return refusal(ErrorCode.NOT_LEADER_OR_FOLLOWER)
        .setLeader(
            LeaderHint.newBuilder()
                .setBrokerId(info.getServedBy())
                .setLeaderEpoch(info.getLeaderEpoch()));
  }

  static StatusRuntimeException failure(ErrorCode code, boolean uncertain) {
    ErrorInfo info =
        ErrorInfo.newBuilder()
            .setDomain("quorumlog")
            .setReason(code.name())
            .putMetadata("outcome", uncertain ? "may_have_been_written" : "not_written")
            .build();
    return StatusProto.toStatusRuntimeException(
        com.google.rpc.Status.newBuilder()
            .setCode(Code.FAILED_PRECONDITION_VALUE)
            .setMessage("the fake says no")
            .addDetails(Any.pack(info))
            .build());
  }

  static <T> void answer(StreamObserver<T> observer, T response) {
    observer.onNext(response);
    observer.onCompleted();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    brokers.forEach(FakeBroker::kill);
  }
}
