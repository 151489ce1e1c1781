package dev.quorumlog.raft;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedSet;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * One group, for tests that read as scripts. After each line of a script, all that needs no time
 * has happened; time passes only in {@link #elapse} and {@link #settle}.
 */
final class Scenario {
  static final ReplicaId A = new ReplicaId(1, 1, 0);
  static final ReplicaId B = new ReplicaId(2, 2, 0);
  static final ReplicaId C = new ReplicaId(3, 3, 0);
  static final ReplicaId D = new ReplicaId(4, 4, 0);
  static final ReplicaId E = new ReplicaId(5, 5, 0);
  static final int LAG_MILLIS = 3000;

  record Sent(ReplicaId from, ReplicaId to, RaftMessage message) {}

  final ScriptedController controller;
  Target target;
  long now = 1;

  private final Map<ReplicaId, ScriptedNode> nodes = new TreeMap<>();
  private final Set<Set<ReplicaId>> cuts = new HashSet<>();
  private final Deque<Sent> inFlight = new ArrayDeque<>();
  private final List<Sent> sent = new ArrayList<>();
  private Predicate<Sent> lost = message -> false;

  private Scenario(int minCopies, ReplicaId... voters) {
    ImmutableSortedSet<ReplicaId> all = ImmutableSortedSet.copyOf(voters);
    target = target(minCopies, 0, voters);
    controller = new ScriptedController(all, this::reachesController);
    Quorum quorum = target.inSyncRule() ? new Quorum.InSync(all) : new Quorum.Majority(all);
    for (ReplicaId voter : voters) {
      nodes.put(voter, new ScriptedNode(this, voter, Membership.of(quorum)));
    }
    nodes.values().forEach(ScriptedNode::start);
  }

  /** A group under the majority rule, led by its first voter. */
  static Scenario of(ReplicaId... voters) {
    return withMinimum(voters.length / 2 + 1, voters);
  }

  /** A group under the rule that this min.insync.replicas takes, led by its first voter. */
  static Scenario withMinimum(int minCopies, ReplicaId... voters) {
    Scenario scenario = new Scenario(minCopies, voters).settle();
    assertThat(scenario.leaders()).containsExactly(voters[0]);
    return scenario.forgetMessages();
  }

  ScriptedNode node(ReplicaId replica) {
    return nodes.get(replica);
  }

  Raft raft(ReplicaId replica) {
    return node(replica).raft;
  }

  List<ReplicaId> leaders() {
    return running().filter(node -> node.raft.isLeader()).map(node -> node.id).toList();
  }

  /** Appends a value at a replica that leads. */
  Entry propose(ReplicaId leader, String value) {
    Entry entry =
        raft(leader)
            .leadership()
            .propose(Entry.Kind.COMMAND, Position.START, ByteString.copyFromUtf8(value));
    run();
    return entry;
  }

  boolean isCommitted(Entry entry) {
    return running()
        .anyMatch(
            node ->
                node.raft.commitIndex() >= entry.index()
                    && node.raft.log().termAt(entry.index()) == entry.term());
  }

  /** The proposed values on a replica's disk. */
  List<String> stored(ReplicaId replica) {
    return values(node(replica).disk.entries.values());
  }

  static List<String> values(Collection<Entry> entries) {
    return entries.stream()
        .filter(entry -> entry.kind() == Entry.Kind.COMMAND)
        .map(entry -> entry.payload().toStringUtf8())
        .toList();
  }

  /** The messages of one kind that a replica has sent since {@link #forgetMessages}. */
  <M extends RaftMessage> List<M> sentBy(ReplicaId from, Class<M> kind) {
    return sent.stream()
        .filter(message -> message.from.equals(from) && kind.isInstance(message.message))
        .map(message -> kind.cast(message.message))
        .toList();
  }

  Scenario forgetMessages() {
    sent.clear();
    return this;
  }

  /** Loses the messages that match, in place of any earlier choice. Nobody is told. */
  Scenario lose(Predicate<Sent> which) {
    lost = which;
    return run();
  }

  Scenario cut(ReplicaId one, ReplicaId other) {
    cuts.add(Set.of(one, other));
    return reconsider();
  }

  Scenario isolate(ReplicaId replica) {
    nodes.keySet().stream()
        .filter(other -> !other.equals(replica))
        .forEach(other -> cuts.add(Set.of(replica, other)));
    return reconsider();
  }

  Scenario heal() {
    cuts.clear();
    lost = message -> false;
    return reconsider();
  }

  Scenario holdDisk(ReplicaId replica) {
    node(replica).disk.held = true;
    return this;
  }

  Scenario releaseDisk(ReplicaId replica) {
    node(replica).disk.held = false;
    return run();
  }

  Scenario crash(ReplicaId... replicas) {
    for (ReplicaId replica : replicas) {
      node(replica).raft = null;
    }
    return reconsider();
  }

  /** Starts replicas from their disks. One that the group has never had starts empty. */
  Scenario start(ReplicaId... replicas) {
    for (ReplicaId replica : replicas) {
      nodes.computeIfAbsent(replica, id -> new ScriptedNode(this, id, Membership.UNKNOWN)).start();
    }
    return reconsider();
  }

  /** Tells every replica what the group should look like. */
  Scenario steerTo(int minCopies, ReplicaId... voters) {
    target = target(minCopies, target.version() + 1, voters);
    return reconsider();
  }

  /** Moves a replica's base up to its commit index. */
  Scenario trim(ReplicaId replica) {
    Raft raft = raft(replica);
    raft.log().rebase(raft.commitIndex(), Position.START);
    raft.log().evictThrough(raft.commitIndex());
    return run();
  }

  /** Lets enough time pass for any election or retry. */
  Scenario settle() {
    return elapse(2500);
  }

  Scenario elapse(long millis) {
    long end = now + millis;
    for (run(); now < end; run()) {
      now = Math.min(end, running().mapToLong(node -> node.wakeAt).min().orElse(end));
    }
    return this;
  }

  Scenario run() {
    boolean busy = true;
    for (int rounds = 0; busy; rounds++) {
      assertThat(rounds).as("rounds with no time passing").isLessThan(10_000);
      busy = controller.work() | !inFlight.isEmpty();
      while (!inFlight.isEmpty()) {
        Sent next = inFlight.remove();
        if (bootSeenBy(next.from, next.to) != 0 && !lost.test(next)) {
          raft(next.to).receive(next.from, next.message);
        }
      }
      for (ScriptedNode node : nodes.values()) {
        busy |= node.work();
      }
    }
    return this;
  }

  void send(Sent message) {
    sent.add(message);
    inFlight.add(message);
  }

  long bootSeenBy(ReplicaId viewer, ReplicaId replica) {
    ScriptedNode node = nodes.get(replica);
    boolean cut = !viewer.equals(replica) && cuts.contains(Set.of(viewer, replica));
    return node == null || node.raft == null || cut ? 0 : node.boot;
  }

  private boolean reachesController(ReplicaId replica) {
    long cutLinks = cuts.stream().filter(cut -> cut.contains(replica)).count();
    return raft(replica) != null && cutLinks < nodes.size() - 1;
  }

  private Scenario reconsider() {
    running().forEach(node -> node.raft.reconsider());
    return run();
  }

  private Stream<ScriptedNode> running() {
    return nodes.values().stream().filter(node -> node.raft != null);
  }

  private static Target target(int minCopies, long version, ReplicaId... voters) {
    return new Target(
        ImmutableList.copyOf(voters),
        ImmutableList.of(),
        minCopies,
        Target.needsInSyncRule(voters.length, minCopies),
        LAG_MILLIS,
        version);
  }
}
