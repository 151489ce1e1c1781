package dev.quorumlog.admin.records;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableSet;
import com.google.common.primitives.Longs;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.records.Header;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A record as one line of JSON. What is written here reads back as the same record. */
public final class RecordJson {
  private static final ImmutableSet<String> RECORD_FIELDS =
      ImmutableSet.of(
          "key",
          "value",
          "key_base64",
          "value_base64",
          "headers",
          "timestamp",
          "partition",
          "offset",
          "topic");
  private static final ImmutableSet<String> HEADER_FIELDS =
      ImmutableSet.of("key", "value", "value_base64");

  private RecordJson() {}

  public static byte[] line(ConsumerRecord record) {
    var object = new JsonObject();
    object.addProperty("partition", record.partition());
    object.addProperty("offset", record.offset());
    object.addProperty("timestamp", record.timestamp());
    putBytes(object, "key", record.key());
    putBytes(object, "value", record.value());
    var headers = new JsonArray();
    for (Header header : record.headers()) {
      var each = new JsonObject();
      each.addProperty("key", header.key());
      putBytes(each, "value", header.value());
      headers.add(each);
    }
    object.add("headers", headers);
    return (object + "\n").getBytes(UTF_8);
  }

  static void putBytes(JsonObject object, String name, @Nullable ByteString bytes) {
    if (bytes == null) {
      object.add(name, JsonNull.INSTANCE);
    } else if (bytes.isValidUtf8()) {
      object.addProperty(name, bytes.toStringUtf8());
    } else {
      object.addProperty(name + "_base64", Base64.getEncoder().encodeToString(bytes.toByteArray()));
    }
  }

  /** Reads one line, or throws {@link IllegalArgumentException} with what is wrong with it. */
  static ProducerRecord parse(String topic, ByteString line) {
    JsonObject object = object(parseStrictly(line), "the line", RECORD_FIELDS);
    // A null value deletes its key from a compacted topic, so it is never assumed.
    checkArgument(
        object.has("value") || object.has("value_base64"),
        "it has no \"value\"; write \"value\": null for a tombstone");
    Long partition = number(object, "partition", Integer.MAX_VALUE);
    // Kafka's format writes -1 for a record that has no timestamp.
    Long timestamp =
        new JsonPrimitive(-1).equals(object.get("timestamp"))
            ? null
            : number(object, "timestamp", Long.MAX_VALUE);
    return new ProducerRecord(
        topic,
        partition == null ? null : partition.intValue(),
        timestamp,
        bytes(object, "key"),
        bytes(object, "value"),
        headers(object));
  }

  private static JsonElement parseStrictly(ByteString line) {
    checkArgument(line.isValidUtf8(), "it is not UTF-8");
    try (var reader = new JsonReader(new StringReader(line.toStringUtf8()))) {
      reader.setStrictness(Strictness.STRICT);
      JsonElement parsed = JsonParser.parseReader(reader);
      if (reader.peek() != JsonToken.END_DOCUMENT) {
        throw new JsonParseException("more follows the first value");
      }
      return parsed;
    } catch (IOException | JsonParseException e) {
      throw new IllegalArgumentException(
          "it is not JSON; each line must be one whole object, such as {\"value\": \"hello\"}", e);
    }
  }

  private static List<Header> headers(JsonObject record) {
    JsonElement given = present(record, "headers");
    if (given == null) {
      return List.of();
    }
    checkArgument(
        given.isJsonArray(),
        "\"headers\" must be a list such as [{\"key\": \"a\", \"value\": \"b\"}]");
    var headers = new ArrayList<Header>();
    for (JsonElement each : given.getAsJsonArray()) {
      JsonObject header = object(each, "a header", HEADER_FIELDS);
      String key = text(header, "key");
      checkArgument(key != null, "a header has no \"key\"");
      headers.add(new Header(key, bytes(header, "value")));
    }
    return headers;
  }

  private static JsonObject object(JsonElement element, String what, Set<String> fields) {
    checkArgument(element.isJsonObject(), "%s must be a JSON object", what);
    for (String name : element.getAsJsonObject().keySet()) {
      if (!fields.contains(name)) {
        throw new IllegalArgumentException(
            "%s has the field \"%.60s\", but may have only %s"
                .formatted(what, name, String.join(", ", fields)));
      }
    }
    return element.getAsJsonObject();
  }

  private static @Nullable ByteString bytes(JsonObject object, String name) {
    String plain = text(object, name);
    String encoded = text(object, name + "_base64");
    if (encoded == null) {
      return plain == null ? null : ByteString.copyFromUtf8(plain);
    }
    checkArgument(plain == null, "it has both \"%s\" and \"%s_base64\"", name, name);
    try {
      return ByteString.copyFrom(Base64.getDecoder().decode(encoded));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("\"" + name + "_base64\" is not Base64", e);
    }
  }

  private static @Nullable String text(JsonObject object, String name) {
    JsonElement given = present(object, name);
    if (given == null) {
      return null;
    }
    checkArgument(
        given instanceof JsonPrimitive primitive && primitive.isString(),
        "\"%s\" must be a string or null",
        name);
    return given.getAsString();
  }

  private static @Nullable Long number(JsonObject object, String name, long max) {
    JsonElement given = present(object, name);
    if (given == null) {
      return null;
    }
    Long number = given.isJsonPrimitive() ? Longs.tryParse(given.getAsString()) : null;
    if (number == null || number < 0 || number > max) {
      throw new IllegalArgumentException(
          "\"" + name + "\" must be a whole number from 0 to " + max);
    }
    return number;
  }

  private static @Nullable JsonElement present(JsonObject object, String name) {
    JsonElement given = object.get(name);
    return given == null || given.isJsonNull() ? null : given;
  }
}
