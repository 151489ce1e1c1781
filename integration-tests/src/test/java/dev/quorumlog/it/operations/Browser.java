package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Patience;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Headless Chromium, through the WebDriver protocol of the chromedriver on the path. */
final class Browser implements AutoCloseable {
  private final Process driver;
  private String base;

  Browser(String driverAddress, Path scratch) throws IOException {
    base = "http://" + driverAddress;
    driver =
        new ProcessBuilder(
                "chromedriver", "--port=" + HostAndPort.fromString(driverAddress).getPort())
            .redirectErrorStream(true)
            .redirectOutput(scratch.resolve("chromedriver.log").toFile())
            .start();
  }

  void open(String url, Path profile) {
    var flags =
        new ArrayList<>(
            List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-dev-shm-usage",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--window-size=1200,900",
                "--user-data-dir=" + profile));
    if (System.getProperty("user.name").equals("root")) {
      // Chromium does not start as root otherwise.
      flags.add("--no-sandbox");
    }
    Patience.await("chromedriver listens")
        .ignoreException(UncheckedIOException.class)
        .until(
            () ->
                Http.send(HttpRequest.newBuilder(URI.create(base + "/status"))).statusCode()
                    == 200);
    JsonElement session =
        post(
            "/session",
            Map.of(
                "capabilities",
                Map.of("alwaysMatch", Map.of("goog:chromeOptions", Map.of("args", flags)))));
    base += "/session/" + session.getAsJsonObject().get("sessionId").getAsString();
    post("/url", Map.of("url", url));
  }

  /** The text of each element that a CSS selector finds. */
  List<String> texts(String selector) {
    String script =
        "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)";
    return post("/execute/sync", Map.of("script", script, "args", List.of(selector)))
        .getAsJsonArray()
        .asList()
        .stream()
        .map(JsonElement::getAsString)
        .toList();
  }

  void click(String selector) {
    post(element(selector) + "/click", Map.of());
  }

  void type(String selector, String text) {
    post(element(selector) + "/value", Map.of("text", text));
  }

  @Override
  public void close() {
    List<ProcessHandle> children = driver.descendants().toList();
    driver.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
  }

  private String element(String selector) {
    JsonElement found = post("/element", Map.of("using", "css selector", "value", selector));
    return "/element/" + found.getAsJsonObject().asMap().values().iterator().next().getAsString();
  }

  private JsonElement post(String path, Map<String, ?> body) {
    HttpResponse<String> answer =
        Http.send(
            HttpRequest.newBuilder(URI.create(base + path))
                .POST(HttpRequest.BodyPublishers.ofString(new Gson().toJson(body))));
    assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
    return JsonParser.parseString(answer.body()).getAsJsonObject().get("value");
  }
}
