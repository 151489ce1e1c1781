package dev.quorumlog.records;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that members of a classic consumer group exchange through their coordinator. Later
 * versions only add fields at the end, so one that is newer than ours is read as far as we know it.
 * Malformed bytes are refused with {@link IllegalArgumentException}.
 */
public final class ConsumerProtocol {
  /** The protocol type of a group whose members use these formats. */
  public static final String TYPE = "consumer";

  static final int LATEST_VERSION = 3;
  private static final int NO_GENERATION = -1;

  private ConsumerProtocol() {}

  /**
   * What a member asks for when it joins.
   *
   * @param owned the partitions that it holds, by topic (from version 1)
   * @param generation the generation in which it got them, or -1 (from version 2)
   * @param rack where it runs (from version 3)
   */
  public record Subscription(
      List<String> topics,
      @Nullable ByteString userData,
      SortedMap<String, List<Integer>> owned,
      int generation,
      @Nullable String rack) {

    public static Subscription of(List<String> topics) {
      return new Subscription(
          List.copyOf(topics), null, Collections.emptySortedMap(), NO_GENERATION, null);
    }
  }

  /** The partitions that a member is given, by topic. */
  public record Assignment(
      SortedMap<String, List<Integer>> partitions, @Nullable ByteString userData) {

    public static Assignment of(Map<String, List<Integer>> partitions) {
      return new Assignment(Collections.unmodifiableSortedMap(new TreeMap<>(partitions)), null);
    }
  }

  public static ByteString encode(Subscription subscription) {
    return encode(subscription, LATEST_VERSION);
  }

  static ByteString encode(Subscription subscription, int version) {
    ByteArrayDataOutput out = ByteStreams.newDataOutput();
    out.writeShort(version);
    out.writeInt(subscription.topics().size());
    for (String topic : subscription.topics()) {
      writeString(out, topic);
    }
    writeBytes(out, subscription.userData());
    if (version >= 1) {
      writePartitions(out, subscription.owned());
    }
    if (version >= 2) {
      out.writeInt(subscription.generation());
    }
    if (version >= 3) {
      writeString(out, subscription.rack());
    }
    return ByteString.copyFrom(out.toByteArray());
  }

  /** Writes version 0, which every client reads: the later versions have the same fields. */
  public static ByteString encode(Assignment assignment) {
    ByteArrayDataOutput out = ByteStreams.newDataOutput();
    out.writeShort(0);
    writePartitions(out, assignment.partitions());
    writeBytes(out, assignment.userData());
    return ByteString.copyFrom(out.toByteArray());
  }

  public static Subscription decodeSubscription(ByteString bytes) {
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    try {
      int version = readVersion(in);
      List<String> topics = new ArrayList<>();
      for (int left = readCount(in); left > 0; left--) {
        topics.add(readTopic(in));
      }
      ByteString userData = readSized(in, in.getInt());
      SortedMap<String, List<Integer>> owned =
          version >= 1 ? readPartitions(in) : Collections.emptySortedMap();
      int generation = version >= 2 ? in.getInt() : NO_GENERATION;
      String rack = version >= 3 ? readString(in) : null;
      return new Subscription(List.copyOf(topics), userData, owned, generation, rack);
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException("the consumer's subscription is cut short", e);
    }
  }

  /** No bytes at all, which a member gets when its leader left it out, mean no partitions. */
  public static Assignment decodeAssignment(ByteString bytes) {
    if (bytes.isEmpty()) {
      return new Assignment(Collections.emptySortedMap(), null);
    }
    ByteBuffer in = bytes.asReadOnlyByteBuffer();
    try {
      readVersion(in);
      return new Assignment(readPartitions(in), readSized(in, in.getInt()));
    } catch (BufferUnderflowException e) {
      throw new IllegalArgumentException("the consumer's assignment is cut short", e);
    }
  }

  private static void writePartitions(
      ByteArrayDataOutput out, Map<String, List<Integer>> partitions) {
    out.writeInt(partitions.size());
    for (Map.Entry<String, List<Integer>> topic : partitions.entrySet()) {
      writeString(out, topic.getKey());
      out.writeInt(topic.getValue().size());
      for (int partition : topic.getValue()) {
        out.writeInt(partition);
      }
    }
  }

  private static void writeString(ByteArrayDataOutput out, @Nullable String text) {
    if (text == null) {
      out.writeShort(-1);
      return;
    }
    byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
    checkArgument(utf8.length <= Short.MAX_VALUE, "a name of %s bytes is too long", utf8.length);
    out.writeShort(utf8.length);
    out.write(utf8);
  }

  private static void writeBytes(ByteArrayDataOutput out, @Nullable ByteString bytes) {
    out.writeInt(bytes == null ? -1 : bytes.size());
    if (bytes != null) {
      out.write(bytes.toByteArray());
    }
  }

  private static SortedMap<String, List<Integer>> readPartitions(ByteBuffer in) {
    SortedMap<String, List<Integer>> partitions = new TreeMap<>();
    for (int topics = readCount(in); topics > 0; topics--) {
      List<Integer> indexes = partitions.computeIfAbsent(readTopic(in), topic -> new ArrayList<>());
      for (int left = readCount(in); left > 0; left--) {
        indexes.add(in.getInt());
      }
    }
    partitions.replaceAll((topic, indexes) -> List.copyOf(indexes));
    return Collections.unmodifiableSortedMap(partitions);
  }

  private static int readVersion(ByteBuffer in) {
    int version = in.getShort();
    checkArgument(version >= 0, "the consumer protocol has no version %s", version);
    return version;
  }

  private static int readCount(ByteBuffer in) {
    int count = in.getInt();
    checkArgument(count >= -1, "a list in the consumer protocol has length %s", count);
    return count;
  }

  private static String readTopic(ByteBuffer in) {
    String topic = readString(in);
    checkArgument(topic != null, "a topic's name in the consumer protocol is null");
    return topic;
  }

  private static @Nullable String readString(ByteBuffer in) {
    ByteString utf8 = readSized(in, in.getShort());
    return utf8 == null ? null : utf8.toStringUtf8();
  }

  private static @Nullable ByteString readSized(ByteBuffer in, int length) {
    if (length > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return length < 0 ? null : ByteString.copyFrom(in, length);
  }
}
