package dev.quorumlog.admin.copy;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AppendCopiesRequest;
import dev.quorumlog.v1.AppendCopiesResponse;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DescribeCopiesRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.TopicInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The cluster that is copied into. Thread-safe. */
public final class Target implements AutoCloseable {
  private static final int PARTITIONS_IN_CALL = 2000;
  private static final Duration PAUSE = Duration.ofMillis(200);

  private final Admin admin;
  private final ConnectionSettings connection;

  /** By address, so that a piece goes straight to its leader. Any other broker would pass it on. */
  private final Map<String, Admin> leaders = new ConcurrentHashMap<>();

  private volatile Map<String, TopicInfo> topics = Map.of();
  private volatile Map<Integer, String> addresses = Map.of();

  private long refreshedAtNanos = System.nanoTime() - PAUSE.toNanos();

  public Target(Session session) {
    admin = session.admin();
    connection = session.connection();
  }

  public Admin admin() {
    return admin;
  }

  /** Looks up every topic, and where it is led. */
  public synchronized MetadataResponse refresh() {
    var metadata = admin.metadata(MetadataRequest.newBuilder().setAllTopics(true).build());
    addresses =
        metadata.getBrokersList().stream()
            .collect(Collectors.toMap(Broker::getId, Broker::getGrpcAddress));
    topics = Maps.uniqueIndex(metadata.getTopicsList(), TopicInfo::getName);
    refreshedAtNanos = System.nanoTime();
    return metadata;
  }

  /** For those who meet a leader that has moved, of whom there may be many at once. */
  public synchronized void refreshUnlessFresh() {
    if (System.nanoTime() - refreshedAtNanos > PAUSE.toNanos()) {
      refresh();
    }
  }

  /** By name, as of the last {@link #refresh}. */
  public Map<String, TopicInfo> topics() {
    return topics;
  }

  /** By name. With no names, all. */
  public Map<String, CopiedTopic> copies(Collection<String> names) {
    var request = DescribeCopiesRequest.newBuilder().addAllTopics(names).build();
    return Maps.uniqueIndex(admin.describeCopies(request).getTopicsList(), CopiedTopic::getTopic);
  }

  /** Gives each topic's own result. */
  public List<CreatedTopic> create(List<NewTopic> wanted, boolean validateOnly) {
    List<CreatedTopic> created = new ArrayList<>();
    var request = CreateTopicsRequest.newBuilder().setValidateOnly(validateOnly);
    int partitions = 0;
    for (int i = 0; i < wanted.size(); i++) {
      partitions += wanted.get(i).getPartitions();
      request.addTopics(wanted.get(i));
      if (i + 1 == wanted.size()
          || partitions + wanted.get(i + 1).getPartitions() > PARTITIONS_IN_CALL) {
        created.addAll(admin.createTopics(request.build()).getTopicsList());
        request.clearTopics();
        partitions = 0;
      }
    }
    return created;
  }

  /** Changes the copies as they are now, all or none, and gives them as they then are. */
  public Map<String, CopiedTopic> alter(
      Collection<CopiedTopic> copies, Consumer<Copy.Builder> change) {
    Set<Long> ids = copies.stream().map(CopiedTopic::getTopicId).collect(Collectors.toSet());
    List<String> names = copies.stream().map(CopiedTopic::getTopic).toList();
    return patiently(
        () -> {
          var request = AlterCopiesRequest.newBuilder();
          Map<String, CopiedTopic> now = copies(names);
          for (CopiedTopic each : now.values()) {
            CopiedTopic.Builder next = each.toBuilder().clearProgress();
            change.accept(next.getCopyBuilder());
            if (ids.contains(each.getTopicId()) && !next.getCopy().equals(each.getCopy())) {
              request.addTopics(next);
            }
          }
          if (request.getTopicsCount() == 0) {
            return now;
          }
          admin.alterCopies(request.build());
          return copies(names);
        });
  }

  /** Tries each piece once, and gives its own result. */
  public List<AppendCopiesResponse.Result> append(List<RestoreBatchesRequest> pieces) {
    var results = new AppendCopiesResponse.Result[pieces.size()];
    IntStream.range(0, pieces.size())
        .boxed()
        .collect(Collectors.groupingBy(index -> leaderOf(pieces.get(index))))
        .forEach(
            (address, all) -> {
              for (List<Integer> some : Lists.partition(all, PARTITIONS_IN_CALL)) {
                var answers = append(address, Lists.transform(some, pieces::get)).iterator();
                some.forEach(index -> results[index] = answers.next());
              }
            });
    return List.of(results);
  }

  private List<AppendCopiesResponse.Result> append(
      String address, List<RestoreBatchesRequest> pieces) {
    Admin leader =
        address.isEmpty()
            ? admin
            : leaders.computeIfAbsent(
                address, first -> Admin.create(connection.withBootstrapServers(address)));
    try {
      var request = AppendCopiesRequest.newBuilder().addAllPieces(pieces).build();
      return leader.appendCopies(request).getResultsList();
    } catch (QuorumlogException e) {
      var refused = AppendCopiesResponse.Result.newBuilder();
      refused.getRefusalBuilder().setCode(e.code()).setMessage(e.detail());
      return Collections.nCopies(pieces.size(), refused.build());
    }
  }

  private String leaderOf(RestoreBatchesRequest piece) {
    TopicInfo topic = topics.get(piece.getTopic());
    if (topic == null || piece.getPartition() >= topic.getPartitionsCount()) {
      return "";
    }
    PartitionInfo partition = topic.getPartitions(piece.getPartition());
    return partition.hasLeader() ? addresses.getOrDefault(partition.getLeader(), "") : "";
  }

  /** Leaves out the partitions that have no leader to say. */
  public Map<TopicPartition, Bounds> knownBounds(Collection<TopicPartition> partitions) {
    Map<TopicPartition, Bounds> bounds = new TreeMap<>();
    for (List<TopicPartition> some : Iterables.partition(partitions, PARTITIONS_IN_CALL)) {
      var request = ListOffsetsRequest.newBuilder();
      for (TopicPartition each : some) {
        var query = OffsetQuery.newBuilder().setTopic(each.topic()).setPartition(each.partition());
        request
            .addQueries(query.setKind(OffsetQuery.Kind.EARLIEST))
            .addQueries(query.setKind(OffsetQuery.Kind.LATEST))
            .addQueries(query.setIsolation(Isolation.READ_UNCOMMITTED));
      }
      var answers = Lists.partition(admin.listOffsets(request.build()).getAnswersList(), 3);
      for (int i = 0; i < some.size(); i++) {
        List<OffsetAnswer> its = answers.get(i);
        if (its.stream().allMatch(Target::isSure)) {
          bounds.put(
              some.get(i),
              new Bounds(its.get(0).getOffset(), its.get(1).getOffset(), its.get(2).getOffset()));
        }
      }
    }
    return bounds;
  }

  private static boolean isSure(OffsetAnswer answer) {
    if (answer.getRefusal().getCode() == ErrorCode.TOPIC_AUTHORIZATION_FAILED) {
      throw QuorumlogException.of(answer.getRefusal());
    }
    return answer.getRefusal().getCode() == ErrorCode.NONE && !answer.getIsLowerBound();
  }

  /** Waits for a leader. */
  public Bounds bounds(TopicPartition partition) {
    return Objects.requireNonNull(bounds(List.of(partition)).get(partition));
  }

  /** Waits for leaders. */
  public Map<TopicPartition, Bounds> bounds(Collection<TopicPartition> partitions) {
    return patiently(
        () -> {
          Map<TopicPartition, Bounds> known = knownBounds(partitions);
          for (TopicPartition each : partitions) {
            if (!known.containsKey(each)) {
              throw new QuorumlogException(
                  ErrorCode.LEADER_NOT_AVAILABLE,
                  each + " has no leader. See: quorumlog cluster doctor",
                  false);
            }
          }
          return known;
        });
  }

  /** The partitions of those topics, as of the last {@link #refresh}. */
  public List<TopicPartition> partitionsOf(Collection<String> names) {
    return names.stream()
        .flatMap(name -> Stream.ofNullable(topics.get(name)))
        .flatMap(
            topic ->
                IntStream.range(0, topic.getPartitionsCount())
                    .mapToObj(index -> new TopicPartition(topic.getName(), index)))
        .toList();
  }

  /** Repeats a step that looks afresh each time, while its failure may pass, until the timeout. */
  public <T> T patiently(Supplier<T> step) {
    long startNanos = System.nanoTime();
    while (true) {
      try {
        return step.get();
      } catch (QuorumlogException e) {
        if (!mayPass(e) || System.nanoTime() - startNanos > connection.timeout().toNanos()) {
          throw e;
        }
      }
      Uninterruptibles.sleepUninterruptibly(PAUSE);
    }
  }

  /**
   * A leader may hear of a topic, or of its state, after the broker that changed it. And a log may
   * end elsewhere than expected, after a lost answer or beside a second copier.
   */
  public static boolean mayPass(QuorumlogException e) {
    return switch (e.code()) {
      case UNKNOWN_TOPIC_OR_PARTITION, UNKNOWN_TOPIC_ID, INVALID_REQUEST, POLICY_VIOLATION -> true;
      default -> e.isRetriable();
    };
  }

  @Override
  public void close() {
    leaders.values().forEach(Admin::close);
  }
}
