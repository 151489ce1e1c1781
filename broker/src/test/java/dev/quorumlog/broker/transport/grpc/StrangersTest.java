package dev.quorumlog.broker.transport.grpc;

import static dev.quorumlog.broker.transport.grpc.OpenListener.soon;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.v1.LogGrpc;
import io.grpc.Attributes;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What callers who have not signed in can take from those who have. */
class StrangersTest {
  private static final class Call<Q, R> extends ServerCall<Q, R> {
    private final MethodDescriptor<Q, R> method;
    volatile Status end;

    Call(MethodDescriptor<Q, R> method) {
      this.method = method;
    }

    @Override
    public void close(Status status, Metadata trailers) {
      end = status;
    }

    @Override
    public MethodDescriptor<Q, R> getMethodDescriptor() {
      return method;
    }

    @Override
    public Attributes getAttributes() {
      return Attributes.EMPTY;
    }

    @Override
    public boolean isCancelled() {
      return false;
    }

    @Override
    public void request(int count) {}

    @Override
    public void sendHeaders(Metadata headers) {}

    @Override
    public void sendMessage(R message) {}
  }

  @Test
  void openHealthChecksHaveALimitOfTheirOwnAndTakeNoOtherCallsPlace() {
    var limits = new CallLimits(1, 1 << 20, () -> Runnable::run);
    for (int count = 0; count < 256; count++) {
      assertThat(start(limits, HealthGrpc.getCheckMethod()).end).isNull();
    }

    assertThat(start(limits, HealthGrpc.getCheckMethod()).end.getDescription())
        .contains("256 health checks");
    assertThat(start(limits, LogGrpc.getProduceMethod()).end).isNull();
  }

  @Test
  void reflectionStreamsHaveALimitOfTheirOwn() {
    var limits = new CallLimits(1, 1 << 20, () -> Runnable::run);
    var reflect = ServerReflectionGrpc.getServerReflectionInfoMethod();
    for (int count = 0; count < 64; count++) {
      assertThat(start(limits, reflect).end).isNull();
    }

    assertThat(start(limits, reflect).end.getDescription()).contains("64 reflection streams");
    assertThat(start(limits, LogGrpc.getProduceMethod()).end).isNull();
  }

  @Test
  void onlySoManyCallsWaitWhilePasswordChecksQueue() {
    SecuritySettings settings = SaslSettings.with(Map.of());
    List<Call<?, ?>> calls = new ArrayList<>();
    try (var passwords = new Passwords(settings, new Accounts(settings, () -> 0), () -> "")) {
      var signIn =
          new SignIn(
              new SignIns(settings.listener(ListenerName.KAFKA), passwords),
              () -> ImmediateEventExecutor.INSTANCE);
      // A check takes this lock, so none ends meanwhile.
      synchronized (passwords) {
        for (int count = 0; count < 60; count++) {
          var call = new Call<>(LogGrpc.getProduceMethod());
          calls.add(call);
          signIn.interceptCall(call, guess(count), (passed, headers) -> null);
        }
        assertThat(calls.subList(0, 32)).allMatch(call -> call.end == null);
        assertThat(calls.get(59).end.getDescription()).contains("busy checking passwords");
      }
      soon().until(() -> calls.stream().allMatch(call -> call.end != null));
    }
  }

  private static Metadata guess(int number) {
    var headers = new Metadata();
    headers.put(
        Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
        "Basic " + Base64.getEncoder().encodeToString(("ann:" + number).getBytes(UTF_8)));
    return headers;
  }

  private static <Q, R> Call<Q, R> start(CallLimits limits, MethodDescriptor<Q, R> method) {
    var call = new Call<>(method);
    limits
        .newServerStreamTracer(method.getFullMethodName(), new Metadata())
        .filterContext(Context.ROOT)
        .run(
            () ->
                limits.interceptCall(
                    call, new Metadata(), (same, headers) -> new ServerCall.Listener<>() {}));
    return call;
  }
}
