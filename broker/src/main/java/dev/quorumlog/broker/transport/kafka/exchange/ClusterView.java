package dev.quorumlog.broker.transport.kafka.exchange;

import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One answer to the node's Metadata call, arranged for look-up. */
public final class ClusterView {
  /** A broker that a Kafka client can connect to. */
  public record Reachable(int id, String host, int port, @Nullable String rack, boolean live) {
    public static Reachable of(Broker broker) {
      HostAndPort address = HostAndPort.fromString(broker.getKafkaAddress());
      return new Reachable(
          broker.getId(),
          address.getHost(),
          address.getPort(),
          Strings.emptyToNull(broker.getRack()),
          broker.getLive());
    }
  }

  private final MetadataResponse metadata;
  private final List<Reachable> brokers = new ArrayList<>();
  private final Map<Integer, Reachable> live = new LinkedHashMap<>();
  private final Map<String, TopicInfo> byName = new HashMap<>();
  private final Map<Long, TopicInfo> byId = new HashMap<>();

  ClusterView(MetadataResponse metadata, Shared shared) {
    this.metadata = metadata;
    for (Broker broker : Lists.transform(metadata.getBrokersList(), shared::asSeen)) {
      if (!broker.getKafkaAddress().isEmpty()) {
        Reachable reachable = Reachable.of(broker);
        brokers.add(reachable);
        if (reachable.live()) {
          live.put(reachable.id(), reachable);
        }
      }
    }
    for (TopicInfo topic : metadata.getTopicsList()) {
      if (!Codes.isRefusal(topic.getRefusal())) {
        byName.put(topic.getName(), topic);
        byId.put(topic.getId(), topic);
      }
    }
  }

  /** A request for the brokers alone. */
  public static MetadataRequest.Builder brokersOnly() {
    return MetadataRequest.newBuilder();
  }

  /** A request for the brokers and some topics. */
  public static MetadataRequest.Builder named(Stream<String> topics) {
    return MetadataRequest.newBuilder().addAllTopics(topics.distinct().toList());
  }

  /** A request for the brokers and every user's topic. */
  public static MetadataRequest.Builder allTopics() {
    return MetadataRequest.newBuilder().setAllTopics(true);
  }

  public String clusterId() {
    return metadata.getClusterId();
  }

  /** Where administrative requests should go. Every broker forwards them, and this one is up. */
  public int controllerId() {
    int self = metadata.getBrokerId();
    return live.containsKey(self) ? self : Iterables.getFirst(live.keySet(), -1);
  }

  public List<Reachable> brokers() {
    return brokers;
  }

  public Collection<Reachable> liveBrokers() {
    return live.values();
  }

  /** Whether this broker reaches neither a controller nor a majority of the brokers. */
  public boolean isCutOff() {
    return metadata.getPossiblyStale() && 2 * live.size() <= brokers.size();
  }

  /** The live brokers; or all, if this one cannot tell, since a client forgets those left out. */
  public Collection<Reachable> brokersWorthTrying() {
    return isCutOff() ? brokers : live.values();
  }

  public boolean isLive(int brokerId) {
    return live.containsKey(brokerId);
  }

  public List<Integer> offlineReplicas(PartitionInfo partition) {
    return partition.getReplicasList().stream().filter(id -> !isLive(id)).toList();
  }

  /** In the order of the request, refused ones too. */
  public List<TopicInfo> topics() {
    return metadata.getTopicsList();
  }

  public Optional<PartitionInfo> partition(String topic, int index) {
    return partitionOf(byName.get(topic), index);
  }

  public Optional<PartitionInfo> partition(long topicId, int index) {
    return partitionOf(byId.get(topicId), index);
  }

  private static Optional<PartitionInfo> partitionOf(@Nullable TopicInfo topic, int index) {
    return topic != null && index >= 0 && index < topic.getPartitionsCount()
        ? Optional.of(topic.getPartitions(index))
        : Optional.empty();
  }

  /**
   * Compares a client's idea of the leader epoch with this node's. A client that is fenced looks
   * the leader up again and checks its position, which is how it hears of a truncation.
   */
  public static ErrorCode checkEpoch(Optional<PartitionInfo> known, int clientEpoch) {
    // With no leader nothing changes, and the replicas' terms may differ.
    if (clientEpoch < 0 || known.isEmpty() || !known.get().hasLeader()) {
      return ErrorCode.NONE;
    }
    int epoch = known.get().getLeaderEpoch();
    if (clientEpoch == epoch) {
      return ErrorCode.NONE;
    }
    return clientEpoch < epoch ? ErrorCode.FENCED_LEADER_EPOCH : ErrorCode.UNKNOWN_LEADER_EPOCH;
  }
}
