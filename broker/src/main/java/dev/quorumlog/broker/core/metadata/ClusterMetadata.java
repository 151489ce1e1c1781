package dev.quorumlog.broker.core.metadata;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.MetadataWatcher;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.TopicRecord;
import dev.quorumlog.internal.UserHistory;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.raft.Target;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OwnGroupSettings;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The controller's table, decoded. Only {@link #apply} changes it. */
public final class ClusterMetadata {
  /** What one {@link #apply} touched. */
  public static final class Delta {
    private final SortedSet<GroupId> groups = new TreeSet<>();
    private boolean everything;

    public SortedSet<GroupId> groups() {
      return groups;
    }

    /** A node or a cluster setting changed, which may matter to any group. */
    public boolean touchesEverything() {
      return everything;
    }
  }

  private static final int MAX_RESOLVED = 256;

  private final NodeSettings nodeSettings;
  private final Map<Integer, NodeRecord> nodes = new TreeMap<>();
  private final Map<Long, Topic> topicsById = new LinkedHashMap<>();
  private final Map<String, Topic> topicsByName = new LinkedHashMap<>();
  private final Map<String, Topic> topicsInOrder = new TreeMap<>();
  private final Map<GroupId, PartitionRecord> partitions = new LinkedHashMap<>();
  private final Map<GroupId, InSyncRecord> inSync = new LinkedHashMap<>();
  private final Map<GroupId, NavigableMap<Integer, LossRecord>> losses = new TreeMap<>();
  private final Map<String, UserRecord> users = new TreeMap<>();
  private final Map<String, UserHistory> userHistories = new TreeMap<>();
  private final Map<String, OwnGroupSettings> groupSettings = new TreeMap<>();
  private final List<MetadataWatcher> watchers = new ArrayList<>();
  private final StoredQuotas quotas = new StoredQuotas();
  private final BrokerLoads loads = new BrokerLoads();

  /** By the overrides that give them. Thousands of topics have the same few. */
  private final Map<Map<String, String>, TopicSettings> resolved = new LinkedHashMap<>();

  private ClusterRecord cluster = ClusterRecord.getDefaultInstance();
  private ClusterSettings settings;
  private long removalsAndCuts;
  private long topicChanges;
  private long lastCutMillis;

  public ClusterMetadata(NodeSettings nodeSettings) {
    this.nodeSettings = nodeSettings;
    settings = nodeSettings.cluster(new TreeMap<>());
  }

  public ClusterRecord cluster() {
    return cluster;
  }

  /** Whether every node knows this format of entries, rows and calls, so that it may be used. */
  public boolean hasFormat(int format) {
    return cluster.getFormat() >= format;
  }

  public ClusterSettings settings() {
    return settings;
  }

  public GroupSettings settings(String group) {
    return settings.group(ownSettings(group));
  }

  public Map<String, String> ownSettings(String group) {
    return groupSettings
        .getOrDefault(group, OwnGroupSettings.getDefaultInstance())
        .getSettingsMap();
  }

  /** Of the groups that have any, by name. */
  public Collection<OwnGroupSettings> groupSettings() {
    return groupSettings.values();
  }

  /** Every node that ever registered, by id, those that were removed included. */
  public Collection<NodeRecord> nodeRecords() {
    return nodes.values();
  }

  /** The nodes that are part of the cluster, by id. */
  public List<NodeRecord> nodes() {
    return nodes.values().stream().filter(node -> !node.getRemoved()).toList();
  }

  /** The replicas of a topic that is created without a count. */
  public int defaultReplicationFactor() {
    return settings.defaultReplicationFactor().orElse(usualReplicationFactor());
  }

  /** Three, or as many as there are brokers to take new replicas. */
  public int usualReplicationFactor() {
    return Math.max(1, Math.min(3, brokers().size()));
  }

  public List<Integer> nodeIds() {
    return nodes().stream().map(node -> node.getInfo().getId()).toList();
  }

  /** The brokers that may be given replicas, by id. */
  public List<Integer> brokers() {
    return nodes().stream()
        .filter(node -> node.getInfo().getBroker() && !node.getDecommissioning())
        .map(node -> node.getInfo().getId())
        .toList();
  }

  public @Nullable NodeRecord node(int id) {
    return nodes.get(id);
  }

  /** Topics by name, the internal one included. */
  public Collection<Topic> topics() {
    return topicsInOrder.values();
  }

  public @Nullable Topic topic(String name) {
    return topicsByName.get(name);
  }

  public @Nullable Topic topic(long id) {
    return topicsById.get(id);
  }

  /** The topic with that id or, if the id is 0, that name; refuses if there is none. */
  public Topic requireTopic(String name, long id) {
    Topic topic = id != 0 ? topic(id) : topic(name);
    if (topic == null) {
      throw new RefusedException(Refusals.unknownTopic(name, id));
    }
    return topic;
  }

  /** A partition's group; refuses if there is none. */
  public GroupId requireGroup(String name, long id, int partition) {
    Topic topic = requireTopic(name, id);
    if (partition < 0 || partition >= topic.partitions()) {
      throw new RefusedException(
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
          "Topic %s has no partition %s; its partitions are 0 to %s."
              .formatted(Refusals.quote(topic.name()), partition, topic.partitions() - 1));
    }
    return new GroupId(topic.id(), partition);
  }

  public Collection<PartitionRecord> partitions() {
    return partitions.values();
  }

  /** A group's assignment; one with no replicas if the group does not exist. */
  public PartitionRecord partition(GroupId group) {
    return partitions.getOrDefault(group, PartitionRecord.getDefaultInstance());
  }

  public boolean exists(GroupId group) {
    return partitions.containsKey(group);
  }

  /** A group's in-sync record; an empty one if it has never been under that rule. */
  public InSyncRecord inSync(GroupId group) {
    return inSync.getOrDefault(group, InSyncRecord.getDefaultInstance());
  }

  /** Whether a group's in-sync record may have been rolled back by {@code cluster recover}. */
  public boolean isInSyncDoubted(GroupId group) {
    InSyncRecord record = inSync.get(group);
    return record != null && record.getRecoveryEpoch() < cluster.getRecoveryEpoch();
  }

  /** A group's overrides, oldest first. */
  public Collection<LossRecord> losses(GroupId group) {
    NavigableMap<Integer, LossRecord> records = losses.get(group);
    return records == null ? List.of() : records.values();
  }

  public @Nullable UserRecord user(String name) {
    return users.get(name);
  }

  public Collection<String> userNames() {
    return users.keySet();
  }

  /** An empty one if no change to that user has a version. */
  public UserHistory userHistory(String name) {
    return userHistories.getOrDefault(name, UserHistory.getDefaultInstance());
  }

  public Collection<UserHistory> userHistories() {
    return userHistories.values();
  }

  /** Tells the watcher how things stand, and then of each change. */
  public void watch(MetadataWatcher watcher) {
    watchers.add(watcher);
    watcher.settings(settings);
    quotas.all().forEach(watcher::quota);
    users.forEach(watcher::user);
    topicsById.forEach((id, topic) -> watcher.topic(id, topic.name()));
  }

  public StoredQuotas quotas() {
    return quotas;
  }

  public BrokerLoads loads() {
    return loads;
  }

  /** The time of the latest override. Each is later than those before it, whatever the clocks. */
  public long lastCutMillis() {
    return lastCutMillis;
  }

  /** Rises when a topic goes or an override is recorded. */
  public long removalsAndCuts() {
    return removalsAndCuts;
  }

  /** Rises whenever a topic is made, changed or deleted. */
  public long topicChanges() {
    return topicChanges;
  }

  /** The id of an assigned replica, which is taken to be on its broker's latest disk. */
  public ReplicaId replicaIn(AssignedReplica assigned) {
    NodeRecord node = nodes.get(assigned.getBroker());
    return new ReplicaId(
        assigned.getBroker(),
        node == null ? 0 : node.getInfo().getIncarnation(),
        assigned.getAssignmentEpoch());
  }

  /** Whether a replica's broker has since registered with another disk, or has been removed. */
  public boolean isLost(ReplicaId replica) {
    NodeRecord node = nodes.get(replica.broker());
    return node != null
        && (node.getRemoved() || node.getInfo().getIncarnation() != replica.incarnation());
  }

  /** What a partition or an offset group should look like. */
  public Target target(GroupId group) {
    PartitionRecord record = partition(group);
    Topic topic = topic(group.topic());
    int replicas = record.getReplicasCount();
    int minCopies = topic == null ? 1 : topic.minCopies(replicas);
    return new Target(
        record.getReplicasList().stream()
            .map(this::replicaIn)
            .collect(ImmutableList.toImmutableList()),
        ImmutableList.of(),
        minCopies,
        Target.needsInSyncRule(replicas, minCopies),
        settings.replicaLagMillis(),
        (long) cluster.getRecoveryEpoch() << Integer.SIZE | record.getVersion());
  }

  /** A group as people name it: "orders-3". */
  public String label(GroupId group) {
    Topic topic = topic(group.topic());
    if (topic != null) {
      return topic.name() + "-" + group.partition();
    }
    return group.equals(GroupId.CONTROLLER) ? "the controller" : group.toString();
  }

  /** Takes changed rows. Kinds from a later release are ignored. */
  public Delta apply(List<Row> rows) {
    Delta delta = new Delta();
    for (Row row : rows) {
      List<String> key = Splitter.on('/').splitToList(row.key());
      ByteString value = row.value();
      switch (key.get(0)) {
        case MetadataRows.CLUSTER -> applyCluster(value, delta);
        case MetadataRows.NODE -> {
          put(nodes, Integer.valueOf(key.get(1)), Stored.parseNullable(NodeRecord.parser(), value));
          delta.everything = true;
        }
        case MetadataRows.TOPIC -> applyTopic(Long.parseLong(key.get(1), 16), value, delta);
        case MetadataRows.PARTITION -> applyPartition(group(key), value, delta);
        case MetadataRows.IN_SYNC -> {
          put(inSync, group(key), Stored.parseNullable(InSyncRecord.parser(), value));
          delta.groups.add(group(key));
        }
        case StoredQuotas.ROW -> quotas.apply(key.get(1), value, watchers);
        case MetadataRows.LOSS -> applyLoss(group(key), Integer.parseInt(key.get(3)), value);
        case MetadataRows.GROUP_SETTINGS ->
            put(
                groupSettings,
                row.key().substring(MetadataRows.GROUP_SETTINGS.length() + 1),
                Stored.parseNullable(OwnGroupSettings.parser(), value));
        case MetadataRows.USER -> applyUser(MetadataRows.userIn(row), value);
        case MetadataRows.USER_HISTORY ->
            put(
                userHistories,
                MetadataRows.userIn(row),
                Stored.parseNullable(UserHistory.parser(), value));
        default -> {}
      }
    }
    return delta;
  }

  private void applyCluster(@Nullable ByteString value, Delta delta) {
    cluster = Stored.parse(ClusterRecord.parser(), value == null ? ByteString.EMPTY : value);
    settings = nodeSettings.cluster(new TreeMap<>(cluster.getSettingsMap()));
    resolved.clear();
    watchers.forEach(watcher -> watcher.settings(settings));
    List.copyOf(topicsById.values()).forEach(topic -> putTopic(topic.record()));
    delta.everything = true;
  }

  /** Lower terms may be the leader epochs of a mirror's source. It is 0 for any other topic. */
  public int firstTerm(GroupId group) {
    Topic topic = topic(group.topic());
    return topic == null ? 0 : topic.record().getCopy().getFirstLeaderEpoch();
  }

  private void applyTopic(long id, @Nullable ByteString value, Delta delta) {
    topicChanges++;
    Topic old = topicsById.remove(id);
    if (old != null) {
      // In a snapshot, the name's next owner may have come first.
      topicsByName.remove(old.name(), old);
      topicsInOrder.remove(old.name(), old);
      delta.groups.addAll(old.groups());
    }
    if (value == null) {
      removalsAndCuts++;
    } else {
      putTopic(Stored.parse(TopicRecord.parser(), value));
    }
    Topic now = topicsById.get(id);
    watchers.forEach(watcher -> watcher.topic(id, now == null ? null : now.name()));
  }

  private void putTopic(TopicRecord record) {
    if (resolved.size() >= MAX_RESOLVED) {
      resolved.clear();
    }
    Topic topic =
        new Topic(
            record,
            resolved.computeIfAbsent(new TreeMap<>(record.getConfigsMap()), settings::topic));
    topicsById.put(topic.id(), topic);
    topicsByName.put(topic.name(), topic);
    topicsInOrder.put(topic.name(), topic);
  }

  private void applyPartition(GroupId group, @Nullable ByteString value, Delta delta) {
    loads.add(Names.brokers(partition(group).getReplicasList()), -1);
    put(partitions, group, Stored.parseNullable(PartitionRecord.parser(), value));
    loads.add(Names.brokers(partition(group).getReplicasList()), 1);
    delta.groups.add(group);
  }

  private void applyLoss(GroupId group, int generation, @Nullable ByteString value) {
    NavigableMap<Integer, LossRecord> records =
        losses.computeIfAbsent(group, unused -> new TreeMap<>());
    LossRecord loss = Stored.parseNullable(LossRecord.parser(), value);
    put(records, generation, loss);
    lastCutMillis = Math.max(lastCutMillis, loss == null ? 0 : loss.getElection().getTimeMs());
    if (records.isEmpty()) {
      losses.remove(group);
    }
    removalsAndCuts++;
  }

  private void applyUser(String name, @Nullable ByteString value) {
    put(users, name, Stored.parseNullable(UserRecord.parser(), value));
    watchers.forEach(watcher -> watcher.user(name, users.get(name)));
  }

  private static GroupId group(List<String> key) {
    return new GroupId(Long.parseLong(key.get(1), 16), Integer.parseInt(key.get(2)));
  }

  private static <K, V> void put(Map<K, V> map, K key, @Nullable V value) {
    if (value == null) {
      map.remove(key);
    } else {
      map.put(key, value);
    }
  }
}
