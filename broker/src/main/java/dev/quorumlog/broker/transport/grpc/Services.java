package dev.quorumlog.broker.transport.grpc;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.GroupConfigsGrpc;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import io.netty.util.concurrent.EventExecutor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** Binds each method of {@code quorumlog.v1} to the code that answers it. */
final class Services {
  private static final Metadata.Key<String> USER_AGENT =
      Metadata.Key.of("user-agent", Metadata.ASCII_STRING_MARSHALLER);

  private final Api api;
  private final Admission requests;
  private final Admission answers;
  private final Allowance sentAhead;
  private final Supplier<EventExecutor> currentLoop;
  private final Map<String, ServerMethodDefinition<?, ?>> byFullName = new HashMap<>();
  private final List<ServiceDescriptor> declared =
      List.of(
          LogGrpc.getServiceDescriptor(),
          CopiesGrpc.getServiceDescriptor(),
          AccessGrpc.getServiceDescriptor(),
          GroupsGrpc.getServiceDescriptor(),
          TransactionsGrpc.getServiceDescriptor(),
          GroupConfigsGrpc.getServiceDescriptor(),
          QueuesGrpc.getServiceDescriptor(),
          AdminGrpc.getServiceDescriptor());

  Services(Api api, Supplier<EventExecutor> currentLoop) {
    this.api = api;
    this.currentLoop = currentLoop;
    requests = new Admission(api.memory());
    answers = new Admission(api.answerMemory());
    sentAhead = new Allowance(2 * api.memory().limitBytes());

    // These go wherever the partition is served, or count toward a quota.
    // Every other method is the operation of its name.
    bindUnary(
        LogGrpc.getProduceMethod(),
        ProduceRequest.getDefaultInstance(),
        false,
        (caller, request) ->
            Pacing.write(
                api, caller, request.getSerializedSize(), () -> api.produce(caller, request)));
    bindUnary(
        LogGrpc.getFetchMethod(),
        FetchRequest.getDefaultInstance(),
        true,
        (caller, request) -> Pacing.fetch(api, caller, request));
    bindUnary(
        LogGrpc.getFetchBatchesMethod(),
        ReadRequest.getDefaultInstance(),
        true,
        (caller, request) -> Pacing.fetchBatches(api, caller, request));
    bindUnary(
        QueuesGrpc.getReceiveMethod(),
        ReceiveRequest.getDefaultInstance(),
        false,
        (caller, request) -> Pacing.receive(api, caller, request));
    bindUnary(
        LogGrpc.getListOffsetsMethod(),
        ListOffsetsRequest.getDefaultInstance(),
        true,
        api::listOffsets);

    bind(LogGrpc.getTailMethod(), Requests.BYTES, TailStream::new);
    bind(LogGrpc.getProduceStreamMethod(), RawWrite.MARSHALLER, ProduceStream::new);
    bind(GroupsGrpc.getSubscribeMethod(), Requests.BYTES, SubscribeStream::new);
  }

  /** The services, each with the schema that reflection shows. */
  List<ServerServiceDefinition> definitions() {
    return declared.stream().map(this::define).toList();
  }

  private ServerServiceDefinition define(ServiceDescriptor service) {
    List<ServerMethodDefinition<?, ?>> methods = new ArrayList<>();
    for (MethodDescriptor<?, ?> method : service.getMethods()) {
      String name = method.getFullMethodName();
      if (!byFullName.containsKey(name)) {
        bindOperation(
            method,
            requireNonNull(
                Operations.BY_NAME.get(method.getBareMethodName()), name + " has no operation"));
      }
      methods.add(requireNonNull(byFullName.get(name)));
    }
    ServiceDescriptor.Builder descriptor =
        ServiceDescriptor.newBuilder(service.getName())
            .setSchemaDescriptor(requireNonNull(service.getSchemaDescriptor()));
    methods.forEach(method -> descriptor.addMethod(method.getMethodDescriptor()));
    ServerServiceDefinition.Builder definition =
        ServerServiceDefinition.builder(descriptor.build());
    methods.forEach(definition::addMethod);
    return definition.build();
  }

  @SuppressWarnings("unchecked") // An operation has the types of the method that shares its name.
  private <Q extends Message, R extends Message> void bindOperation(
      MethodDescriptor<?, ?> method, Operation<Q, R> operation) {
    bindUnary(
        (MethodDescriptor<Q, R>) method,
        operation.request(),
        operation.onlyReads(),
        (caller, request) -> api.call(caller, operation, request));
  }

  private <Q extends Message, R extends Message> void bindUnary(
      MethodDescriptor<Q, R> method,
      Q emptyRequest,
      boolean onlyReads,
      BiFunction<Caller, Q, CompletableFuture<R>> invoke) {
    var answer = new UnaryCall.Method<>(emptyRequest, onlyReads, invoke);
    // It is the same on the wire, but lets an answer be sent before its call is closed.
    bind(
        method.toBuilder().setType(MethodDescriptor.MethodType.SERVER_STREAMING).build(),
        Requests.BYTES,
        (call, context) -> new UnaryCall<>(call, context, answer));
  }

  /** Binds a method whose requests are read by {@code marshaller}. */
  private <Q, R> void bind(
      MethodDescriptor<?, R> method,
      MethodDescriptor.Marshaller<Q> marshaller,
      BiFunction<ServerCall<Q, R>, CallContext, ServerCall.Listener<Q>> start) {
    MethodDescriptor.Marshaller<R> resettable = new StreamReset<>(method.getResponseMarshaller());
    byFullName.put(
        method.getFullMethodName(),
        ServerMethodDefinition.create(
            method.toBuilder(marshaller, resettable).build(),
            (call, headers) -> start.apply(call, contextOf(call, headers))));
  }

  private CallContext contextOf(ServerCall<?, ?> call, Metadata headers) {
    var calls =
        new LoopCalls(
            api, CallContext.callerOf(call).withAgent(headers.get(USER_AGENT)), currentLoop.get());
    return new CallContext(calls, requests, answers, sentAhead);
  }
}
