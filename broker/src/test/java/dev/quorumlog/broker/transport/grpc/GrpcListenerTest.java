package dev.quorumlog.broker.transport.grpc;

import static dev.quorumlog.broker.transport.grpc.OpenListener.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.protobuf.StatusProto;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import io.grpc.reflection.v1.ServiceResponse;
import io.grpc.stub.ClientCalls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class GrpcListenerTest {
  @RegisterExtension final OpenListener listener = new OpenListener();

  @Test
  void everyUnaryMethodReachesTheCallOfItsName() {
    List<MethodDescriptor<?, ?>> methods =
        Stream.of(
                LogGrpc.getServiceDescriptor(),
                CopiesGrpc.getServiceDescriptor(),
                AccessGrpc.getServiceDescriptor(),
                GroupsGrpc.getServiceDescriptor(),
                TransactionsGrpc.getServiceDescriptor(),
                AdminGrpc.getServiceDescriptor())
            .flatMap(service -> service.getMethods().stream())
            .filter(method -> method.getType() == MethodDescriptor.MethodType.UNARY)
            .toList();

    methods.forEach(method -> callWith(method, new byte[0]));

    assertThat(listener.api.calls)
        .isEqualTo(methods.stream().map(MethodDescriptor::getBareMethodName).toList());
  }

  @Test
  void aRefusalHasACanonicalCodeItsNameAndItsOutcome() throws InvalidProtocolBufferException {
    listener.api.failure =
        new RefusedException(
            Refusals.uncertain(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND, "Only 1 of 2."));

    StatusRuntimeException error = refusalOf(() -> log().produce(produce(1)));

    assertThat(error.getStatus().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    assertThat(error.getStatus().getDescription()).isEqualTo("Only 1 of 2.");
    assertThat(StatusProto.fromThrowable(error).getDetails(0).unpack(ErrorInfo.class))
        .isEqualTo(
            ErrorInfo.newBuilder()
                .setDomain("quorumlog")
                .setReason("NOT_ENOUGH_REPLICAS_AFTER_APPEND")
                .putMetadata("outcome", "may_have_been_written")
                .build());
  }

  @Test
  void aLongMessageIsCutSoThatClientsTakeTheTrailers() {
    listener.api.failure = new RefusedException(ErrorCode.INVALID_CONFIG, "é".repeat(20_000));

    assertThat(refusalOf(() -> log().produce(produce(1))).getStatus().getCode())
        .isEqualTo(Status.Code.INVALID_ARGUMENT);
  }

  @Test
  void bytesThatAreNoRequestAreRefusedByName() {
    assertThat(refusalOf(() -> callWith(LogGrpc.getProduceMethod(), new byte[] {26, 100, 1})))
        .hasMessageStartingWith("INVALID_ARGUMENT: The message is not a ProduceRequest.");
    assertThat(listener.api.calls).isEmpty();
  }

  @Test
  void aRequestOfTooManyFieldsIsRefusedUnparsed() {
    var request =
        ProduceRequest.newBuilder()
            .addAllRecords(
                Collections.nCopies(Requests.MAX_FIELDS + 1, PlainRecord.getDefaultInstance()));

    assertThat(refusalOf(() -> log().produce(request.build())))
        .hasMessageContaining("may hold 500000 fields");
    soon().until(() -> listener.api.memory.usedBytes() == 0);
  }

  @Test
  void aLargeRequestWaitsForMemoryAndASmallOneDoesNot() {
    listener.api.memory.tryAcquire(1 << 20);
    var large = LogGrpc.newFutureStub(listener.channel).produce(produce(100_000));

    log().metadata(MetadataRequest.getDefaultInstance());
    assertThat(listener.api.calls).containsExactly("Metadata");

    listener.api.memory.release(1 << 20);
    assertThat(large).succeedsWithin(Duration.ofSeconds(60));
    soon().until(() -> listener.api.memory.usedBytes() == 0);
  }

  @Test
  void requestsPastThoseThatMayWaitAreRefusedAtOnce() {
    listener.api.memory.tryAcquire(1 << 20);
    var first = LogGrpc.newFutureStub(listener.channel).produce(produce(700_000));
    var second = LogGrpc.newFutureStub(listener.channel).produce(produce(700_000));

    soon().until(() -> first.isDone() || second.isDone());

    assertThat(first.isDone() ? first : second)
        .failsWithin(Duration.ZERO)
        .withThrowableThat()
        .withMessageContaining("RESOURCE_EXHAUSTED");
  }

  @Test
  void aRequestLargerThanTheWholeBudgetPassesAlone() {
    log().produce(produce(8 << 20));

    assertThat(listener.api.calls).containsExactly("Produce");
  }

  @Test
  void aTailGoesOnThroughAnElectionAndEndsAtALastingRefusal() {
    Iterator<ErrorCode> script =
        List.of(
                ErrorCode.NONE,
                ErrorCode.LEADER_NOT_AVAILABLE,
                ErrorCode.NONE,
                ErrorCode.OFFSET_OUT_OF_RANGE)
            .iterator();
    listener.api.onFetch =
        request -> {
          ErrorCode next = script.next();
          return next == ErrorCode.NONE
              ? page(request, 1)
              : CompletableFuture.failedFuture(new RefusedException(next, "scripted"));
        };
    List<Long> offsets = new ArrayList<>();

    StatusRuntimeException end =
        refusalOf(
            () ->
                log()
                    .tail(FetchRequest.newBuilder().setOffset(5).build())
                    .forEachRemaining(page -> offsets.add(page.getRecords(0).getOffset())));

    assertThat(offsets).containsExactly(5L, 6L);
    assertThat(end.getStatus().getCode()).isEqualTo(Status.Code.OUT_OF_RANGE);
  }

  @Test
  void aTailThatIsNotReadStopsFetchingAndGivesWayToOthers() {
    AtomicInteger fetches = new AtomicInteger();
    listener.api.onFetch =
        request -> {
          fetches.incrementAndGet();
          return page(request, 500_000);
        };
    ClientCall<FetchRequest, FetchResponse> tail =
        listener.channel.newCall(LogGrpc.getTailMethod(), CallOptions.DEFAULT);
    tail.start(new ClientCall.Listener<>() {}, new Metadata());
    tail.sendMessage(FetchRequest.getDefaultInstance());
    tail.halfClose();

    soon().until(() -> listener.api.answerMemory.usedBytes() > 0);
    soon().until(() -> listener.api.answerMemory.usedBytes() == 0);
    assertThat(fetches).hasValue(1);

    tail.request(3);
    soon().until(() -> fetches.get() == 4);
    tail.cancel("done", null);
    soon().until(() -> listener.api.answerMemory.usedBytes() == 0);
  }

  @Test
  void tailsThatAreNotReadDelayNoWriteAndAreResetForReadersThatWait() {
    listener.api.onFetch = request -> page(request, 400_000);
    for (int count = 0; count < 6; count++) {
      ClientCall<FetchRequest, FetchResponse> tail =
          listener.channel.newCall(LogGrpc.getTailMethod(), CallOptions.DEFAULT);
      tail.start(new ClientCall.Listener<>() {}, new Metadata());
      tail.sendMessage(FetchRequest.getDefaultInstance());
      tail.halfClose();
    }
    soon().until(listener.api.answerMemory::hasWaiters);

    assertThat(listener.api.memory.usedBytes()).isZero();
    log().produce(produce(900_000));
    // It is refused for as long as the tails fill the room in which answers wait.
    soon()
        .ignoreException(StatusRuntimeException.class)
        .until(() -> log().fetch(FetchRequest.getDefaultInstance()).getRecordsCount() == 1);
  }

  @Test
  void healthFollowsTheNode() {
    var health = HealthGrpc.newBlockingStub(listener.channel);
    HealthCheckRequest request = HealthCheckRequest.getDefaultInstance();
    assertThat(health.check(request).getStatus()).isEqualTo(ServingStatus.NOT_SERVING);

    listener.server.setServing(true);

    assertThat(health.check(request).getStatus()).isEqualTo(ServingStatus.SERVING);
  }

  @Test
  void reflectionListsTheServicesAndGivesTheirSchema() {
    var answers = new OpenListener.Answers<ServerReflectionResponse>();
    var questions = ServerReflectionGrpc.newStub(listener.channel).serverReflectionInfo(answers);

    questions.onNext(ServerReflectionRequest.newBuilder().setListServices("").build());
    questions.onNext(
        ServerReflectionRequest.newBuilder().setFileContainingSymbol("quorumlog.v1.Log").build());

    soon().until(() -> answers.values.size() == 2);
    assertThat(answers.values.get(0).getListServicesResponse().getServiceList())
        .extracting(ServiceResponse::getName)
        .contains(
            "quorumlog.v1.Log",
            "quorumlog.v1.Groups",
            "quorumlog.v1.Admin",
            "grpc.reflection.v1alpha.ServerReflection");
    assertThat(answers.values.get(1).getFileDescriptorResponse().getFileDescriptorProtoCount())
        .isEqualTo(2);
  }

  @Test
  void aConnectionPastTheLimitIsClosedUntilAnotherEnds() {
    MetadataRequest request = MetadataRequest.getDefaultInstance();
    log().metadata(request);
    for (int i = 1; i < OpenListener.MAX_CONNECTIONS; i++) {
      LogGrpc.newBlockingStub(listener.connect()).metadata(request);
    }
    ManagedChannel extra = listener.connect();
    assertThat(refusalOf(() -> LogGrpc.newBlockingStub(extra).metadata(request))).isNotNull();

    listener.channel.shutdownNow();

    LogGrpc.newBlockingStub(extra)
        .withWaitForReady()
        .withDeadlineAfter(Duration.ofSeconds(60))
        .metadata(request);
  }

  private LogGrpc.LogBlockingStub log() {
    return LogGrpc.newBlockingStub(listener.channel).withDeadlineAfter(Duration.ofSeconds(60));
  }

  private void callWith(MethodDescriptor<?, ?> method, byte[] request) {
    ClientCalls.blockingUnaryCall(
        listener.channel,
        method.toBuilder(Requests.BYTES, Requests.BYTES).build(),
        CallOptions.DEFAULT,
        request);
  }

  private static StatusRuntimeException refusalOf(Runnable call) {
    return catchThrowableOfType(StatusRuntimeException.class, call::run);
  }

  private static ProduceRequest produce(int sizeBytes) {
    return ProduceRequest.newBuilder().addRecords(record(sizeBytes)).build();
  }

  private static CompletableFuture<FetchResponse> page(FetchRequest request, int sizeBytes) {
    return CompletableFuture.completedFuture(
        FetchResponse.newBuilder()
            .addRecords(record(sizeBytes).setOffset(request.getOffset()))
            .setNextOffset(request.getOffset() + 1)
            .build());
  }

  private static PlainRecord.Builder record(int sizeBytes) {
    return PlainRecord.newBuilder().setValue(ByteString.copyFrom(new byte[sizeBytes]));
  }
}
