package dev.quorumlog.it.kit;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReplicaList;
import dev.quorumlog.v1.TopicInfo;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;

/** Real nodes on loopback. Closing it ends them and removes their data; their logs stay. */
public final class Cluster implements AutoCloseable {
  static final int FIRST_CONTROLLER = 101;

  private final ClusterSpec spec;
  private final Path directory;
  private final Ports ports = Ports.reserve();
  private final NavigableMap<Integer, Node> nodes = new ConcurrentSkipListMap<>();
  private final Links links = new Links();
  private final String voters;
  private final Thread cleanUp = new Thread(this::discard);
  private boolean initPending;

  public static ClusterSpec brokers(int count) {
    return new ClusterSpec(count);
  }

  Cluster(ClusterSpec spec, String name) {
    this.spec = spec;
    Path parent = Io.get(() -> Files.createDirectories(Checkout.target().resolve("clusters")));
    directory = Io.get(() -> Files.createTempDirectory(parent, name + "-").toRealPath());
    for (int i = 0; i < spec.brokers; i++) {
      define(1 + i);
    }
    for (int i = 0; i < spec.controllers; i++) {
      define(FIRST_CONTROLLER + i);
    }
    voters =
        nodes.values().stream()
            .filter(node -> spec.controllers > 0 ? !node.isBroker() : node.id() <= 3)
            .map(node -> node.id() + "@" + node.advertisedPeerAddress)
            .collect(joining(","));
    nodes.values().forEach(node -> node.set("controller.quorum.voters", voters));
    initPending = spec.init;
    Runtime.getRuntime().addShutdownHook(cleanUp);
  }

  private Node define(int id) {
    var node = new Node(id, directory.resolve(Integer.toString(id)), ports);
    if (spec.controllers > 0) {
      node.set("process.roles", node.isBroker() ? "broker" : "controller");
    }
    spec.settings.forEach(node::set);
    node.jvmOptions.add("-Xmx" + spec.heapMegabytes + "m");
    if (spec.proxied) {
      node.advertisedPeerAddress = Io.get(() -> links.join(node, ports.next()));
      node.set("advertised.listeners", "PEER://" + node.advertisedPeerAddress);
    }
    if (spec.onMachines) {
      node.putOnMachine();
    }
    nodes.put(id, node);
    return node;
  }

  /** Starts every stopped node, and waits until the cluster can take a write. */
  public Cluster startAll() {
    start(nodes().stream().filter(node -> !node.isRunning()).mapToInt(Node::id).toArray());
    return awaitReady();
  }

  /** Runs {@code cluster init} on the first voter, unless the test has given it a directory. */
  public Cluster init() {
    initPending = false;
    Node founder = node(spec.controllers > 0 ? FIRST_CONTROLLER : 1);
    String once = "--once=" + directory.resolve("founded");
    Path data = founder.dataDirectory();
    if (Files.notExists(data) || Io.list(data).isEmpty()) {
      String[] init = {
        "cluster", "init", "--set=broker.id=" + founder.id(), "--set=log.dirs=" + data, once
      };
      // On its machine, or a power loss would not know that these files were synced.
      ProcessBuilder onMachine = Cli.process(List.of(), List.of(init));
      onMachine.environment().putAll(founder.environment);
      (spec.onMachines ? cli().fork(onMachine) : cli().run(init)).succeeded();
    }
    return this;
  }

  /** Starts nodes side by side, and waits until they listen. The first start founds the cluster. */
  public void start(int... ids) {
    if (initPending) {
      init();
    }
    Arrays.stream(ids).forEach(id -> node(id).launch());
    Arrays.stream(ids).forEach(id -> node(id).awaitListening());
  }

  /** Sends SIGKILL to all of them before waiting for any. */
  public void kill(int... ids) {
    List<Node> victims = Arrays.stream(ids).mapToObj(this::node).filter(Node::isRunning).toList();
    victims.forEach(Node::sendKill);
    victims.forEach(Node::awaitExit);
  }

  /** Kills the nodes and drops what they had not synced. Says how many bytes that was. */
  public long losePower(Random random, int... ids) {
    kill(ids);
    long total = 0;
    for (int id : ids) {
      long dropped = node(id).machine().dropUnsynced(random);
      node(id).note("power loss dropped " + dropped + " bytes");
      total += dropped;
    }
    return total;
  }

  /** The same, but first holds their syncs for a moment, so that there is something to drop. */
  public long losePowerWhileSyncing(Random random, int... ids) {
    Arrays.stream(ids).forEach(id -> node(id).machine().hangSyncs());
    Io.run(() -> Thread.sleep(200));
    long dropped = losePower(random, ids);
    Arrays.stream(ids).forEach(id -> node(id).machine().repairDisk());
    return dropped;
  }

  /** The network between the nodes, in a cluster that is {@link ClusterSpec#proxied}. */
  public Links links() {
    if (!spec.proxied) {
      throw new IllegalStateException("The cluster is not proxied().");
    }
    return links;
  }

  /** Starts one more broker and waits until all know it. */
  public Node add() {
    Node node = define(nodes.lowerKey(FIRST_CONTROLLER) + 1);
    node.set("controller.quorum.voters", voters).start();
    awaitReady();
    return node;
  }

  /** Waits until each running broker sees a controller and all the other running brokers. */
  public Cluster awaitReady() {
    List<Node> running = runningBrokers();
    List<Integer> ids = running.stream().map(Node::id).toList();
    for (Node node : running) {
      Patience.await(node + " is ready")
          .untilAsserted(
              () -> {
                node.requireRunning();
                MetadataResponse view = node.log().metadata(MetadataRequest.getDefaultInstance());
                assertThat(view.getPossiblyStale()).as("has no controller").isFalse();
                assertThat(view.getBrokersList().stream().filter(Broker::getLive))
                    .extracting(Broker::getId)
                    .containsAll(ids);
              });
    }
    return this;
  }

  public Node node(int id) {
    Node node = nodes.get(id);
    if (node == null) {
      throw new IllegalArgumentException("There is no node " + id + ", only " + nodes.keySet());
    }
    return node;
  }

  public List<Node> nodes() {
    return List.copyOf(nodes.values());
  }

  public List<Node> brokers() {
    return nodes().stream().filter(Node::isBroker).toList();
  }

  /** Those that are neither stopped nor paused. */
  public List<Node> runningBrokers() {
    return brokers().stream().filter(node -> node.isRunning() && !node.isPaused()).toList();
  }

  public Node anyBroker() {
    return runningBrokers().stream()
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("No broker is running."));
  }

  public String grpcBootstrap() {
    return bootstrap(Node::grpcAddress);
  }

  public String kafkaBootstrap() {
    return bootstrap(Node::kafkaAddress);
  }

  private String bootstrap(Function<Node, String> listener) {
    return brokers().stream().map(listener).collect(joining(","));
  }

  /** An address of this cluster's on which nothing listens. */
  public String spareAddress() {
    return "127.0.0.1:" + ports.next();
  }

  /** The command line, pointed at this cluster. */
  public Cli cli() {
    return Cli.against(grpcBootstrap());
  }

  /** Creates a topic with {@code KEY=VALUE} settings and waits until every replica is in sync. */
  public void createTopic(String name, int partitions, int replicas, String... settings) {
    create(
        NewTopic.newBuilder()
            .setName(name)
            .setPartitions(partitions)
            .setReplicationFactor(replicas),
        settings);
  }

  /** The same, with replicas written as for {@code --replica-assignment}: {@code 1:2:3,2:3:1}. */
  public void createTopic(String name, String assignment, String... settings) {
    var topic = NewTopic.newBuilder().setName(name);
    for (String partition : assignment.split(",")) {
      List<Integer> ids = Arrays.stream(partition.split(":")).map(Integer::valueOf).toList();
      topic.addAssignment(ReplicaList.newBuilder().addAllBrokers(ids));
    }
    create(topic, settings);
  }

  private void create(NewTopic.Builder topic, String... settings) {
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      topic.putConfigs(pair[0], pair[1]);
    }
    var request = CreateTopicsRequest.newBuilder().addTopics(topic).build();
    var refusal = anyBroker().admin().createTopics(request).getTopics(0).getRefusal();
    assertThat(refusal.getCode()).as(refusal.getMessage()).isEqualTo(ErrorCode.NONE);
    awaitInSync(topic.getName());
  }

  /** A topic as the first running broker sees it. */
  public TopicInfo describe(String topic) {
    return describe(topic, anyBroker());
  }

  public TopicInfo describe(String topic, Node asked) {
    return asked.log().metadata(MetadataRequest.newBuilder().addTopics(topic).build()).getTopics(0);
  }

  /** Waits until a running broker says that it leads the partition. */
  public Node leader(String topic, int partition) {
    return Patience.await(topic + "-" + partition + " has a leader")
        .until(
            () -> runningBrokers().stream().filter(node -> leads(node, topic, partition)).toList(),
            leaders -> leaders.size() == 1)
        .get(0);
  }

  private boolean leads(Node node, String topic, int partition) {
    return describe(topic, node).getPartitionsList().stream()
        .anyMatch(
            info ->
                info.getPartition() == partition
                    && info.hasLeader()
                    && info.getLeader() == node.id());
  }

  /** Waits until each running broker sees a leader and every replica in sync, on all partitions. */
  public void awaitInSync(String topic) {
    Patience.await(topic + " is in sync")
        .untilAsserted(
            () -> {
              for (Node node : runningBrokers()) {
                assertThat(describe(topic, node).getPartitionsList())
                    .as("as %s sees it", node)
                    .isNotEmpty()
                    .allMatch(Cluster::isInSync);
              }
            });
  }

  /** Waits until no copy of anything is missing: topics, offsets and the controller's voters. */
  public Cluster awaitWhole() {
    var everything =
        MetadataRequest.newBuilder().setAllTopics(true).setIncludeInternal(true).build();
    int voters = spec.controllers > 0 ? spec.controllers : Math.min(3, nodes.size());
    Patience.await("every replica is in sync")
        .untilAsserted(
            () -> {
              for (Node node : runningBrokers()) {
                node.requireRunning();
                for (TopicInfo topic : node.log().metadata(everything).getTopicsList()) {
                  assertThat(topic.getPartitionsList())
                      .as("%s as %s sees it", topic.getName(), node)
                      .allMatch(Cluster::isInSync);
                }
                var status = node.admin().clusterStatus(ClusterStatusRequest.getDefaultInstance());
                assertThat(status.getNodesList())
                    .filteredOn(each -> each.getHasControllerSeat() && each.getBroker().getLive())
                    .hasSize(voters);
              }
            });
    return this;
  }

  private static boolean isInSync(PartitionInfo info) {
    return info.hasLeader() && info.getIsrList().containsAll(info.getReplicasList());
  }

  /** Holds a directory for each node, and anything that a test wants to keep. */
  public Path directory() {
    return directory;
  }

  public String logTails(int lines) {
    return nodes().stream()
        .map(node -> "---- " + node.logFile() + "\n" + node.logTail(lines))
        .collect(joining("\n"));
  }

  @Override
  public void close() {
    discard();
    Runtime.getRuntime().removeShutdownHook(cleanUp);
  }

  private synchronized void discard() {
    nodes().forEach(Node::sendKill);
    nodes().forEach(Node::discard);
    links.close();
    Io.run(ports::close);
  }
}
