package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.primitives.Longs;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.stream.JsonReader;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.v1.TopicPartition;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An object in the small JSON body of a control call. A field of the wrong kind is refused. */
record Fields(JsonObject object) {
  static final int MAX_BYTES = 512 << 10;

  /** Too few digits for milliseconds, which would be taken for a time far in the future. */
  private static final Pattern SECONDS = Pattern.compile("\\d{1,11}(\\.\\d{1,9})?");

  /** No body counts as an empty object. */
  static Fields of(Request request) {
    if (request.body().isEmpty()) {
      return new Fields(new JsonObject());
    }
    String type = request.mediaType();
    if (!type.equals("application/json")
        && !(type.startsWith("application/vnd.kafka") && type.endsWith("+json"))) {
      throw new HttpError(415, "Send Content-Type: " + Response.V2 + ", not " + quote(type) + ".");
    }
    if (request.body().size() > MAX_BYTES) {
      throw new HttpError(413, "The body of this call may have " + MAX_BYTES + " bytes.");
    }
    try {
      JsonReader reader = Json.reader(request.body());
      JsonElement body = JsonParser.parseReader(reader);
      Json.expectEnd(reader);
      return of(body, "The body");
    } catch (IOException | JsonParseException e) {
      throw Json.malformed(e);
    }
  }

  private static Fields of(JsonElement element, String what) {
    if (!element.isJsonObject()) {
      throw invalid(what + " must be an object.");
    }
    return new Fields(element.getAsJsonObject());
  }

  static HttpError invalid(String message) {
    return new HttpError(HttpError.INVALID_BODY, message);
  }

  /** Refuses any other field, since a mistyped one would silently change the call's meaning. */
  Fields only(String... names) {
    for (String name : object.keySet()) {
      if (!List.of(names).contains(name)) {
        throw invalid(
            "%s is not a field here. These are: %s."
                .formatted(quote(name), String.join(", ", names)));
      }
    }
    return this;
  }

  boolean has(String name) {
    return object.has(name) && !object.get(name).isJsonNull();
  }

  /** A number or a boolean counts as its text, as in the REST Proxy. */
  String text(String name) {
    return text(required(name), name);
  }

  String text(String name, String absent) {
    return has(name) ? text(name) : absent;
  }

  long number(String name, long most) {
    Long value = Longs.tryParse(text(name));
    if (value == null || value < 0 || value > most) {
      throw invalid(
          "%s must be a whole number from 0 to %d, not %s."
              .formatted(name, most, quote(text(name))));
    }
    return value;
  }

  /** A time as the REST Proxy reads one: in ISO 8601, or as seconds since 1970. */
  long timeMillis(String name) {
    String text = text(name);
    try {
      long millis =
          SECONDS.matcher(text).matches()
              ? new BigDecimal(text).movePointRight(3).longValue()
              : Instant.parse(text).toEpochMilli();
      return Math.max(0, millis);
    } catch (DateTimeException | ArithmeticException e) {
      throw invalid(
          "%s must be a time such as 2026-01-31T12:00:00Z, or seconds since 1970, not %s."
              .formatted(name, quote(text)));
    }
  }

  List<String> texts(String name) {
    return items(name).map(item -> text(item, "Each of " + name)).toList();
  }

  List<Fields> objects(String name) {
    return items(name).map(item -> of(item, "Each of " + name)).toList();
  }

  TopicPartition partition() {
    return Partitions.of(text("topic"), (int) number("partition", Integer.MAX_VALUE));
  }

  List<TopicPartition> partitions() {
    return objects("partitions").stream().map(Fields::partition).toList();
  }

  private Stream<JsonElement> items(String name) {
    JsonElement value = required(name);
    if (!value.isJsonArray()) {
      throw invalid(name + " must be an array.");
    }
    return value.getAsJsonArray().asList().stream();
  }

  private JsonElement required(String name) {
    if (!has(name)) {
      throw invalid("The field " + name + " is missing.");
    }
    return object.get(name);
  }

  private static String text(JsonElement value, String what) {
    if (!value.isJsonPrimitive()) {
      throw invalid(what + " must be a string or a number.");
    }
    return value.getAsString();
  }
}
