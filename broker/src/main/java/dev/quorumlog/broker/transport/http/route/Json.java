package dev.quorumlog.broker.transport.http.route;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.JsonWriter;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Strict, streaming JSON, which passes users' values through without building trees of them. */
public final class Json {
  private static final int MAX_DEPTH = 200;
  private static final Pattern PLACE = Pattern.compile("at line \\d+ column \\d+");

  private static final Gson ANSWERS =
      new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

  private Json() {}

  /** Records and maps become objects. A record's components are named as clients see them. */
  public static String text(Object answer) {
    return ANSWERS.toJson(answer);
  }

  /** A reader that fails on anything but UTF-8 and standard JSON. */
  public static JsonReader reader(ByteString bytes) {
    JsonReader reader = new JsonReader(new InputStreamReader(bytes.newInput(), UTF_8.newDecoder()));
    reader.setStrictness(Strictness.STRICT);
    reader.setNestingLimit(MAX_DEPTH);
    return reader;
  }

  public static void expectEnd(JsonReader reader) throws IOException {
    if (reader.peek() != JsonToken.END_DOCUMENT) {
      throw new IOException("There is more after the end.");
    }
  }

  /** The next value, without white space. Numbers keep every digit. */
  public static String compact(JsonReader in) throws IOException {
    StringWriter text = new StringWriter();
    JsonWriter out = new JsonWriter(text);
    int depth = 0;
    do {
      switch (in.peek()) {
        case BEGIN_ARRAY -> {
          in.beginArray();
          out.beginArray();
          depth++;
        }
        case END_ARRAY -> {
          in.endArray();
          out.endArray();
          depth--;
        }
        case BEGIN_OBJECT -> {
          in.beginObject();
          out.beginObject();
          depth++;
        }
        case END_OBJECT -> {
          in.endObject();
          out.endObject();
          depth--;
        }
        case NAME -> out.name(in.nextName());
        case STRING -> out.value(in.nextString());
        case NUMBER -> out.jsonValue(in.nextString());
        case BOOLEAN -> out.value(in.nextBoolean());
        case NULL -> {
          in.nextNull();
          out.nullValue();
        }
        case END_DOCUMENT -> throw new IOException("There is no value.");
      }
    } while (depth > 0);
    return text.toString();
  }

  public static HttpError malformed(Exception cause) {
    String message = String.valueOf(cause.getMessage());
    Matcher place = PLACE.matcher(message);
    String why;
    if (cause instanceof CharacterCodingException
        || cause.getCause() instanceof CharacterCodingException) {
      why = "is not UTF-8";
    } else if (message.contains("Nesting limit")) {
      why = "nests deeper than " + MAX_DEPTH + " levels";
    } else {
      why = "is not well-formed JSON" + (place.find() ? " " + place.group() : "");
    }
    return new HttpError(400, "The body " + why + ".");
  }
}
