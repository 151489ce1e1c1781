package dev.quorumlog.broker.transport.http.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.guard.RecordingNode;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatusRoutesTest {
  @ParameterizedTest
  @ValueSource(strings = {"/", "/status", "/status.js", "/status.css"})
  void thePagesFilesAreFound(String path) {
    var router = new Router();
    new StatusRoutes(new Observer(new RecordingNode(), Runnable::run), Runnable::run).addTo(router);
    var request = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, path);

    Response answer =
        router.answer(Caller.NODE, request, ByteString.EMPTY, new CompletableFuture<>()).join();

    assertThat(answer.status()).isEqualTo(200);
    assertThat(answer.body().size()).isPositive();
  }
}
