package dev.quorumlog.broker.transport.http.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.guard.RecordingNode;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.RecordHeader;
import dev.quorumlog.v1.Traffic;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpVersion;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConsoleRoutesTest {
  private static final String JSON = "application/json";

  private final Router router = new Router();

  ConsoleRoutesTest() {
    ConsoleFiles.addTo(router);
    var node = new RecordingNode();
    node.answers = CompletableFuture::completedFuture;
    new ConsoleCalls(node, Runnable::run, 1, true).addTo(router);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "groups/a%2Fb",
        "files/main.js",
        "files/preact.js",
        "files/hooks.js",
        "files/uplot.js",
        "files/uplot.css"
      })
  void thePagesFilesAreFound(String path) {
    Response answer = send(HttpMethod.GET, "/console/" + path, JSON, "");

    assertThat(answer.status()).isEqualTo(200);
    assertThat(answer.headers().get("Content-Security-Policy")).startsWith("default-src 'none'");
  }

  @ParameterizedTest
  @ValueSource(strings = {"History.class", "..%2Fmain.js", "%2Flogback.css", "absent.js"})
  void nothingElseIsServed(String file) {
    assertThat(send(HttpMethod.GET, "/console/files/" + file, JSON, "").status()).isEqualTo(404);
  }

  @Test
  void aReadOnlyConsoleRefusesEachChangeButNoReadOrPreview() {
    assertThat(Sets.union(ConsoleCalls.CHANGES, Sets.newHashSet("Produce")))
        .allSatisfy(name -> assertThat(call(name, JSON, "{}")).as(name).isEqualTo(403));
    assertThat(ConsoleCalls.READS)
        .allSatisfy(name -> assertThat(call(name, JSON, "{}")).as(name).isEqualTo(200));
    assertThat(call("ElectUnclean", JSON, "{\"dryRun\":true}")).isEqualTo(200);
    assertThat(call("Metadata", JSON, "{\"topics\":[\"a\"],\"allowAutoCreate\":true}"))
        .isEqualTo(403);
  }

  @Test
  void onlyWellFormedJsonForACallOfTheConsolesIsPassedOn() {
    assertThat(Operations.BY_NAME).containsKey("ExportUsers");
    assertThat(call("ExportUsers", JSON, "{}")).isEqualTo(404);
    assertThat(call("ListUsers", "text/plain", "{}")).isEqualTo(415);
    assertThat(call("ListUsers", JSON, "{")).isEqualTo(400);
    assertThat(call("ListUsers", JSON, "{\"strange\":1}")).isEqualTo(400);
  }

  @Test
  void aSearchGivesAThousandMatchesAndGoesOnAtTheNext() {
    FetchResponse.Builder read = FetchResponse.newBuilder().setNextOffset(3000);
    for (int offset = 0; offset < 3000; offset++) {
      var record =
          PlainRecord.newBuilder().setOffset(offset).setValue(ByteString.copyFromUtf8("x"));
      read.addRecords(
          offset % 2 == 0 ? record.addHeaders(RecordHeader.newBuilder().setKey("X")) : record);
    }

    FetchResponse found = new RecordSearch("x", "headers").matches(read.build());

    assertThat(found.getRecordsList()).hasSize(1000).allMatch(each -> each.getOffset() % 2 == 0);
    assertThat(found.getNextOffset()).isEqualTo(1999);
  }

  @Test
  void aRateIsUnknownWhileANodeHasNotAnsweredOrHasRestarted() {
    Map<Integer, Traffic> before = Map.of(1, traffic(1000, 50), 2, traffic(9000, 0));

    assertThat(rate(before, traffic(11_000, 400))).isEqualTo(250);
    assertThat(rate(before, Traffic.getDefaultInstance())).isNull();
    assertThat(rate(before, traffic(500, 400))).isNull();
  }

  private static Double rate(Map<Integer, Traffic> before, Traffic second) {
    return History.rate(
        before, Map.of(1, traffic(3000, 150), 2, second), Traffic::getAppendedBytes);
  }

  private static Traffic traffic(long uptimeMillis, long bytes) {
    return Traffic.newBuilder().setUptimeMs(uptimeMillis).setAppendedBytes(bytes).build();
  }

  private int call(String name, String type, String body) {
    return send(HttpMethod.POST, "/console-api/call/" + name, type, body).status();
  }

  private Response send(HttpMethod method, String path, String type, String body) {
    var request = new DefaultHttpRequest(HttpVersion.HTTP_1_1, method, path);
    request.headers().set("Content-Type", type);
    return router
        .answer(Caller.NODE, request, ByteString.copyFromUtf8(body), new CompletableFuture<>())
        .join();
  }
}
