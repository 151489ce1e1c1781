package dev.quorumlog.broker.transport.http.console;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import java.io.IOException;

/** The API's messages in protobuf's JSON form, whose 64-bit numbers are strings and so exact. */
final class Messages {
  private static final String JSON = "application/json";

  private Messages() {}

  /** A form on another site cannot send this media type. */
  @SuppressWarnings("unchecked") // A message's builder makes messages of its own class.
  static <M extends Message> M parse(Request request, M empty) {
    if (!request.mediaType().equals(JSON)) {
      throw new HttpError(415, "The body must be " + JSON + ".");
    }
    Message.Builder message = empty.newBuilderForType();
    try {
      // Our reader first, since it is strict and bounds the depth.
      JsonFormat.parser().merge(Json.compact(Json.reader(request.body())), message);
    } catch (InvalidProtocolBufferException e) {
      throw new HttpError(400, Refusals.quote(String.valueOf(e.getMessage())));
    } catch (IOException e) {
      throw Json.malformed(e);
    }
    return (M) message.build();
  }

  static Response answer(Message message) {
    try {
      return answer(
          JsonFormat.printer()
              .alwaysPrintFieldsWithNoPresence()
              .omittingInsignificantWhitespace()
              .print(message));
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("No message of the API holds an Any", e);
    }
  }

  /** For a view that is made for the console alone. */
  static Response view(Object view) {
    return answer(Json.text(view));
  }

  private static Response answer(String json) {
    return Response.text(200, JSON, json).with("Cache-Control", "no-store");
  }
}
