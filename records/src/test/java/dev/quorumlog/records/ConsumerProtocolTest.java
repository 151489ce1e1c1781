package dev.quorumlog.records;

import static org.apache.kafka.clients.consumer.internals.ConsumerProtocol.deserializeAssignment;
import static org.apache.kafka.clients.consumer.internals.ConsumerProtocol.serializeAssignment;
import static org.apache.kafka.clients.consumer.internals.ConsumerProtocol.serializeSubscription;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.ConsumerProtocol.Assignment;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConsumerProtocolTest {
  private static final ByteString DATA = ByteString.copyFromUtf8("data");

  private final TreeMap<String, List<Integer>> held =
      new TreeMap<>(Map.of("a", List.of(0, 2), "b", List.of(1)));
  private final Subscription subscription = new Subscription(List.of("a", "b"), DATA, held, 5, "é");

  @ParameterizedTest
  @ValueSource(shorts = {0, 1, 2, 3})
  void aSubscriptionIsTheSameBytesAsKafkas(short version) {
    var theirs =
        new ConsumerPartitionAssignor.Subscription(
            List.of("a", "b"), DATA.asReadOnlyByteBuffer(), flat(held), 5, Optional.of("é"));
    ByteString bytes = ByteString.copyFrom(serializeSubscription(theirs, version));

    assertThat(ConsumerProtocol.encode(subscription, version)).isEqualTo(bytes);
    assertThat(ConsumerProtocol.decodeSubscription(bytes))
        .isEqualTo(
            new Subscription(
                List.of("a", "b"),
                DATA,
                version >= 1 ? held : new TreeMap<>(),
                version >= 2 ? 5 : -1,
                version >= 3 ? "é" : null));
  }

  @ParameterizedTest
  @ValueSource(shorts = {0, 1, 2, 3})
  void assignmentsPassBothWays(short version) {
    var theirs = new ConsumerPartitionAssignor.Assignment(flat(held));
    ByteString bytes = ByteString.copyFrom(serializeAssignment(theirs, version));
    ByteString ours = ConsumerProtocol.encode(Assignment.of(held));

    assertThat(ConsumerProtocol.decodeAssignment(bytes)).isEqualTo(Assignment.of(held));
    assertThat(deserializeAssignment(ours.asReadOnlyByteBuffer()).partitions())
        .isEqualTo(flat(held));
  }

  @Test
  void aNewerVersionIsReadAsFarAsItIsKnown() {
    ByteString newer = ConsumerProtocol.encode(subscription, 9).concat(DATA);

    assertThat(ConsumerProtocol.decodeSubscription(newer)).isEqualTo(subscription);
  }

  @Test
  void bytesThatAreCutShortAreRefused() {
    ByteString whole = ConsumerProtocol.encode(subscription);
    for (int length = 0; length < whole.size(); length++) {
      ByteString cut = whole.substring(0, length);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> ConsumerProtocol.decodeSubscription(cut));
    }
    assertThat(ConsumerProtocol.decodeAssignment(ByteString.EMPTY).partitions()).isEmpty();
  }

  @Test
  void rangesAreKafkas() {
    Random random = new Random(3);
    for (int round = 0; round < 300; round++) {
      Map<String, Integer> counts = Map.of("a", 1 + random.nextInt(12), "b", 1 + random.nextInt(4));
      List<RangeAssignor.Member> members = new ArrayList<>();
      Map<String, ConsumerPartitionAssignor.Subscription> theirs = new TreeMap<>();
      for (int left = 1 + random.nextInt(6); left > 0; left--) {
        String id = random.nextInt(10) + "-" + left;
        String instance = random.nextBoolean() ? null : "static-" + left;
        List<String> topics =
            Stream.of("a", "b", "gone").filter(t -> random.nextBoolean()).toList();
        members.add(new RangeAssignor.Member(id, instance, topics));
        theirs.put(id, new ConsumerPartitionAssignor.Subscription(topics));
        theirs.get(id).setGroupInstanceId(Optional.ofNullable(instance));
      }
      var expected = new org.apache.kafka.clients.consumer.RangeAssignor().assign(counts, theirs);

      Map<String, Assignment> actual = RangeAssignor.assign(members, counts);

      assertThat(actual.keySet()).isEqualTo(expected.keySet());
      actual.forEach(
          (id, share) ->
              assertThat(flat(share.partitions()))
                  .containsExactlyInAnyOrderElementsOf(expected.get(id)));
    }
  }

  private static List<TopicPartition> flat(Map<String, List<Integer>> partitions) {
    List<TopicPartition> flat = new ArrayList<>();
    partitions.forEach((topic, all) -> all.forEach(p -> flat.add(new TopicPartition(topic, p))));
    return flat;
  }
}
