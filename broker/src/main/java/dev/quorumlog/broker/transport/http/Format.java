package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.io.IOException;
import java.util.Base64;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How keys and values appear in JSON. */
enum Format {
  /** As base64 strings. */
  BINARY,
  /** As themselves: they are JSON. */
  JSON;

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  String mediaType() {
    return "application/vnd.kafka." + label() + ".v2+json";
  }

  static Format ofBody(Request request) {
    String type = request.mediaType();
    if (type.equals(JSON.mediaType())) {
      return JSON;
    }
    if (type.equals(BINARY.mediaType()) || type.equals(Response.V2)) {
      return BINARY;
    }
    throw new HttpError(
        415,
        "Send records as %s or %s, not %s. Formats that need a schema registry are not supported."
            .formatted(JSON.mediaType(), BINARY.mediaType(), quote(type)));
  }

  /** Refuses a client that asks only for other formats of record. */
  void checkAccepted(Request request) {
    String accept = request.headers().get(HttpHeaderNames.ACCEPT, "").toLowerCase(Locale.ROOT);
    boolean namesFormats = accept.replace(Response.V2, "").contains(".v2+json");
    if (namesFormats && !accept.contains(mediaType())) {
      throw new HttpError(
          HttpError.WRONG_FORMAT,
          "This instance has the format %s. Send Accept: %s.".formatted(label(), mediaType()));
    }
  }

  /** Reads a key or a value. JSON's null is Kafka's null. */
  @Nullable ByteString read(JsonReader in) throws IOException {
    if (in.peek() == JsonToken.NULL) {
      in.nextNull();
      return null;
    }
    if (this == JSON) {
      return ByteString.copyFromUtf8(Json.compact(in));
    }
    String complaint = in.getPath() + " must be a base64 string in the binary format.";
    if (in.peek() != JsonToken.STRING) {
      throw Fields.invalid(complaint);
    }
    try {
      return ByteString.copyFrom(Base64.getDecoder().decode(in.nextString()));
    } catch (IllegalArgumentException e) {
      throw Fields.invalid(complaint);
    }
  }

  /** A key or a value as JSON text; fails if this format cannot show those bytes. */
  String write(ByteString bytes) throws IOException {
    if (this == BINARY) {
      return '"' + Base64.getEncoder().encodeToString(bytes.toByteArray()) + '"';
    }
    JsonReader in = Json.reader(bytes);
    String text = Json.compact(in);
    Json.expectEnd(in);
    return text;
  }
}
