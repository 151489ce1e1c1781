package dev.quorumlog.it.rest;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Patience;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

/** Makes HTTP requests. In the JSON of a test, a single quote stands for a double one. */
record Curl(String base) {
  static final String V2 = "application/vnd.kafka.v2+json";
  static final String JSON = "application/vnd.kafka.json.v2+json";
  static final String BINARY = "application/vnd.kafka.binary.v2+json";

  private static final HttpClient CLIENT =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  record Answer(int status, String body) {
    JsonElement json() {
      assertThat(status).as(body).isEqualTo(200);
      return JsonParser.parseString(body);
    }

    void is(String expected) {
      assertThat(json()).isEqualTo(JsonParser.parseString(expected.replace('\'', '"')));
    }

    void isEmpty() {
      assertThat(status).as(body).isEqualTo(204);
    }

    void isError(int code, String cause) {
      assertThat(status).as(body).isEqualTo(code < 1000 ? code : code / 100);
      JsonObject error = JsonParser.parseString(body).getAsJsonObject();
      assertThat(error.get("error_code").getAsInt()).as(body).isEqualTo(code);
      assertThat(error.get("message").getAsString()).contains(cause);
    }
  }

  Answer get(String path) {
    return send("GET", path, V2, "");
  }

  Answer post(String path, String body) {
    return send("POST", path, V2, body);
  }

  Answer delete(String path) {
    return send("DELETE", path, V2, "");
  }

  /** Sends the type as both Content-Type and Accept. */
  Answer send(String method, String path, String type, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(base + path))
            .method(method, BodyPublishers.ofString(body.replace('\'', '"')))
            .header("Content-Type", type)
            .header("Accept", type)
            .timeout(Patience.LIMIT)
            .build();
    var response = CLIENT.sendAsync(request, BodyHandlers.ofString()).join();
    return new Answer(response.statusCode(), response.body());
  }
}
