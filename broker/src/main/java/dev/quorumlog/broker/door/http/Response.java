package dev.quorumlog.broker.door.http;

import com.google.gson.JsonElement;
import com.google.protobuf.ByteString;
import java.util.LinkedHashMap;
import java.util.Map;

/** A whole answer. Header values never hold a user's text. */
record Response(int status, Map<String, String> headers, ByteString body) {
  static final String V2 = "application/vnd.kafka.v2+json";
  static final Response NO_CONTENT = new Response(204, Map.of(), ByteString.EMPTY);

  static Response of(int status, String contentType, ByteString body) {
    return new Response(status, Map.of("Content-Type", contentType), body);
  }

  static Response text(int status, String contentType, String body) {
    return of(status, contentType, ByteString.copyFromUtf8(body));
  }

  static Response json(JsonElement body) {
    return text(200, V2, body.toString());
  }

  Response with(String header, String value) {
    Map<String, String> more = new LinkedHashMap<>(headers);
    more.put(header, value);
    return new Response(status, more, body);
  }
}
