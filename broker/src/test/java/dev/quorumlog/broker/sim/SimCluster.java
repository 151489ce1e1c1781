package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.node.FoundingPermit;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Batches;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.RecoverClusterRequest;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ReplicaList;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/**
 * Whole nodes on a simulated network, disks and clocks, with every invariant checked after every
 * step. Nothing happens between calls: time passes only in the methods that wait.
 *
 * <pre>{@code
 * var cluster = SimCluster.start(Shape.of(3, 1));
 * var log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());
 * cluster.kill(log.leader());
 * log.write(Acks.ACKS_ALL, 10);
 * }</pre>
 */
public final class SimCluster {
  /** How long a script waits, in simulated time, for what it expects. */
  static final int PATIENCE_MILLIS = 60_000;

  final Shape shape;
  final EventQueue time = new EventQueue();
  final Trace trace;
  final Tally tally = new Tally();
  final Invariants invariants = new Invariants(this);

  long acceptedJobs;

  private final Dice dice;
  private final NavigableMap<Integer, SimNode> nodes = new TreeMap<>();
  private final List<SimDisk> disks = new ArrayList<>();
  private final NavigableMap<Long, SimTopic> topics = new TreeMap<>();
  private final List<SimBatch> batches = new ArrayList<>();
  private final Map<Long, SimDisk> disksByIncarnation = new HashMap<>();
  private final Connection script;
  private Consumer<SimNode> turningPoints = node -> {};
  private boolean rough;
  private boolean tearsWrites;
  private boolean mayBeRecovered;
  private long replicaMessages;

  SimCluster(Shape shape, Dice dice, Trace.Detail detail, PrintStream out) {
    this.shape = shape;
    this.dice = dice;
    trace = new Trace(time, detail, out);
    for (int id : shape.nodeIds()) {
      nodes.put(id, new SimNode(this, id, dice.fork()));
    }
    FoundingPermit.grant(node(shape.voterIds().get(0)).disk().store);
    script = new Connection(this, "script", 100, PATIENCE_MILLIS);
  }

  /** A running cluster. {@code -Dsim.trace=STORY} or {@code EVERYTHING} prints what it does. */
  public static SimCluster start(Shape shape) {
    Trace.Detail detail = Trace.Detail.valueOf(System.getProperty("sim.trace", "NOTHING"));
    SimCluster cluster = new SimCluster(shape, new Dice(1), detail, System.out);
    cluster.startAll();
    cluster.awaitReady();
    return cluster;
  }

  /** A running cluster that is too large to check after every step, and is there to be counted. */
  static SimCluster startUnchecked(Shape shape) {
    SimCluster cluster = new SimCluster(shape, new Dice(1), Trace.Detail.NOTHING, System.out);
    cluster.invariants.switchOff();
    cluster.time.allowEvents(Long.MAX_VALUE);
    cluster.startAll();
    cluster.awaitReady();
    return cluster;
  }

  /** Starts those of these nodes that are not running. */
  public void start(int... ids) {
    for (int id : ids) {
      if (!node(id).isRunning()) {
        trace.story(() -> "start n" + id);
        node(id).start();
      }
    }
  }

  public void startAll() {
    nodes.keySet().forEach(this::start);
  }

  /** SIGKILL. */
  public void kill(int... ids) {
    for (int id : ids) {
      trace.story(() -> "kill n" + id);
      node(id).exit(false);
    }
  }

  /** Drops unsynced writes, and closes no connection. */
  public void cutPower(int... ids) {
    for (int id : ids) {
      trace.story(() -> "cut the power of n" + id);
      node(id).exit(true);
    }
  }

  /** SIGTERM. The process exits some time later. */
  public void stop(int id) {
    trace.story(() -> "stop n" + id);
    node(id).stop();
  }

  /** SIGSTOP or SIGCONT. */
  public void setPaused(int id, boolean paused) {
    trace.story(() -> (paused ? "pause n" : "resume n") + id);
    node(id).setPaused(paused);
  }

  /** Kills a node and gives it an empty disk. Returns the action that puts the old one back. */
  public Runnable wipe(int id) {
    trace.story(() -> "wipe n" + id);
    SimNode node = node(id);
    SimDisk old = node.disk();
    node.exit(false);
    node.mount(newDisk(node));
    return () -> {
      trace.story(() -> "put an old disk back in n" + id);
      node.exit(false);
      node.mount(old);
    };
  }

  /** Kills a node whose store has lost more than it can mend, and so takes a new incarnation. */
  void salvage(int id, int lostWrites, List<IndexLoss.Part> lostParts) {
    SimDisk old = node(id).disk();
    wipe(id);
    trace.story(() -> "salvage n%d without %d writes and %s".formatted(id, lostWrites, lostParts));
    node(id).disk().salvage(old, lostWrites, lostParts);
  }

  /** No sync of this node ends for a while. */
  public void stallDisk(int id, int millis) {
    trace.story(() -> "stall the disk of n" + id + " for " + millis + " ms");
    node(id).disk().stall(millis);
  }

  /** Cuts one direction of one link. */
  public void cut(int from, int to) {
    trace.story(() -> "cut n" + from + " -> n" + to);
    node(from).linkTo(node(to)).setState(SimLink.State.DROPPING);
  }

  /** Cuts every link of a node, both ways. */
  public void isolate(int id) {
    for (int other : nodes.keySet()) {
      if (other != id) {
        cut(id, other);
        cut(other, id);
      }
    }
  }

  /** Mends every link. */
  public void heal() {
    trace.story(() -> "heal every link");
    for (SimNode from : nodes()) {
      for (SimNode to : nodes()) {
        from.linkTo(to).congest(0);
        from.linkTo(to).setState(SimLink.State.OPEN);
      }
    }
  }

  public long nowMillis() {
    return time.nowMillis();
  }

  public void runFor(long millis) {
    time.runUntil(() -> false, millis);
  }

  /** Lets time pass until the condition, which may make calls, holds. */
  public void await(String what, BooleanSupplier condition) {
    if (!eventually(condition, PATIENCE_MILLIS)) {
      throw new Violation("what is awaited happens", what);
    }
  }

  /** Waits until every running node serves. */
  public void awaitReady() {
    await(
        "every node is ready",
        () -> nodes().stream().allMatch(node -> node.isReady() || !node.isRunning()));
  }

  /** Makes a call and waits for its answer. A refusal is thrown as a RefusedException. */
  public <Q extends Message, R extends Message> R call(
      int node, Operation<Q, R> operation, Q request) {
    return this.<R>waitFor(reply -> script.call(node(node), operation, request, reply));
  }

  /** Makes a call on the first broker that runs. */
  public <Q extends Message, R extends Message> R call(Operation<Q, R> operation, Q request) {
    await("a broker runs", () -> !runningBrokers().isEmpty());
    return call(runningBrokers().get(0).id, operation, request);
  }

  /** Creates a topic of one partition on these brokers, and waits until all are in sync. */
  public SimPartition createTopic(String name, List<Integer> brokers, Map<String, String> configs) {
    NewTopic.Builder wanted =
        NewTopic.newBuilder()
            .setName(name)
            .addAssignment(ReplicaList.newBuilder().addAllBrokers(brokers))
            .putAllConfigs(new TreeMap<>(configs));
    CreatedTopic created =
        call(
                AdminOperations.CREATE_TOPICS,
                CreateTopicsRequest.newBuilder().addTopics(wanted).build())
            .getTopics(0);
    if (created.hasRefusal()) {
      throw new RefusedException(created.getRefusal());
    }
    SimPartition partition = new SimPartition(this, addTopic(created, configs), 0);
    partition.awaitInSync(brokers.size());
    return partition;
  }

  /** Runs {@code cluster recover} on a node. From then on, any group may lose records. */
  public RecoverClusterResponse recover(int node) {
    allowRecovery();
    return call(node, AdminOperations.RECOVER_CLUSTER, RecoverClusterRequest.getDefaultInstance());
  }

  /** How many Raft messages have been sent. */
  public long replicaMessages() {
    return replicaMessages;
  }

  boolean eventually(BooleanSupplier condition, long limitMillis) {
    long end = nowMillis() + limitMillis;
    for (int pauseMillis = 5; !condition.getAsBoolean(); pauseMillis += 5) {
      if (nowMillis() >= end) {
        return false;
      }
      runFor(Math.min(pauseMillis, 250));
    }
    return true;
  }

  <R> R waitFor(Consumer<Reply<R>> send) {
    List<R> results = new ArrayList<>();
    List<Refusal> refusals = new ArrayList<>();
    send.accept(Reply.of(results::add, refusals::add));
    time.runUntil(() -> !results.isEmpty() || !refusals.isEmpty(), 2L * PATIENCE_MILLIS);
    if (results.isEmpty()) {
      throw new RefusedException(refusals.get(0));
    }
    return results.get(0);
  }

  Connection script() {
    return script;
  }

  SimNode node(int id) {
    return Objects.requireNonNull(nodes.get(id), () -> "there is no node " + id);
  }

  Collection<SimNode> nodes() {
    return nodes.values();
  }

  List<SimNode> runningBrokers() {
    return shape.brokerIds().stream()
        .map(this::node)
        .filter(node -> node.isRunning() && !hasLeft(node))
        .toList();
  }

  /** Whether it has been decommissioned, and so sends clients elsewhere. */
  boolean hasLeft(SimNode node) {
    SimNode controller = leaderOf(GroupId.CONTROLLER);
    if (controller == null || controller == node) {
      return false;
    }
    NodeRecord record = controller.replica(GroupId.CONTROLLER).services().metadata().node(node.id);
    return record != null
        && record.getRemoved()
        && diskOf(new ReplicaId(node.id, record.getInfo().getIncarnation(), 0)) == node.disk();
  }

  /** The running node that leads a group in the highest term, if any. */
  SimNode leaderOf(GroupId group) {
    SimNode leader = null;
    long term = -1;
    for (SimNode node : nodes()) {
      Replica replica = node.replica(group);
      if (replica != null && replica.raft().isLeader() && replica.raft().term() > term) {
        leader = node;
        term = replica.raft().term();
      }
    }
    return leader;
  }

  SimDisk newDisk(SimNode owner) {
    SimDisk disk = new SimDisk(this, owner, disks.size(), dice.fork());
    disks.add(disk);
    return disk;
  }

  boolean hasWipedDisk() {
    return disks.size() > nodes.size();
  }

  /** The disk on which a replica of that incarnation was last seen, if any. */
  SimDisk diskOf(ReplicaId replica) {
    return disksByIncarnation.get(replica.incarnation());
  }

  void seenOn(SimDisk disk, ReplicaId replica) {
    disksByIncarnation.put(replica.incarnation(), disk);
  }

  SimTopic addTopic(CreatedTopic created, Map<String, String> configs) {
    SimTopic topic =
        new SimTopic(
            created.getName(),
            created.getId(),
            created.getPartitions(),
            created.getReplicationFactor(),
            configs);
    topics.put(topic.id, topic);
    return topic;
  }

  List<SimTopic> topics() {
    return List.copyOf(topics.values());
  }

  /** Makes a batch. The builder gets the batch's number, for {@link SimBatch#value}. */
  SimBatch newBatch(SimTopic topic, int partition, IntFunction<BatchBuilder> builder) {
    int number = batches.size();
    batches.add(new SimBatch(topic, partition, number, builder.apply(number).build()));
    return batches.get(number);
  }

  /** The batch that an entry holds. Dead letters are made by a broker, and so are new here. */
  SimBatch batchIn(GroupId group, ByteString payload) {
    if (Batches.records(payload).get(0).headers().stream()
        .noneMatch(header -> header.key().startsWith("__dlq."))) {
      return batches.get((int) SimBatch.numberOf(payload));
    }
    SimTopic topic = topics.get(group.topic());
    var letters = new SimBatch(topic, group.partition(), batches.size(), payload.toByteArray());
    letters.attempted();
    batches.add(letters);
    return letters;
  }

  List<SimBatch> batches() {
    return batches;
  }

  void allowRecovery() {
    mayBeRecovered = true;
  }

  boolean mayBeRecovered() {
    return mayBeRecovered;
  }

  /** Nothing is written to a topic whose creation was not acknowledged, so nothing is promised. */
  boolean mayBeOverridden(GroupId group) {
    SimTopic topic = topics.get(group.topic());
    return mayBeRecovered
        || (group.holdsRecords() && (topic == null || topic.mayBeOverridden(group.partition())));
  }

  /** Whether the network and the disks have their occasional slow moments. */
  boolean isRough() {
    return rough;
  }

  /** Whether a power loss may leave the last write with damaged entries. */
  boolean tearsWrites() {
    return tearsWrites;
  }

  void setTearsWrites(boolean tears) {
    tearsWrites = tears;
  }

  void setRough(boolean isRough) {
    rough = isRough;
  }

  /** Sets who hears that a node has just been elected, or changed a membership or a generation. */
  void onTurningPoint(Consumer<SimNode> listener) {
    turningPoints = listener;
  }

  void turningPoint(SimNode node) {
    turningPoints.accept(node);
  }

  void replicaMessageSent() {
    replicaMessages++;
  }
}
