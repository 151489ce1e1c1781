package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.store.index.Cut;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** A controller's metadata, and a node's copy of it, which can lag. */
final class FakeContext implements GroupContext {
  enum Controller {
    ANSWERS,
    REFUSES,
    SILENT
  }

  final List<String> reports = new ArrayList<>();
  final List<Reply<Long>> unanswered = new ArrayList<>();
  final List<Reply<AdmitResponse>> admissions = new ArrayList<>();
  ResolveResponse resolution = ResolveResponse.getDefaultInstance();
  Controller controller = Controller.ANSWERS;
  boolean lagging;
  int format = 2;
  LongSupplier appliedIndex;
  long now;
  long slowestClockLagMillis;

  private final Map<String, String> overrides = new TreeMap<>();
  private final Map<String, Topic> trueTopics = new TreeMap<>();
  private final List<Cut> trueCuts = new ArrayList<>();
  private final Random random = new Random(1);
  private Map<String, Topic> topics = Map.of();
  private List<Cut> cuts = List.of();
  private ClusterSettings settings;
  private long version;
  private long lastTopicId = -100;

  void set(String key, Object value) {
    overrides.put(key, value.toString());
    settings = TestSettings.of(Map.of("broker.id", "1", "log.dirs", "x")).cluster(overrides);
  }

  void createTopic(String name, int partitions) {
    trueTopics.put(name, new Topic(++lastTopicId, name, partitions));
    changed();
  }

  void deleteTopic(String name) {
    trueTopics.remove(name);
    changed();
  }

  /** An unclean election of every partition 0. Generation N starts at leader epoch 1000 N. */
  void cutAt(long offset) {
    int generation = trueCuts.size() + 1;
    trueCuts.add(new Cut(generation, 1000 * generation, offset, generation));
    changed();
  }

  /** Makes this a node that has not heard of a topic yet. */
  void forget(String topic) {
    topics.remove(topic);
  }

  void catchUp() {
    if (!topics.equals(trueTopics) || !cuts.equals(trueCuts)) {
      topics = new TreeMap<>(trueTopics);
      cuts = List.copyOf(trueCuts);
      version++;
    }
  }

  private void changed() {
    if (!lagging) {
      catchUp();
    }
  }

  @Override
  public int nodeId() {
    return 1;
  }

  @Override
  public long nowMillis() {
    return now;
  }

  @Override
  public long logTimeMillis() {
    return stampMillis() - slowestClockLagMillis;
  }

  @Override
  public long stampMillis() {
    return 1_700_000_000_000L + now;
  }

  @Override
  public RandomGenerator random() {
    return random;
  }

  @Override
  public GroupSettings settings(String group) {
    return settings().group(Map.of());
  }

  @Override
  public ClusterSettings settings() {
    return settings;
  }

  @Override
  public Topic topic(String name) {
    return topics.get(name);
  }

  @Override
  public Topic topic(long id) {
    return topics.values().stream().filter(topic -> topic.id() == id).findAny().orElse(null);
  }

  @Override
  public Iterable<String> topicNames() {
    return topics.keySet();
  }

  @Override
  public long topicsVersion() {
    return version;
  }

  @Override
  public long sharedEnd(long topicId, int partition, Cut cut, StoredOffset committed) {
    return cut.offset();
  }

  @Override
  public List<Cut> cuts(long topicId, int partition) {
    return partition == 0 ? cuts : List.of();
  }

  @Override
  public long lastCutMillis() {
    return cuts.size();
  }

  @Override
  public long appliedIndex() {
    return appliedIndex.getAsLong();
  }

  @Override
  public boolean hasFormat(int wanted) {
    return format >= wanted;
  }

  @Override
  public long metadataVersion() {
    return version;
  }

  @Override
  public void refreshMetadata(Reply<Long> reply) {
    askController(this::catchUp, reply);
  }

  @Override
  public void reportRewound(
      long topicId, int partition, int generation, List<String> groups, Reply<Long> reply) {
    askController(() -> groups.forEach(group -> reports.add(group + "@" + generation)), reply);
  }

  @Override
  public void admit(AdmitRequest.Builder request, Reply<AdmitResponse> reply) {
    admissions.add(reply);
  }

  @Override
  public void resolve(ResolveRequest request, Reply<ResolveResponse> reply) {
    reply.done(resolution);
  }

  private void askController(Runnable effect, Reply<Long> reply) {
    switch (controller) {
      case ANSWERS -> {
        effect.run();
        reply.done(version);
      }
      case REFUSES -> reply.refuse(Refusals.of(ErrorCode.CONTROLLER_NOT_AVAILABLE, "No majority."));
      case SILENT -> unanswered.add(reply);
    }
  }
}
