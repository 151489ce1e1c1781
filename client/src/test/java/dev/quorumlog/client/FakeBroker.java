package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.answer;
import static dev.quorumlog.client.FakeCluster.notLeader;
import static dev.quorumlog.client.FakeCluster.refusal;

import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** One broker of a {@link FakeCluster}, which can be killed, frozen or made to misbehave. */
final class FakeBroker extends LogGrpc.LogImplBase implements ServerInterceptor {
  /** What becomes of a write request. */
  enum Fate {
    ANSWERED,
    NEVER_ANSWERED,
    REFUSED,
    WRITTEN_THEN_REFUSED,
    WRITTEN_THEN_CUT_OFF,
    CUT_OFF
  }

  private static final AtomicLong PRODUCER_IDS = new AtomicLong();

  final int id;
  final AtomicInteger writeRequests = new AtomicInteger();
  final AtomicInteger readRequests = new AtomicInteger();
  volatile Supplier<Fate> fate = () -> Fate.ANSWERED;

  private final FakeCluster cluster;
  private final Server server;
  private final String address;
  private volatile boolean frozen;

  FakeBroker(int id, FakeCluster cluster) {
    this.id = id;
    this.cluster = cluster;
    try {
      server =
          NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
              .addService(this)
              .addService(cluster.groups)
              .addService(cluster.admin)
              .intercept(this)
              .build()
              .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    address = "127.0.0.1:" + server.getPort();
  }

  String address() {
    return address;
  }

  boolean isLive() {
    return !frozen && !server.isShutdown();
  }

  void kill() {
    server.shutdownNow();
  }

  /** Its connections stay open, and it answers nothing. */
  void freeze() {
    frozen = true;
  }

  @Override
  public <Q, R> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
    return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
      @Override
      public void onMessage(Q message) {
        synchronized (cluster) {
          if (!frozen) {
            super.onMessage(message);
          }
        }
      }

      @Override
      public void onHalfClose() {
        synchronized (cluster) {
          if (!frozen) {
            super.onHalfClose();
          }
        }
      }
    };
  }

  @Override
  public void metadata(MetadataRequest request, StreamObserver<MetadataResponse> out) {
    answer(out, cluster.metadata(request, id));
  }

  @Override
  public void initProducer(InitProducerRequest request, StreamObserver<InitProducerResponse> out) {
    answer(
        out,
        InitProducerResponse.newBuilder().setProducerId(PRODUCER_IDS.getAndIncrement()).build());
  }

  @Override
  public void listOffsets(ListOffsetsRequest request, StreamObserver<ListOffsetsResponse> out) {
    ListOffsetsResponse.Builder response = ListOffsetsResponse.newBuilder();
    for (OffsetQuery query : request.getQueriesList()) {
      if (query.getTopic().equals(FakeCluster.TOPIC) && query.getPartition() < 3) {
        response.addAnswers(cluster.partition(query.getPartition()).find(query));
      } else {
        response.addAnswersBuilder().setRefusal(refusal(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION));
      }
    }
    answer(out, response.build());
  }

  @Override
  public void fetchBatches(ReadRequest request, StreamObserver<ReadResponse> out) {
    readRequests.incrementAndGet();
    ((ServerCallStreamObserver<ReadResponse>) out).setOnCancelHandler(() -> {});
    ReadResponse.Builder response = ReadResponse.newBuilder();
    for (PartitionRead read : request.getReadsList()) {
      FakePartition partition = cluster.partition(read.getPartition());
      if (read.getTopicId() != cluster.topicId) {
        response.addResultsBuilder().setRefusal(refusal(ErrorCode.UNKNOWN_TOPIC_ID));
      } else if (partition.isServedBy(id)) {
        response.addResults(partition.read(read));
      } else {
        response.addResultsBuilder().setRefusal(notLeader(partition));
      }
    }
    Time.after(5 * Time.MILLISECOND, () -> answer(out, response.build()));
  }

  @Override
  public StreamObserver<WriteRequest> produceStream(StreamObserver<WriteResponse> out) {
    ((ServerCallStreamObserver<WriteResponse>) out).setOnCancelHandler(() -> {});
    return new StreamObserver<>() {
      private boolean ended;

      @Override
      public void onNext(WriteRequest request) {
        if (ended) {
          return;
        }
        Fate chosen = fate.get();
        WriteResponse response = write(request, chosen);
        writeRequests.incrementAndGet();
        if (chosen == Fate.CUT_OFF || chosen == Fate.WRITTEN_THEN_CUT_OFF) {
          ended = true;
          out.onError(Status.UNAVAILABLE.asException());
        } else if (chosen != Fate.NEVER_ANSWERED && request.getAcks() != Acks.ACKS_NONE) {
          out.onNext(response);
        }
      }

      @Override
      public void onError(Throwable failure) {}

      @Override
      public void onCompleted() {
        if (!ended) {
          out.onCompleted();
        }
      }
    };
  }

  private WriteResponse write(WriteRequest request, Fate chosen) {
    WriteResponse.Builder response =
        WriteResponse.newBuilder().setRequestId(request.getRequestId());
    for (PartitionWrite write : request.getWritesList()) {
      FakePartition partition = cluster.partition(write.getPartition());
      WriteResult.Builder result = WriteResult.newBuilder();
      if (!partition.isServedBy(id)) {
        result.setRefusal(notLeader(partition));
      } else if (chosen == Fate.REFUSED || chosen == Fate.CUT_OFF) {
        result.setRefusal(refusal(ErrorCode.NOT_ENOUGH_REPLICAS));
      } else {
        result = partition.append(write.getBatch());
      }
      if (chosen == Fate.WRITTEN_THEN_REFUSED && !result.hasRefusal()) {
        result.setRefusal(
            refusal(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND).setMayHaveBeenWritten(true));
      }
      response.addResults(result);
    }
    return response.build();
  }
}
