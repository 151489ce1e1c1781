package dev.quorumlog.broker.transport.http.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.Reflection;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.internal.NodeCounts;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HealthRoutesTest {
  @Test
  void probesThatNeedNoPasswordShareOneWalkOfThePartitions() {
    var walks = new AtomicInteger();
    var counts = new CompletableFuture<NodeCounts>();
    Api api =
        Reflection.newProxy(
            Api.class,
            (proxy, method, arguments) -> {
              walks.incrementAndGet();
              return counts;
            });
    var health = new HealthRoutes(new Observer(api, Runnable::run));
    var router = new Router();
    health.addTo(router);
    health.setReady(true);
    var probe = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/health/ready");

    List<CompletableFuture<Response>> answers =
        Stream.generate(
                () ->
                    router.answer(
                        Caller.at(null), probe, ByteString.EMPTY, new CompletableFuture<>()))
            .limit(20)
            .toList();
    counts.complete(NodeCounts.getDefaultInstance());

    assertThat(answers).allMatch(answer -> answer.join().status() == 200);
    assertThat(walks).hasValue(1);
  }
}
