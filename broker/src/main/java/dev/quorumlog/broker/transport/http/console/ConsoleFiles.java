package dev.quorumlog.broker.transport.http.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableMap;
import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;

/** Serves the console's page, scripts and styles. They hold nothing about the cluster. */
public final class ConsoleFiles {
  private static final String POLICY =
      "default-src 'none'; script-src 'self' 'sha256-%s'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

  private static final String PREACT = "/META-INF/resources/webjars/preact/10.26.9/";
  private static final String UPLOT = "/META-INF/resources/webjars/uplot/1.6.30/";
  private static final ImmutableMap<String, String> LIBRARIES =
      ImmutableMap.of(
          "preact.js", PREACT + "dist/preact.module.js",
          "hooks.js", PREACT + "hooks/dist/hooks.module.js",
          "uplot.js", UPLOT + "dist/uPlot.esm.js",
          "uplot.css", UPLOT + "dist/uPlot.min.css");
  private static final ImmutableMap<String, String> TYPES =
      ImmutableMap.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");
  private static final Pattern NAME = Pattern.compile("[a-z-]+\\.([a-z]+)");
  private static final String IMPORT_MAP = "<script type=\"importmap\">";

  private ConsoleFiles() {}

  public static void addTo(Router router) {
    Response redirect = Response.text(303, "text/plain", "").with("Location", "/console/");
    router
        .on(HttpMethod.GET, "/", request -> completedFuture(redirect))
        .on(
            HttpMethod.GET,
            "/console/files/{file}",
            request -> completedFuture(file(request.path("file"))));
    for (String view : List.of("/console", "/console/{page}", "/console/{page}/{name}")) {
      router.on(HttpMethod.GET, view, request -> completedFuture(page()));
    }
  }

  /** The import map is the one script that has to stand in the page. */
  private static Response page() {
    String html = read("index.html");
    int start = html.indexOf(IMPORT_MAP) + IMPORT_MAP.length();
    String map = html.substring(start, html.indexOf("</script>", start));
    String hash =
        Base64.getEncoder().encodeToString(Hashing.sha256().hashString(map, UTF_8).asBytes());
    return answer("text/html", html, POLICY.formatted(hash));
  }

  private static Response file(String name) {
    var parts = NAME.matcher(name);
    String type = parts.matches() ? TYPES.get(parts.group(1)) : null;
    if (type == null) {
      throw missing();
    }
    return answer(type, read(LIBRARIES.getOrDefault(name, name)), "default-src 'none'");
  }

  private static Response answer(String type, String body, String policy) {
    return Response.text(200, type + "; charset=utf-8", body)
        .with("Content-Security-Policy", policy)
        .with("Referrer-Policy", "no-referrer")
        .with("Cache-Control", "no-cache");
  }

  private static String read(String name) {
    URL resource = ConsoleFiles.class.getResource(name);
    if (resource == null) {
      throw missing();
    }
    try {
      return Resources.toString(resource, UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static HttpError missing() {
    return new HttpError(404, "The console has no such file.");
  }
}
