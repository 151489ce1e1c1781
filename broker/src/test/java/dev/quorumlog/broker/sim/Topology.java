package dev.quorumlog.broker.sim;

import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.sim.Tally.Counts;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Takes a large cluster through one day's events, and counts the work of each. It has three
 * dedicated controllers, and each topic is one partition of three replicas.
 */
final class Topology {
  /** How large the cluster is. */
  record Size(int brokers, int topics) {
    static Size parse(String text) {
      if (text.matches("\\d{1,2}x\\d{1,6}")) {
        int cross = text.indexOf('x');
        Size size =
            new Size(
                Integer.parseInt(text.substring(0, cross)),
                Integer.parseInt(text.substring(cross + 1)));
        if (size.brokers >= 3 && size.topics >= size.brokers) {
          return size;
        }
      }
      throw new IllegalArgumentException(
          "'" + text + "' is not BROKERSxTOPICS, with 3 to 99 brokers and a topic for each");
    }

    int nodes() {
      return brokers + CONTROLLERS;
    }
  }

  /**
   * The work of each event, from its start until the cluster is quiet again.
   *
   * @param write of one batch to each topic
   * @param held how many replicas the killed broker had
   * @param failoverMillis until every node knew the new leader of each
   */
  record Work(
      Size size,
      Counts creation,
      Counts write,
      Counts idle,
      Counts oneTopic,
      Counts failover,
      Counts comeback,
      Counts controllerFailover,
      int held,
      long failoverMillis) {}

  static final int IDLE_SECONDS = 3;

  private static final int CONTROLLERS = 3;
  private static final int VICTIM = 2;
  private static final int TOPICS_PER_REQUEST = 1000;
  private static final int QUIET_MILLIS = 500;

  private final Size size;
  private final SimCluster cluster;
  private final List<SimTopic> topics = new ArrayList<>();
  private long failoverMillis;

  Topology(Size size) {
    this.size = size;
    cluster =
        SimCluster.startUnchecked(
            new Shape(
                size.brokers(), CONTROLLERS, ImmutableSortedMap.of(), 2L << 30, 300, 1000, true));
    // Past the quick heartbeats of a start, and the row that ends the first scrub.
    cluster.runFor(6000);
  }

  Work run() {
    Counts creation = count(() -> create(0, size.topics()));
    Counts write = count(this::writeToAll);
    Counts idle = cluster.tally.during(() -> cluster.runFor(IDLE_SECONDS * 1000));
    Counts oneTopic = count(() -> create(size.topics(), 1));
    List<GroupId> held =
        cluster.node(VICTIM).replicas().stream()
            .map(Replica::group)
            .filter(GroupId::holdsRecords)
            .toList();
    Counts failover = count(() -> failoverMillis = kill(VICTIM, held));
    Counts comeback = count(this::bringBack);
    Counts controllerFailover =
        count(() -> kill(cluster.leaderOf(GroupId.CONTROLLER).id, List.of(GroupId.CONTROLLER)));
    return new Work(
        size,
        creation,
        write,
        idle,
        oneTopic,
        failover,
        comeback,
        controllerFailover,
        held.size(),
        failoverMillis);
  }

  private Counts count(Runnable event) {
    return cluster.tally.during(
        () -> {
          event.run();
          cluster.runFor(QUIET_MILLIS);
        });
  }

  private void create(int first, int count) {
    List<NewTopic> wanted =
        IntStream.range(first, first + count)
            .mapToObj(number -> NewTopic.newBuilder().setName("topic-" + number).build())
            .toList();
    for (List<NewTopic> some : Lists.partition(wanted, TOPICS_PER_REQUEST)) {
      CreateTopicsRequest request = CreateTopicsRequest.newBuilder().addAllTopics(some).build();
      for (CreatedTopic made :
          cluster.call(AdminOperations.CREATE_TOPICS, request).getTopicsList()) {
        if (made.hasRefusal()) {
          throw new RefusedException(made.getRefusal());
        }
        topics.add(cluster.addTopic(made, Map.of()));
      }
    }
    cluster.await("every partition is in sync under its first replica", this::isSettled);
  }

  private void writeToAll() {
    List<WriteResult> results = new ArrayList<>();
    for (SimTopic topic : topics) {
      SimNode leader = cluster.node(directoryOf(cluster.node(1)).leaderOf(topic.group(0)));
      SimBatch batch =
          cluster.newBatch(
              topic,
              0,
              number ->
                  new BatchBuilder()
                      .append(leader.wallMillis(), null, SimBatch.value(number, 0, 0)));
      leader.input(
          node -> node.append(List.of(batch.toWrite()), Acks.ACKS_ALL, 0, results::addAll));
    }
    cluster.await("every write is answered", () -> results.size() == topics.size());
    for (WriteResult result : results) {
      if (result.hasRefusal()) {
        throw new RefusedException(result.getRefusal());
      }
    }
  }

  /** Returns how long it takes until every node knows of another leader for each of the groups. */
  private long kill(int victim, List<GroupId> groups) {
    long began = cluster.nowMillis();
    cluster.kill(victim);
    List<Directory> directories =
        cluster.nodes().stream().filter(SimNode::isRunning).map(Topology::directoryOf).toList();
    cluster.await(
        "every node knows the new leaders",
        () ->
            groups.stream()
                .allMatch(
                    group ->
                        directories.stream()
                            .map(directory -> directory.leaderOf(group))
                            .allMatch(leader -> leader >= 0 && leader != victim)));
    return cluster.nowMillis() - began;
  }

  private void bringBack() {
    cluster.start(VICTIM);
    cluster.awaitReady();
    cluster.await("the broker leads its share again", this::isSettled);
  }

  /** As the broker that is killed sees it, which has to learn everything again. */
  private boolean isSettled() {
    var services = cluster.node(VICTIM).replica(GroupId.CONTROLLER).services();
    return topics.stream()
        .map(topic -> topic.group(0))
        .allMatch(
            group -> {
              Directory.Listing listing = services.directory().get(group);
              return listing != null
                  && listing.isr().size() == 3
                  && listing.leader()
                      == services.metadata().partition(group).getReplicas(0).getBroker();
            });
  }

  private static Directory directoryOf(SimNode node) {
    return node.replica(GroupId.CONTROLLER).services().directory();
  }
}
