package dev.quorumlog.broker.sim;

import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The machines of a cluster. Brokers are numbered from 1 and dedicated controllers from 101.
 *
 * @param dedicatedControllers 0 puts the controller's group on the first three brokers
 * @param settings given to every node, but {@code broker.rack} has a letter for each broker
 * @param networkMicros the usual delay of a message
 * @param syncMicros the usual time that a sync takes
 * @param encodeMessages whether messages pass through the peers' wire format
 */
public record Shape(
    int brokers,
    int dedicatedControllers,
    ImmutableSortedMap<String, String> settings,
    long heapBytes,
    int networkMicros,
    int syncMicros,
    boolean encodeMessages) {
  private static final int FIRST_CONTROLLER = 101;

  /** An ordinary cluster with default settings. */
  public static Shape of(int brokers, int dedicatedControllers) {
    return new Shape(
        brokers, dedicatedControllers, ImmutableSortedMap.of(), 64 << 20, 300, 1000, true);
  }

  /** This shape with one more setting. */
  public Shape with(String key, Object value) {
    Map<String, String> changed = new TreeMap<>(settings);
    changed.put(key, value.toString());
    return new Shape(
        brokers,
        dedicatedControllers,
        ImmutableSortedMap.copyOf(changed),
        heapBytes,
        networkMicros,
        syncMicros,
        encodeMessages);
  }

  static Shape random(Dice dice) {
    int brokers = dice.oneOf(1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, dice.between(6, 7));
    return new Shape(
            brokers,
            dice.oneOf(0, 0, 0, 1, 1, 3),
            ImmutableSortedMap.of(),
            dice.oneOf(64 << 10, 256 << 10, 2 << 20, 64 << 20),
            dice.spread(100, 10_000),
            dice.spread(200, 30_000),
            dice.percent(15))
        .with("replica.lag.time.max.ms", dice.oneOf(1000, 2000, 4000))
        .with("log.retention.check.interval.ms", dice.oneOf(300, 1000, 3000))
        .with("offsets.topic.num.partitions", dice.between(1, 2))
        .with("transaction.state.log.num.partitions", dice.between(1, 2))
        .with("producer.id.expiration.ms", dice.oneOf(2000, 8000, 86_400_000, 86_400_000))
        .with("log.retention.ms", -1)
        .with("group.min.session.timeout.ms", 1000)
        .with("group.share.session.timeout.ms", 3000)
        .with("group.share.record.lock.duration.ms", 1500)
        .with("auto.create.topics.enable", false);
  }

  /** The partition whose leader coordinates a group or a transactional id. */
  GroupId partitionOf(InternalTopic topic, String key) {
    int partitions = topic.partitions(settingsOf(1).cluster(Map.of()));
    return new GroupId(topic.id(), (key.hashCode() & Integer.MAX_VALUE) % partitions);
  }

  List<Integer> brokerIds() {
    return IntStream.rangeClosed(1, brokers).boxed().toList();
  }

  /** The nodes that found the cluster. */
  List<Integer> voterIds() {
    return dedicatedControllers == 0
        ? brokerIds().subList(0, Math.min(3, brokers))
        : IntStream.range(0, dedicatedControllers).mapToObj(i -> FIRST_CONTROLLER + i).toList();
  }

  List<Integer> nodeIds() {
    return Stream.concat(brokerIds().stream(), voterIds().stream()).distinct().toList();
  }

  NodeSettings settingsOf(int id) {
    Map<String, String> typed = new TreeMap<>(settings);
    typed.put("broker.id", Integer.toString(id));
    typed.put("log.dirs", "data");
    typed.put("replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector");
    typed.computeIfPresent("broker.rack", (key, racks) -> racks.substring(id - 1, id));
    typed.put(
        "controller.quorum.voters",
        voterIds().stream()
            .map(voter -> voter + "@" + host(voter) + ":9392")
            .collect(Collectors.joining(",")));
    if (id >= FIRST_CONTROLLER) {
      typed.put("process.roles", "controller");
      typed.put("listeners", "PEER://" + host(id) + ":9392");
    } else {
      typed.put("process.roles", dedicatedControllers == 0 ? "broker,controller" : "broker");
      typed.put(
          "listeners",
          "KAFKA://H:9092,GRPC://H:9192,HTTP://H:9292,PEER://H:9392".replace("H:", host(id) + ":"));
    }
    return TestSettings.of(typed);
  }

  /** Only a name: the simulator opens no socket. */
  private static String host(int id) {
    return "127.0.0." + id;
  }
}
