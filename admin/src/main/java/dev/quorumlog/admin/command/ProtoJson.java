package dev.quorumlog.admin.command;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import java.util.List;

/**
 * Shows the API's messages as JSON under their own field names. Unlike protobuf's mapping, offsets
 * and sizes are numbers and an absent field is null, which is what jq's users expect.
 */
public final class ProtoJson {
  private ProtoJson() {}

  public static JsonObject of(Message message) {
    var object = new JsonObject();
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      // A refusal ends the command before anything is printed, and bytes are opaque to people.
      if (!field.getName().equals("refusal") && field.getType() != FieldDescriptor.Type.BYTES) {
        object.add(field.getName(), field(message, field));
      }
    }
    return object;
  }

  /** Also takes lists and records, whose fields it names as the API names its own. */
  public static JsonElement ofAny(Object result) {
    JsonSerializer<Message> messages = (message, type, context) -> of(message);
    return new GsonBuilder()
        .serializeNulls()
        .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
        .registerTypeHierarchyAdapter(Message.class, messages)
        .create()
        .toJsonTree(result);
  }

  private static JsonElement field(Message message, FieldDescriptor field) {
    if (!field.isRepeated()) {
      return field.hasPresence() && !message.hasField(field)
          ? JsonNull.INSTANCE
          : value(field, message.getField(field));
    }
    var array = new JsonArray();
    ((List<?>) message.getField(field)).forEach(item -> array.add(value(field, item)));
    if (!field.isMapField()) {
      return array;
    }
    var map = new JsonObject();
    for (JsonElement entry : array) {
      map.add(
          entry.getAsJsonObject().get("key").getAsString(), entry.getAsJsonObject().get("value"));
    }
    return map;
  }

  private static JsonElement value(FieldDescriptor field, Object value) {
    return switch (field.getType()) {
      case MESSAGE -> of((Message) value);
      case BOOL -> new JsonPrimitive((Boolean) value);
      // Ids use all 64 bits, which a JSON number would round.
      case UINT64 -> new JsonPrimitive(Long.toUnsignedString((Long) value));
      default ->
          value instanceof Number number
              ? new JsonPrimitive(number)
              : new JsonPrimitive(value.toString());
    };
  }
}
