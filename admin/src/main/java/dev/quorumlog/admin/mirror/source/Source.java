package dev.quorumlog.admin.mirror.source;

import com.google.common.base.Stopwatch;
import com.google.common.base.Strings;
import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.apache.kafka.common.requests.ListOffsetsResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;

/**
 * The cluster that is mirrored: its topics, their leaders and their ends. Thread-safe. A failure is
 * a {@link QuorumlogException} that names the source.
 */
public final class Source implements AutoCloseable {
  private static final Duration FRESH = Duration.ofMillis(250);

  private final String address;
  private final List<HostAndPort> seeds;
  private final AdminClientConfig config;
  private final Link link;
  private final Catalog catalog;
  private final Stopwatch sinceAsked = Stopwatch.createStarted();
  private volatile Map<Integer, HostAndPort> brokers = Map.of();
  private volatile Map<String, SourceTopic> topics = Map.of();
  private String clusterId = "";

  /** Connects, with the properties of a Kafka client. */
  public Source(String address, Properties properties, Duration timeout) {
    this.address = address;
    seeds =
        ConnectionSettings.of(address).bootstrapServers().stream()
            .map(HostAndPort::fromString)
            .toList();
    Map<String, Object> settings = new HashMap<>(Maps.fromProperties(properties));
    settings.putIfAbsent(AdminClientConfig.CLIENT_ID_CONFIG, "quorumlog-mirror");
    settings.put(AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG, address);
    settings.put(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
    settings.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, (int) timeout.toMillis());
    try {
      config = new AdminClientConfig(settings);
      link = new Link(config);
    } catch (KafkaException e) {
      Throwable cause = Throwables.getRootCause(e);
      // Kafka's parser would quote a part of the password.
      throw new CommandFailedException(
          "INVALID_CONFIG: in --from-config, %s",
          cause instanceof IllegalArgumentException
              ? "sasl.jaas.config is missing or malformed."
              : Problems.describe(cause).replace("Unexpected failure: ", ""));
    }
    catalog = new Catalog(settings);
    try {
      refresh();
    } catch (QuorumlogException e) {
      close();
      throw e;
    }
  }

  public String address() {
    return address;
  }

  public synchronized String clusterId() {
    return clusterId;
  }

  public Set<Integer> brokerIds() {
    return brokers.keySet();
  }

  public Catalog catalog() {
    return catalog;
  }

  /** By name, as of the last {@link #refresh}. The cluster's internal topics are left out. */
  public Map<String, SourceTopic> topics() {
    return topics;
  }

  /** A way to read batches, for one thread. */
  public Fetcher newFetcher() {
    return new Fetcher(this, new Link(config));
  }

  /** For those who meet a leader that has moved, of whom there may be many at once. */
  public synchronized void refreshUnlessFresh() {
    if (sinceAsked.elapsed().compareTo(FRESH) > 0) {
      refresh();
    }
  }

  public synchronized void refresh() {
    try {
      learn(askAnyBroker());
    } finally {
      sinceAsked.reset().start();
    }
  }

  private MetadataResponseData askAnyBroker() {
    // It names no topic, so it can make none.
    var request = new MetadataRequestData().setTopics(null);
    QuorumlogException failure = null;
    for (HostAndPort each : ImmutableSet.copyOf(Iterables.concat(brokers.values(), seeds))) {
      try {
        var answer = link.call(each, new RightsIfKnown(request)).responseBody();
        return ((MetadataResponse) answer).data();
      } catch (QuorumlogException e) {
        failure = failure == null || failure.isRetriable() ? e : failure;
      }
    }
    throw Objects.requireNonNull(failure);
  }

  /** Asks for the user's rights on each topic, from the version on that can tell. */
  private static final class RightsIfKnown extends MetadataRequest.Builder {
    private static final int FIRST_VERSION = 8;
    private final MetadataRequestData request;

    RightsIfKnown(MetadataRequestData request) {
      super(request);
      this.request = request;
    }

    @Override
    public MetadataRequest build(short version) {
      request.setIncludeTopicAuthorizedOperations(version >= FIRST_VERSION);
      return super.build(version);
    }
  }

  private void learn(MetadataResponseData metadata) {
    String id = Strings.nullToEmpty(metadata.clusterId());
    if (id.isEmpty() || metadata.brokers().isEmpty()) {
      throw new QuorumlogException(
          ErrorCode.BROKER_NOT_AVAILABLE, "the source at " + address + " is starting", false);
    }
    if (!clusterId.isEmpty() && !clusterId.equals(id)) {
      throw new QuorumlogException(
          ErrorCode.INVALID_REQUEST,
          "the source at %s was cluster %s, and now is %s".formatted(address, clusterId, id),
          false);
    }
    clusterId = id;
    Map<Integer, HostAndPort> listed = new TreeMap<>();
    metadata
        .brokers()
        .forEach(
            each -> listed.put(each.nodeId(), HostAndPort.fromParts(each.host(), each.port())));
    Map<String, SourceTopic> described = new TreeMap<>();
    for (MetadataResponseTopic topic : metadata.topics()) {
      if (!topic.isInternal() && !topic.partitions().isEmpty()) {
        described.put(topic.name(), topicOf(topic));
      }
    }
    brokers = listed;
    topics = described;
  }

  private SourceTopic topicOf(MetadataResponseTopic topic) {
    String id = topic.topicId().equals(Uuid.ZERO_UUID) ? "" : topic.topicId().toString();
    SourceTopic known = topics.get(topic.name());
    List<SourceTopic.Leader> before =
        known != null && !id.isEmpty() && known.id().equals(id) ? known.leaders() : List.of();
    var leaders = new SourceTopic.Leader[topic.partitions().size()];
    for (MetadataResponsePartition each : topic.partitions()) {
      int index = each.partitionIndex();
      // A broker that is cut off still names the old leader, whose short log is no truncation.
      boolean stale = index < before.size() && before.get(index).epoch() > each.leaderEpoch();
      leaders[index] =
          stale ? before.get(index) : new SourceTopic.Leader(each.leaderId(), each.leaderEpoch());
    }
    int rights = topic.topicAuthorizedOperations();
    return new SourceTopic(
        topic.name(),
        id,
        topic.partitions().stream().mapToInt(each -> each.replicaNodes().size()).min().orElse(1),
        rights == MetadataResponse.AUTHORIZED_OPERATIONS_OMITTED
            || (rights & (1 << AclOperation.READ.code())) != 0,
        List.of(leaders));
  }

  HostAndPort addressOf(int broker, TopicPartition partition) {
    HostAndPort found = brokers.get(broker);
    if (found == null) {
      throw noLeader(partition);
    }
    return found;
  }

  private static QuorumlogException noLeader(TopicPartition partition) {
    return new QuorumlogException(
        ErrorCode.LEADER_NOT_AVAILABLE, "the source has no leader for " + partition, false);
  }

  /** Fails unless each has a leader that answers. */
  public Map<TopicPartition, Bounds> bounds(Collection<TopicPartition> partitions) {
    Map<TopicPartition, Bounds> known = knownBounds(partitions);
    for (TopicPartition each : partitions) {
      if (!known.containsKey(each)) {
        refreshUnlessFresh();
        throw noLeader(each);
      }
    }
    return known;
  }

  /** Leaves out those whose leader does not answer. */
  public synchronized Map<TopicPartition, Bounds> knownBounds(
      Collection<TopicPartition> partitions) {
    Map<Integer, List<TopicPartition>> byLeader = new TreeMap<>();
    for (TopicPartition each : partitions) {
      SourceTopic topic = topics.get(each.topic());
      if (topic != null && each.partition() < topic.leaders().size()) {
        int leader = topic.leaders().get(each.partition()).broker();
        byLeader.computeIfAbsent(leader, first -> new ArrayList<>()).add(each);
      }
    }
    Map<TopicPartition, Bounds> bounds = new TreeMap<>();
    byLeader.forEach((leader, its) -> addBounds(leader, its, bounds));
    return bounds;
  }

  private void addBounds(int leader, List<TopicPartition> its, Map<TopicPartition, Bounds> bounds) {
    try {
      HostAndPort at = addressOf(leader, its.get(0));
      // In this order, so that no offset is above the next while the log moves.
      var starts =
          offsets(at, its, ListOffsetsRequest.EARLIEST_TIMESTAMP, IsolationLevel.READ_UNCOMMITTED);
      var stables =
          offsets(at, its, ListOffsetsRequest.LATEST_TIMESTAMP, IsolationLevel.READ_COMMITTED);
      var ends =
          offsets(at, its, ListOffsetsRequest.LATEST_TIMESTAMP, IsolationLevel.READ_UNCOMMITTED);
      for (TopicPartition each : its) {
        Long start = starts.get(each);
        Long stable = stables.get(each);
        Long end = ends.get(each);
        if (start != null && stable != null && end != null) {
          bounds.put(each, new Bounds(start, stable, end));
        }
      }
    } catch (QuorumlogException e) {
      if (!e.isRetriable()) {
        throw e;
      }
    }
  }

  private Map<TopicPartition, Long> offsets(
      HostAndPort leader, List<TopicPartition> partitions, long time, IsolationLevel isolation) {
    Map<String, ListOffsetsTopic> asked = new TreeMap<>();
    for (TopicPartition each : partitions) {
      asked
          .computeIfAbsent(each.topic(), name -> new ListOffsetsTopic().setName(name))
          .partitions()
          .add(new ListOffsetsPartition().setPartitionIndex(each.partition()).setTimestamp(time));
    }
    var request =
        ListOffsetsRequest.Builder.forConsumer(false, isolation)
            .setTargetTimes(List.copyOf(asked.values()))
            .setTimeoutMs(config.getInt(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG));
    Map<TopicPartition, Long> found = new HashMap<>();
    for (var topic : ((ListOffsetsResponse) link.call(leader, request).responseBody()).topics()) {
      for (var each : topic.partitions()) {
        if (each.errorCode() == 0 && each.offset() >= 0) {
          found.put(new TopicPartition(topic.name(), each.partitionIndex()), each.offset());
        }
      }
    }
    return found;
  }

  @Override
  public synchronized void close() {
    link.close();
    catalog.close();
  }
}
