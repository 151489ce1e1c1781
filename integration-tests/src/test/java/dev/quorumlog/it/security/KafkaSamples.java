package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.SECRET_GROUP;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Makes a request of any API and version from Kafka's schema, about the secret topic and group. */
record KafkaSamples(Uuid topicId, Map<String, Object> fields) {
  static ByteString batch() {
    return ByteString.copyFrom(records().buffer());
  }

  private static MemoryRecords records() {
    return MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(1000, null, new byte[1]));
  }

  Struct request(ApiKeys key, short version) {
    return fill(key.messageType.requestSchemas()[version], key);
  }

  private Struct fill(Schema schema, ApiKeys key) {
    Struct struct = new Struct(schema);
    for (BoundField field : schema.fields()) {
      String name = field.def.name;
      struct.set(
          field, fields.containsKey(name) ? fields.get(name) : value(name, field.def.type, key));
    }
    return struct;
  }

  private Object value(String name, Type type, ApiKeys key) {
    if (name.equals("_tagged_fields")) {
      return new TreeMap<>();
    }
    if (type.isArray()) {
      return name.matches("assignments|forgotten_topics_data|\\w+_filter|configuration_keys")
          ? new Object[0]
          : new Object[] {value(name, type.arrayElementType().orElseThrow(), key)};
    }
    if (type instanceof Schema schema) {
      return name.equals("cursor") ? null : fill(schema, key);
    }
    if (name.equals("timeout_ms") && key == ApiKeys.DELETE_TOPICS) {
      return 30_000;
    }
    String kind = type.toString();
    return switch (kind.replaceAll("COMPACT_|NULLABLE_", "")) {
      case "STRING" -> text(name, kind.contains("NULLABLE"), key);
      case "RECORDS" -> records();
      case "BYTES" -> ByteBuffer.allocate(0);
      case "UUID" -> topicId;
      case "BOOLEAN" -> false;
      case "INT8" -> (byte) number(name);
      case "INT16" -> (short) number(name);
      case "UINT16", "INT32" -> number(name);
      case "FLOAT64" -> 1.0;
      case "INT64" -> (long) number(name);
      default -> throw new AssertionError(name + " is a " + kind);
    };
  }

  private static String text(String name, boolean nullable, ApiKeys key) {
    if (key == ApiKeys.ALTER_CLIENT_QUOTAS) {
      return Map.of("entity_type", "user", "key", "producer_byte_rate")
          .getOrDefault(name, "somebody");
    }
    if (name.matches("group_ids?|groups|groups_names|key|coordinator_keys")) {
      return SECRET_GROUP;
    }
    if (name.matches("name|topic|topic_names?|resource_name")) {
      // Where it takes an id too, DeleteTopics wants only one of them.
      return key == ApiKeys.DELETE_TOPICS && nullable ? null : SECRET_TOPIC;
    }
    if (name.startsWith("protocol_") && key == ApiKeys.SYNC_GROUP) {
      return "consumer";
    }
    if (name.startsWith("principal")) {
      return "User:somebody";
    }
    if (name.equals("host")) {
      return "*";
    }
    return nullable && !name.equals("value") ? null : "1";
  }

  private static int number(String name) {
    return switch (name) {
      case "resource_type", "resource_types", "resource_type_filter", "count" -> 2;
      case "operation", "permission_type", "resource_pattern_type", "pattern_type_filter" -> 3;
      case "acks", "endpoint_type", "num_partitions", "replication_factor", "replicas" -> 1;
      case "replica_id",
          "session_epoch",
          "current_leader_epoch",
          "last_fetched_epoch",
          "timestamp",
          "producer_id",
          "producer_epoch" ->
          -1;
      default -> 0;
    };
  }
}
