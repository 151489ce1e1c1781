package dev.quorumlog.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.operations.Http;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.assertj.core.api.ListAssert;

/** Headless Chromium, through the WebDriver protocol of the chromedriver on the path. */
public final class Browser implements AutoCloseable {
  private final Process driver;
  private final Path scratch;
  private String base;

  public Browser(String driverAddress, Path scratch) throws IOException {
    this.scratch = scratch;
    base = "http://" + driverAddress;
    driver =
        new ProcessBuilder(
                "chromedriver", "--port=" + HostAndPort.fromString(driverAddress).getPort())
            .redirectErrorStream(true)
            .redirectOutput(scratch.resolve("chromedriver.log").toFile())
            .start();
  }

  public Browser start() {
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
                "--user-data-dir=" + scratch.resolve("profile")));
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
    devtools(
        "Browser.setDownloadBehavior",
        Map.of("behavior", "allow", "downloadPath", scratch.toString()));
    return this;
  }

  public void open(String url) {
    post("/url", Map.of("url", url));
  }

  /** Loads a page anew, and gives the milliseconds until what a CSS selector finds is painted. */
  public double timeToShow(String url, String selector) {
    String script =
        """
        const [selector, done] = arguments;
        const look = () => document.querySelector(selector)
          ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
          : setTimeout(look, 10);
        look();
        """;
    open(url);
    return post("/execute/async", Map.of("script", script, "args", List.of(selector)))
        .getAsDouble();
  }

  void refresh() {
    post("/refresh", Map.of());
  }

  /** Waits until the texts that a CSS selector finds pass a check. */
  void await(String selector, Consumer<ListAssert<String>> check) {
    Patience.await(selector)
        .untilAsserted(
            () -> check.accept(assertThat(texts(selector)).as(texts("main").toString())));
  }

  void awaitText(String selector, String part) {
    await(selector, texts -> texts.anyMatch(text -> text.contains(part)));
  }

  /** The lines of a file that the page has had the browser save. */
  List<String> downloaded(String name) {
    Patience.await(name).until(() -> Files.exists(scratch.resolve(name)));
    return Io.get(() -> Files.readAllLines(scratch.resolve(name)));
  }

  /** What the page's scripts and its security policy have complained of, but for refused calls. */
  List<String> errors() {
    return post("/se/log", Map.of("type", "browser")).getAsJsonArray().asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(line -> line.get("level").getAsString().equals("SEVERE"))
        .map(line -> line.get("message").getAsString())
        .filter(message -> !message.contains("Failed to load resource"))
        .toList();
  }

  /** With {@code -Dscreenshots=DIR}, saves the page wide and light, and narrow and dark. */
  public void photograph(String name) {
    String directory = System.getProperty("screenshots");
    if (directory != null) {
      photograph(Path.of(directory, name + "-narrow.png"), 390, "dark");
      photograph(Path.of(directory, name + ".png"), 1200, "light");
    }
  }

  private void photograph(Path file, int width, String scheme) {
    devtools(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 760, "deviceScaleFactor", 1, "mobile", false));
    devtools(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    JsonElement picture = devtools("Page.captureScreenshot", Map.of());
    byte[] png = Base64.getDecoder().decode(picture.getAsJsonObject().get("data").getAsString());
    Io.run(() -> Files.write(file, png));
  }

  private JsonElement devtools(String command, Map<String, ?> parameters) {
    return post("/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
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

  /** Clicks the link, button or option with this text, once there is one that can be used. */
  void press(String text) {
    press("a, button, option, label.tick", text);
  }

  void press(String selector, String text) {
    act(selector, text, "/click", Map.of());
  }

  /** Types into the field of this name, after what it holds. */
  void type(String name, String text) {
    act("[name=" + name + "]", "", "/value", Map.of("text", text));
  }

  /** The page may replace or move an element just after it was found. Nothing is done then. */
  private void act(String selector, String text, String command, Map<String, ?> body) {
    Patience.await(selector + " " + text)
        .ignoreExceptionsMatching(
            e ->
                String.valueOf(e.getMessage()).matches("(?s).*(stale element|click intercepted).*"))
        .until(() -> post(usable(selector, text) + command, body), answer -> true);
  }

  @Override
  public void close() {
    List<ProcessHandle> children = driver.descendants().toList();
    driver.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
  }

  /** An open dialog covers the rest of the page. */
  private String usable(String selector, String text) {
    String script =
        """
        const [selector, text] = arguments;
        return [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)]
          .find((each) => !each.disabled && (!text || [each.textContent, each.ariaLabel].includes(text))) ?? null;
        """;
    JsonElement found =
        Patience.await(selector + " " + text)
            .until(
                () ->
                    post(
                        "/execute/sync", Map.of("script", script, "args", List.of(selector, text))),
                each -> !each.isJsonNull());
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
