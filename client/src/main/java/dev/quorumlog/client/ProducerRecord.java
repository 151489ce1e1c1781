package dev.quorumlog.client;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.Header;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A record to write. A null key or value differs from an empty one.
 *
 * @param partition null: a keyed record goes where Kafka's murmur2 sends it, and keyless records
 *     fill a batch for one partition after another
 * @param timestamp milliseconds since 1970; null: the time of sending
 */
public record ProducerRecord(
    String topic,
    @Nullable Integer partition,
    @Nullable Long timestamp,
    @Nullable ByteString key,
    @Nullable ByteString value,
    List<Header> headers) {

  public ProducerRecord {
    Objects.requireNonNull(topic, "topic");
    if (partition != null && partition < 0) {
      throw new IllegalArgumentException("partitions count from 0, so there is no " + partition);
    }
    if (timestamp != null && timestamp < 0) {
      throw new IllegalArgumentException("a timestamp cannot be negative, as " + timestamp + " is");
    }
    headers = List.copyOf(headers);
  }

  public static ProducerRecord of(
      String topic, @Nullable ByteString key, @Nullable ByteString value) {
    return new ProducerRecord(topic, null, null, key, value, List.of());
  }

  /** A record whose key and value are encoded as UTF-8. */
  public static ProducerRecord ofText(String topic, @Nullable String key, @Nullable String value) {
    return of(
        topic,
        key == null ? null : ByteString.copyFromUtf8(key),
        value == null ? null : ByteString.copyFromUtf8(value));
  }

  public ProducerRecord withPartition(int partition) {
    return new ProducerRecord(topic, partition, timestamp, key, value, headers);
  }

  public ProducerRecord withTimestamp(long timestamp) {
    return new ProducerRecord(topic, partition, timestamp, key, value, headers);
  }

  /** Adds a header after those that the record has. */
  public ProducerRecord withHeader(String name, @Nullable ByteString content) {
    List<Header> more = new ArrayList<>(headers);
    more.add(new Header(name, content));
    return new ProducerRecord(topic, partition, timestamp, key, value, more);
  }
}
