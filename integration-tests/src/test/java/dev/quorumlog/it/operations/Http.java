package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.stream.Collectors;

/** Plain HTTP calls to a node. */
public final class Http {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Http() {}

  public static HttpResponse<String> get(Node node, String path) {
    return send(HttpRequest.newBuilder(URI.create("http://" + node.httpAddress() + path)));
  }

  public static HttpResponse<String> send(HttpRequest.Builder request) {
    try {
      return CLIENT.send(
          request.timeout(Patience.LIMIT).build(), HttpResponse.BodyHandlers.ofString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Each sample's value, by its name with its labels. */
  public static Map<String, Double> metrics(Node node, String query) {
    HttpResponse<String> page = get(node, "/metrics" + query);
    assertThat(page.statusCode()).as(page.body()).isEqualTo(200);
    return page.body()
        .lines()
        .filter(line -> !line.startsWith("#"))
        .collect(
            Collectors.toMap(
                line -> line.substring(0, line.lastIndexOf(' ')),
                line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
  }
}
