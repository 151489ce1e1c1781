package dev.quorumlog.broker.transport.peer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import dev.quorumlog.broker.transport.descriptors.PeerConnections;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.HelloResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Node 1 sends to node 2 over loopback. */
class PeerLinksTest {
  private static final long BOOT = 77;
  private static final int QUEUE_BYTES = 4 << 20;

  private final Sockets sockets = Sockets.open("test", 2);
  private final Deque<AutoCloseable> opened = new ArrayDeque<>(List.of(sockets));
  private final Recorder sender = new Recorder();
  private final Recorder receiver = new Recorder();
  private final AtomicReference<String> receiverCluster = new AtomicReference<>("ours");

  @AfterEach
  void closeAll() throws Exception {
    for (AutoCloseable next : opened) {
      next.close();
    }
  }

  @Test
  void messagesSentWhileConnectingArriveInOrderWithNoReset() throws IOException {
    PeerNetwork network = connect(listen(2, 0).port(), "ours");
    List<PeerMessage> messages = new Messages(1).some(5000);

    network.send(2, messages);

    soon().until(() -> receiver.messages.size() == messages.size());
    assertThat(List.copyOf(receiver.messages)).isEqualTo(messages);
    assertThat(sender.events).isEmpty();
  }

  @Test
  void theLargestBatchPassesThoughItIsAboveTheQueuesLimit() throws IOException {
    PeerMessage largest = Messages.append(1, 64 << 20);

    connect(listen(2, 0).port(), "ours").send(2, List.of(largest));

    soon().until(() -> !receiver.messages.isEmpty());
    assertThat(largest.equals(receiver.messages.peek())).isTrue();
  }

  @Test
  void aReceiverThatFallsBehindCostsMessagesButNoHeartbeats() throws IOException {
    receiver.holds = true;
    PeerNetwork network = connect(listen(2, 0).port(), "ours");
    PeerMessage message = Messages.append(1, 256 << 10);
    for (int i = 0; i < 400; i++) {
      network.send(2, List.of(message));
    }
    network.heartbeat(2, heartbeat(""));
    soon().until(() -> receiver.events.contains("heartbeat"));

    receiver.release();

    soon().until(() -> sender.events.contains("reset 2"));
    assertThat(receiver.messages.size()).isLessThan(400);
  }

  @Test
  void aRestartedReceiverIsFoundAgainAndTheLossReported() throws IOException {
    PeerServer first = listen(2, 0);
    int port = first.port();
    PeerNetwork network = connect(port, "ours");
    network.send(2, List.of(Messages.append(1, 10)));
    soon().until(() -> receiver.messages.size() == 1);

    first.close();
    listen(2, port);

    soon().until(() -> sender.events.contains("reset 2"));
    network.send(2, List.of(Messages.append(2, 10)));
    soon().until(() -> receiver.messages.contains(Messages.append(2, 10)));
  }

  @Test
  void theEndOfAHeartbeatStreamNamesItsBoot() throws IOException {
    PeerNetwork network = connect(listen(2, 0).port(), "ours");
    network.heartbeat(2, heartbeat("ours"));
    soon().until(() -> receiver.events.contains("heartbeat"));

    network.disconnect(2);

    soon().until(() -> receiver.events.contains("broken 1 " + BOOT));
  }

  @Test
  void aConnectionThatNeverAnswersIsReplaced() throws IOException {
    try (var silent = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
      silent.setSoTimeout(30_000);
      connect(silent.getLocalPort(), "ours", 1000);
      List<Socket> accepted = new ArrayList<>();
      while (accepted.size() < 4) {
        accepted.add(silent.accept());
      }
      opened.addAll(accepted);

      accepted.get(0).setSoTimeout(30_000);
      assertThat(accepted.get(0).getInputStream().readAllBytes()).startsWith('P', 'R', 'I');
    }
  }

  @Test
  void anotherClustersStreamsAreRefusedUntilTheIdsAgree() throws IOException {
    receiverCluster.set("theirs");
    PeerServer server = listen(2, 0);
    PeerNetwork network = connect(server.port(), "ours");
    network.send(2, List.of(Messages.append(1, 10)));
    network.heartbeat(2, heartbeat("ours"));
    soon().during(Duration.ofMillis(500)).until(() -> receiver.events.isEmpty());
    assertThat(receiver.messages).isEmpty();
    assertThat(server.firstContact()).isNotDone();

    receiverCluster.set("ours");

    soon().until(() -> receiver.events.contains("heartbeat"));
  }

  @Test
  void aSenderThatLaterJoinsAnotherClusterIsCutOff() throws IOException {
    PeerNetwork network = connect(listen(2, 0).port(), "");
    network.heartbeat(2, heartbeat(""));
    soon().until(() -> receiver.events.contains("heartbeat"));

    network.heartbeat(2, heartbeat("theirs"));

    soon().until(() -> receiver.events.size() == 2);
    assertThat(receiver.events).containsExactly("heartbeat", "broken 1 " + BOOT);
  }

  @Test
  void anotherNodeAtTheAddressGetsNothing() throws IOException {
    connect(listen(3, 0).port(), "ours").heartbeat(2, heartbeat("ours"));

    soon().during(Duration.ofMillis(500)).until(() -> receiver.events.isEmpty());
  }

  @Test
  void helloIsAnsweredByANodeAndIsEmptyWhereThereIsNone() throws IOException {
    PeerServer server = listen(2, 0);
    HostAndPort address = HostAndPort.fromParts("127.0.0.1", server.port());
    assertThat(Hello.ask(sockets, address, 1, 30_000).join().orElseThrow().getNodeId())
        .isEqualTo(2);

    server.close();

    assertThat(Hello.ask(sockets, address, 1, 30_000).join()).isEmpty();
  }

  private PeerServer listen(int node, int port) throws IOException {
    HelloResponse hello = HelloResponse.newBuilder().setNodeId(node).build();
    var server =
        new PeerServer(
            new LocalPeer(node, 2, receiverCluster::get),
            HostAndPort.fromParts("127.0.0.1", port),
            sockets,
            new PeerConnections(new DescriptorBudget(1024)),
            request -> CompletableFuture.completedFuture(hello));
    server.deliverTo(receiver, from -> {});
    opened.push(server);
    return server;
  }

  private PeerNetwork connect(int port, String cluster) {
    return connect(port, cluster, 60_000);
  }

  private PeerNetwork connect(int port, String cluster, int silenceMillis) {
    var self = new LocalPeer(1, 1, () -> cluster);
    var network = new PeerNetwork(self, sockets, sender, QUEUE_BYTES, silenceMillis);
    opened.push(network);
    network.connect(2, "127.0.0.1:" + port);
    return network;
  }

  private static Heartbeat heartbeat(String cluster) {
    return Heartbeat.newBuilder().setNodeId(1).setBootId(BOOT).setClusterId(cluster).build();
  }

  private static ConditionFactory soon() {
    return await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(10));
  }

  private static final class Recorder implements PeerEvents {
    final Queue<String> events = new ConcurrentLinkedQueue<>();
    final Queue<PeerMessage> messages = new ConcurrentLinkedQueue<>();
    final List<Runnable> held = new ArrayList<>();
    volatile boolean holds;

    @Override
    public void heartbeat(Heartbeat heartbeat) {
      events.add("heartbeat");
    }

    @Override
    public synchronized void messages(int from, List<PeerMessage> more, Runnable handled) {
      messages.addAll(more);
      if (holds) {
        held.add(handled);
      } else {
        handled.run();
      }
    }

    synchronized void release() {
      holds = false;
      held.forEach(Runnable::run);
    }

    @Override
    public void linkBroken(int node, long bootId) {
      events.add("broken " + node + " " + bootId);
    }

    @Override
    public void linkReset(int node) {
      events.add("reset " + node);
    }
  }
}
