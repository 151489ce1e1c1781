package dev.quorumlog.broker.transport.http.console;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableSet;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ProduceRequest;
import io.netty.handler.codec.http.HttpMethod;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Passes the pages' calls to the node, which checks rights and audits as for any client. */
public record ConsoleCalls(Api api, Executor worker, int broker, boolean readOnly) {
  static final ImmutableSet<String> READS =
      words(
          """
          DescribeAcls DescribeCopies DescribeQuotas DescribeReplicas DescribeSettings
          DescribeShareOffsets DescribeTransaction Doctor ExplainAccess FetchOffsets ListGivenUp
          ListLosses ListTransactions ListUsers Metadata ReadLosses
          """);

  static final ImmutableSet<String> CHANGES =
      words(
          """
          AbortTransaction AlterQuotas AlterShareOffsets AlterTopic CommitOffsets CreateAcls
          CreateTopics CreateUser DeleteAcls DeleteGroup DeleteRecords DeleteTopic DeleteUser
          ElectUnclean Rebalance Scrub SkipDamaged
          """);

  private record Session(String user, int broker, boolean readOnly) {}

  public void addTo(Router router) {
    router
        .on(HttpMethod.GET, "/console-api/session", this::session)
        .on(HttpMethod.POST, "/console-api/call/{call}", this::call);
  }

  private CompletableFuture<Response> session(Request request) {
    String user = request.caller().principal().name();
    return completedFuture(Messages.view(new Session(user, broker, readOnly)));
  }

  private CompletableFuture<Response> call(Request request) {
    String name = request.path("call");
    CompletableFuture<? extends Message> answer =
        switch (name) {
          case "Produce" -> produce(request);
          case "Fetch" -> fetch(request);
          case "ListOffsets" ->
              api.listOffsets(
                  request.caller(),
                  Messages.parse(request, ListOffsetsRequest.getDefaultInstance()));
          default -> {
            if (!READS.contains(name) && !CHANGES.contains(name)) {
              throw new HttpError(404, "The console makes no such call.");
            }
            yield call(request, requireNonNull(Operations.BY_NAME.get(name)));
          }
        };
    return answer.thenApplyAsync(Messages::answer, worker);
  }

  private <Q extends Message, R extends Message> CompletableFuture<R> call(
      Request request, Operation<Q, R> operation) {
    Q asked = Messages.parse(request, operation.request());
    if (CHANGES.contains(operation.name())
        ? !has(asked, "dry_run")
        : has(asked, "allow_auto_create")) {
      requireWritable(request, operation.name());
    }
    return api.call(request.caller(), operation, asked);
  }

  private CompletableFuture<? extends Message> produce(Request request) {
    requireWritable(request, "Produce");
    ProduceRequest asked = Messages.parse(request, ProduceRequest.getDefaultInstance());
    return Pacing.write(
        api,
        request.caller(),
        asked.getSerializedSize(),
        () -> api.produce(request.caller(), asked));
  }

  private CompletableFuture<? extends Message> fetch(Request request) {
    var search = new RecordSearch(request.text("containing"), request.text("within"));
    FetchRequest step = search.step(Messages.parse(request, FetchRequest.getDefaultInstance()));
    return Pacing.fetch(api, request.caller(), step).thenApplyAsync(search::matches, worker);
  }

  private void requireWritable(Request request, String call) {
    if (readOnly) {
      String why = "This console is read-only, since the broker has console.read.only=true.";
      api.auditRefusal(request.caller(), call, why);
      throw new HttpError(403, why);
    }
  }

  private static boolean has(Message request, String flag) {
    FieldDescriptor field = request.getDescriptorForType().findFieldByName(flag);
    return field != null && request.getField(field).equals(true);
  }

  private static ImmutableSet<String> words(String text) {
    return ImmutableSet.copyOf(text.strip().split("\\s+", -1));
  }
}
