package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static dev.quorumlog.it.security.LockedCluster.SECRET_GROUP;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.quorumlog.internal.PeerGrpc;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.AccessGrpc;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.CopiesGrpc;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.GroupConfigsGrpc;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.QueuesGrpc;
import dev.quorumlog.v1.SubscribeRequest;
import dev.quorumlog.v1.TransactionsGrpc;
import dev.quorumlog.v1.WriteRequest;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.PrototypeMarshaller;
import io.grpc.ServiceDescriptor;
import io.grpc.Status;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every gRPC method, taken from the descriptors, against a locked cluster. */
abstract class GrpcChecks {

  private static final List<ServiceDescriptor> OURS =
      List.of(
          AccessGrpc.getServiceDescriptor(),
          LogGrpc.getServiceDescriptor(),
          CopiesGrpc.getServiceDescriptor(),
          GroupsGrpc.getServiceDescriptor(),
          TransactionsGrpc.getServiceDescriptor(),
          GroupConfigsGrpc.getServiceDescriptor(),
          QueuesGrpc.getServiceDescriptor(),
          AdminGrpc.getServiceDescriptor());
  private static final List<ServiceDescriptor> STANDARD =
      List.of(
          HealthGrpc.getServiceDescriptor(),
          ServerReflectionGrpc.getServiceDescriptor(),
          io.grpc.reflection.v1alpha.ServerReflectionGrpc.getServiceDescriptor());

  private final LockedCluster cluster;

  GrpcChecks(LockedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void theBrokerHasNoServiceThatIsNotTriedHere() {
    var answer =
        (ServerReflectionResponse)
            new Call(
                    signedIn("nobody", 1),
                    ServerReflectionGrpc.getServerReflectionInfoMethod(),
                    ServerReflectionRequest.newBuilder().setListServices("").build())
                .next();

    assertThat(answer.getListServicesResponse().getServiceList())
        .extracting(service -> service.getName())
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(OURS.stream(), STANDARD.stream())
                .map(ServiceDescriptor::getName)
                .toList());
  }

  @Test
  void withNoCredentialsOrWrongOnesOnlyTheHealthCheckAnswers() {
    for (String header : LockedCluster.wrongHeaders()) {
      Channel channel = cluster.channel(cluster.grpcPort(1), header);
      for (MethodDescriptor<?, ?> method : Iterables.concat(methods(OURS), methods(STANDARD))) {
        if (!method.equals(HealthGrpc.getCheckMethod())) {
          assertThat(outcome(channel, method))
              .as("%s with '%s'", method.getFullMethodName(), header)
              .startsWith("UNAUTHENTICATED");
        }
      }
      assertThat(
              HealthGrpc.newBlockingStub(channel)
                  .check(HealthCheckRequest.getDefaultInstance())
                  .getStatus())
          .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
    }
  }

  /** Broker 1 leads the topic and broker 2 forwards. */
  @ParameterizedTest
  @CsvSource({"nobody,1", "nobody,2", "neighbour,1", "neighbour,2"})
  void withTooFewRightsEachCallIsRefused(String user, int broker) {
    Channel channel = signedIn(user, broker);
    for (MethodDescriptor<?, ?> method : methods(OURS)) {
      String outcome = outcome(channel, method);
      if (method.equals(GroupsGrpc.getListGroupsMethod())
          || method.equals(GroupConfigsGrpc.getListGroupSettingsMethod())) {
        assertThat(outcome).doesNotContain(SECRET_GROUP, "UNAUTHENTICATED");
      } else if (method.equals(TransactionsGrpc.getListTransactionsMethod())) {
        assertThat(outcome).doesNotContain("transactional_id", "UNAUTHENTICATED");
      } else if (method.equals(LogGrpc.getInitProducerMethod()) && user.equals("neighbour")) {
        assertThat(outcome).contains("producer_id");
      } else {
        assertThat(outcome)
            .as(method.getFullMethodName())
            .containsPattern("^PERMISSION_DENIED|code: \\w+_AUTHORIZATION_FAILED");
      }
    }
    assertThat(cluster.admin("consume " + SECRET_TOPIC + " --from-beginning --until-end"))
        .isEqualTo("secret-record\n");
  }

  @Test
  void openStreamsEndWhenARightIsRevokedOrTheirUserIsDeleted() {
    cluster.admin("topic create streamed --replica-assignment 2:1");
    cluster.addUser("streamer", "--read --write --topic streamed --group streamed");
    Channel channel = signedIn("streamer", 2);
    Call tail =
        new Call(
            channel,
            LogGrpc.getTailMethod(),
            FetchRequest.newBuilder().setTopic("streamed").build());
    Call member =
        new Call(
            channel,
            GroupsGrpc.getSubscribeMethod(),
            SubscribeRequest.newBuilder()
                .setStart(
                    SubscribeRequest.Start.newBuilder()
                        .setGroup("streamed")
                        .addTopics("streamed")
                        .setAutoOffsetReset("earliest"))
                .build());
    WriteRequest write =
        WriteRequest.newBuilder()
            .addWrites(
                PartitionWrite.newBuilder().setTopic("streamed").setBatch(KafkaSamples.batch()))
            .build();
    Call writer = new Call(channel, LogGrpc.getProduceStreamMethod(), write);
    assertThat(writer.next().toString()).doesNotContain("refusal");
    assertThat(tail.next().toString()).contains("records");
    assertThat(member.next() + " " + member.next()).contains("assigned", "records");

    cluster.admin("acl revoke streamer --read --topic streamed");
    writer.send(write);
    assertThat(writer.next().toString()).doesNotContain("refusal");
    assertThat(List.of(tail.next(), member.next()))
        .allMatch(end -> end.toString().startsWith("PERMISSION_DENIED"));

    cluster.admin("user delete streamer");
    cluster.addUser("streamer", "--write --topic streamed");
    writer.send(write);
    assertThat(writer.next().toString()).contains("SASL_AUTHENTICATION_FAILED");
    writer.cancel();
  }

  @Test
  void aBurstOfFirstCallsSharesOneCheckAndNoneIsLost() {
    cluster.addUser("burst");
    Channel channel = signedIn("burst", 2);

    List<Call> calls =
        Stream.generate(
                () ->
                    new Call(
                        channel, LogGrpc.getMetadataMethod(), MetadataRequest.getDefaultInstance()))
            .limit(200)
            .toList();

    assertThat(calls)
        .allSatisfy(call -> assertThat(call.next()).isInstanceOf(MetadataResponse.class));
  }

  @Test
  void theOpenHealthCheckTakesOnlySmallRequests() {
    var health = HealthGrpc.newBlockingStub(cluster.channel(cluster.grpcPort(1), ""));
    HealthCheckRequest large =
        HealthCheckRequest.newBuilder().setService("x".repeat(100_000)).build();

    assertThatThrownBy(() -> health.check(large)).hasMessageStartingWith("RESOURCE_EXHAUSTED");
    assertThatThrownBy(() -> health.withCompression("gzip").check(large))
        .hasMessageContaining("cannot be compressed");
  }

  @Test
  void thePortBetweenNodesTakesNoPasswordInPlaceOfACertificate() {
    Channel channel =
        cluster.channel(cluster.peerPort(1), LockedCluster.basic("neighbour", PASSWORD));

    assertThat(PeerGrpc.getServiceDescriptor().getMethods())
        .allSatisfy(
            method ->
                assertThat(outcome(channel, method))
                    .matches("(?s)(UNAVAILABLE|UNKNOWN|INTERNAL): (?!it is starting).*"));
  }

  private Channel signedIn(String user, int broker) {
    return cluster.channel(cluster.grpcPort(broker), LockedCluster.basic(user, PASSWORD));
  }

  private static List<MethodDescriptor<?, ?>> methods(List<ServiceDescriptor> services) {
    return services.stream().flatMap(service -> service.getMethods().stream()).toList();
  }

  private static String outcome(Channel channel, MethodDescriptor<?, ?> method) {
    Message empty =
        (Message) ((PrototypeMarshaller<?>) method.getRequestMarshaller()).getMessagePrototype();
    Call call = new Call(channel, method, aboutTheSecrets(empty.toBuilder()));
    String outcome = call.next().toString();
    call.cancel();
    return outcome;
  }

  /** Names the secret topic and group wherever a request can, with one item in each list. */
  private static Message aboutTheSecrets(Message.Builder request) {
    for (FieldDescriptor field : request.getDescriptorForType().getFields()) {
      Object value =
          switch (field.getJavaType()) {
            case STRING ->
                field.getName().equals("group")
                    ? SECRET_GROUP
                    : field.getName().matches("topics?|name") ? SECRET_TOPIC : null;
            case BYTE_STRING -> KafkaSamples.batch();
            case MESSAGE ->
                field.getName().equals("commit")
                    ? null
                    : aboutTheSecrets(request.newBuilderForField(field));
            default -> null;
          };
      if (value != null && field.isRepeated()) {
        request.addRepeatedField(field, value);
      } else if (value != null) {
        request.setField(field, value);
      }
    }
    return request.build();
  }

  /** A call of any kind. Its answers, and then its status as text, come one at a time. */
  private static final class Call extends ClientCall.Listener<Object> {
    private final BlockingQueue<Object> events = new LinkedBlockingQueue<>();
    private final ClientCall<Object, Object> call;

    @SuppressWarnings("unchecked")
    Call(Channel channel, MethodDescriptor<?, ?> method, Message request) {
      call = channel.newCall((MethodDescriptor<Object, Object>) method, CallOptions.DEFAULT);
      call.start(this, new Metadata());
      call.request(Integer.MAX_VALUE);
      send(request);
      if (method.getType().clientSendsOneMessage()) {
        call.halfClose();
      }
    }

    void send(Message request) {
      call.sendMessage(request);
    }

    Object next() {
      return requireNonNull(
          Io.get(() -> events.poll(Patience.LIMIT.toSeconds(), TimeUnit.SECONDS)), "no answer");
    }

    void cancel() {
      call.cancel("the test has its answer", null);
    }

    @Override
    public void onMessage(Object message) {
      events.add(message);
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      events.add(status.getCode() + ": " + status.getDescription());
    }
  }
}
