package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static dev.quorumlog.it.security.LockedCluster.SECRET_GROUP;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.quorumlog.broker.transport.http.RouteTable;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every route of the HTTP listener, taken from its router, against a locked cluster. */
abstract class HttpChecks {

  private static final String RECORD = "{\"records\":[{\"value\":1}]}";

  private static final String FETCH = "{\"topic\":\"" + SECRET_TOPIC + "\"}";

  private final LockedCluster cluster;
  private final HttpClient client;

  HttpChecks(LockedCluster cluster) {
    this.cluster = cluster;
    client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .sslContext(cluster.tls())
            .build();
  }

  @Test
  void withNoCredentialsOrWrongOnesOnlyTheHealthChecksAnswer() {
    List<String> headers = LockedCluster.wrongHeaders();
    for (String route : RouteTable.all()) {
      for (String header : headers.subList(0, route.equals("GET /metrics") ? headers.size() : 2)) {
        HttpResponse<String> answer =
            send(header, aboutTheSecrets(route), route.startsWith("POST") ? RECORD : "");
        assertThat(answer.statusCode())
            .as("%s with '%s'", route, header)
            .isEqualTo(route.startsWith("GET /health/") ? 200 : 401);
        assertThat(answer.headers().firstValue("WWW-Authenticate").orElse("").startsWith("Basic "))
            .isEqualTo(answer.statusCode() == 401);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"nobody", "neighbour"})
  void withTooFewRightsEachRouteIsRefused(String user) {
    for (String route : RouteTable.all()) {
      HttpResponse<String> answer =
          as(
              user,
              aboutTheSecrets(route),
              route.contains("{call}") ? FETCH : route.startsWith("POST") ? RECORD : "");
      boolean open =
          route.matches(
              "GET /(health/.*|brokers|topics|console(/.*)?|console-api/(session|topics|partitions|moves|groups))?");
      assertThat(answer.statusCode())
          .as("%s: %s", route, answer.body())
          .isEqualTo(route.equals("GET /") ? 303 : open ? 200 : 403);
      assertThat(open && answer.body().contains(SECRET_TOPIC)).as(route).isFalse();
      assertThat(open && answer.body().contains(SECRET_GROUP)).as(route).isFalse();
    }
  }

  @Test
  void aConsumerInstanceOutlivesTheTokenThatMadeIt() {
    cluster.admin("acl grant bearer --read --group bearer");
    String first = "Bearer " + Issuer.token("bearer", 3600);
    String next = "Bearer " + Issuer.token("bearer", 7200);

    assertThat(send(first, "POST /consumers/bearer", "{\"name\":\"one\"}").statusCode())
        .isEqualTo(200);
    assertThat(send(next, "GET /topics/" + SECRET_TOPIC, "").statusCode()).isEqualTo(403);
    assertThat(send(next, "DELETE /consumers/bearer/instances/one", "").statusCode())
        .isEqualTo(204);
  }

  @Test
  void aConsumerInstanceServesOnlyItsOwnerAndOnlyWhileItsRightsLast() {
    cluster.admin("topic create rest");
    cluster.addUser(
        "owner", "--read --write --topic rest --group rest", "--write --topic " + SECRET_TOPIC);
    cluster.addUser("colleague", "--read --group rest");
    String instance = "/consumers/rest/instances/one";
    assertThat(as("owner", "POST /topics/rest", RECORD).body()).contains("\"offset\":0");
    assertThat(
            as(
                    "owner",
                    "POST /consumers/rest",
                    "{\"name\":\"one\",\"format\":\"json\",\"auto.offset.reset\":\"earliest\"}")
                .body())
        .contains("https://");
    assertThat(
            as(
                    "owner",
                    "POST " + instance + "/subscription",
                    "{\"topics\":[\"" + SECRET_TOPIC + "\"]}")
                .statusCode())
        .isEqualTo(403);
    assertThat(
            as("owner", "POST " + instance + "/subscription", "{\"topic_pattern\":\".*\"}")
                .statusCode())
        .isEqualTo(204);

    assertThat(RouteTable.all())
        .filteredOn(route -> route.contains("{instance}"))
        .isNotEmpty()
        .allSatisfy(
            route ->
                assertThat(
                        as(
                                "colleague",
                                route.replace("{group}", "rest").replace("{instance}", "one"),
                                "")
                            .statusCode())
                    .isEqualTo(404));
    Patience.await("the record")
        .until(
            () -> as("owner", "GET " + instance + "/records", "").body().contains("\"value\":1"));

    assertThat(as("owner", "GET " + instance + "/subscription", "").body())
        .isEqualTo("{\"topics\":[\"rest\"]}");
    as("owner", "POST " + instance + "/subscription", "{\"topics\":[\"rest\"]}");
    cluster.admin("acl revoke owner --read --topic rest");
    as("owner", "POST /topics/rest", RECORD);
    assertThat(as("owner", "GET " + instance + "/records?timeout=60000", "").body())
        .contains("TOPIC_AUTHORIZATION_FAILED");
    assertThat(as("owner", "DELETE " + instance, "").statusCode()).isEqualTo(204);
  }

  @Test
  void readingTheClusterShowsMetricsAndStatusButNoRecordOrSecret() {
    cluster.addUser("watcher", "--read --cluster");

    String pages =
        as("watcher", "GET /metrics?partitions=true", "").body()
            + as("watcher", "GET /console-api/status", "").body()
            + as("watcher", "GET /topics/" + SECRET_TOPIC, "").body();

    assertThat(pages)
        .contains("quorumlog_", "\"nodes\"", SECRET_TOPIC)
        .doesNotContain(PASSWORD, "jaas", "keystore");
    cluster
        .as("watcher", "consume " + SECRET_TOPIC + " --from-beginning --until-end")
        .exitedWith(1);
  }

  @Test
  void anotherSitesPageCannotUseTheBrowsersPassword() {
    HttpRequest forged =
        request(LockedCluster.basic("neighbour", PASSWORD), "POST /topics/secret", RECORD)
            .header("Sec-Fetch-Site", "cross-site")
            .build();

    assertThat(Io.get(() -> client.send(forged, HttpResponse.BodyHandlers.ofString())).statusCode())
        .isEqualTo(403);
  }

  private static String aboutTheSecrets(String route) {
    return route
        .replace("{topic}", SECRET_TOPIC)
        .replace("{group}", SECRET_GROUP)
        .replaceFirst("/console-api/group$", "$0?name=" + SECRET_GROUP)
        .replace("{call}", "Fetch")
        .replace("{file}", "main.js")
        .replaceAll("\\{\\w+}", "0");
  }

  private HttpResponse<String> as(String user, String route, String body) {
    return send(LockedCluster.basic(user, PASSWORD), route, body);
  }

  private HttpResponse<String> send(String authorization, String route, String body) {
    return Io.get(
        () ->
            client.send(
                request(authorization, route, body).build(), HttpResponse.BodyHandlers.ofString()));
  }

  private HttpRequest.Builder request(String authorization, String route, String body) {
    List<String> parts = Splitter.on(' ').splitToList(route);
    String type =
        parts.get(1).startsWith("/topics")
            ? "application/vnd.kafka.json.v2+json"
            : parts.get(1).startsWith("/console")
                ? "application/json"
                : "application/vnd.kafka.v2+json";
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
                URI.create("https://127.0.0.1:" + cluster.httpPort(2) + parts.get(1)))
            .timeout(Patience.LIMIT)
            .header("Content-Type", type)
            .method(parts.get(0), HttpRequest.BodyPublishers.ofString(body));
    return authorization.isEmpty() ? request : request.header("Authorization", authorization);
  }
}
