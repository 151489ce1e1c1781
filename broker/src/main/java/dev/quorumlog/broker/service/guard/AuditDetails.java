package dev.quorumlog.broker.service.guard;

import com.google.common.base.Ascii;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.MapEntry;
import com.google.protobuf.Message;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Set;

/** A request or its answer as JSON of a bounded size, with no record and no secret. */
final class AuditDetails {
  private static final int MAX_VALUES = 500;
  private static final int MAX_CHARS = 1024;
  private static final Set<String> LEFT_OUT =
      Set.of("password", "metadata", "committer", "sequence");
  private static final Set<String> SHOWN_AT_ZERO =
      Set.of("partition", "offset", "before_offset", "broker_id");

  private final boolean accepted;
  private int values;

  private AuditDetails(boolean accepted) {
    this.accepted = accepted;
  }

  /**
   * Settings' values are shown only if the call was {@code accepted}. No secret setting can be
   * changed by a call, but somebody may try.
   */
  static JsonObject of(Message message, boolean accepted) {
    return new AuditDetails(accepted).object(message);
  }

  private JsonObject object(Message message) {
    var object = new JsonObject();
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      String name = field.getName();
      if (LEFT_OUT.contains(name) || field.getType() == FieldDescriptor.Type.BYTES) {
        continue;
      }
      if (field.isRepeated()) {
        if (message.getField(field) instanceof List<?> items && !items.isEmpty()) {
          object.add(name, array(items));
        }
      } else if (message.hasField(field) || SHOWN_AT_ZERO.contains(name)) {
        object.add(name, value(message.getField(field)));
      }
    }
    return object;
  }

  private JsonArray array(List<?> items) {
    var array = new JsonArray();
    for (Object item : items) {
      if (values >= MAX_VALUES) {
        array.add("and " + (items.size() - array.size()) + " more");
        break;
      }
      array.add(value(item));
    }
    return array;
  }

  private JsonElement value(Object value) {
    values++;
    if (value instanceof MapEntry<?, ?> setting) {
      return text(accepted ? setting.getKey() + "=" + setting.getValue() : setting.getKey());
    }
    if (value instanceof Refusal refusal) {
      // Its message may quote a setting's value.
      return text(refusal.getCode());
    }
    if (value instanceof Message message) {
      return object(message);
    }
    if (value instanceof Number number) {
      return new JsonPrimitive(number);
    }
    return value instanceof Boolean flag ? new JsonPrimitive(flag) : text(value);
  }

  private static JsonElement text(Object value) {
    return new JsonPrimitive(Ascii.truncate(String.valueOf(value), MAX_CHARS, "..."));
  }
}
