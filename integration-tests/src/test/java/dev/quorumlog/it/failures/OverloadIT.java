package dev.quorumlog.it.failures;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.BatchStream;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Values;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.NewTopic;
import io.grpc.Context;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** More than brokers on 256 MB heaps can take. After each test they are up, small and unchanged. */
@Slow
@NeedsMachine
class OverloadIT {
  static final long RESIDENT_LIMIT_BYTES = 768L << 20;
  private static final int MEBIBYTE = 1 << 20;

  /** What a batch of one record adds to its value, rounded up. */
  private static final int FRAMING_BYTES = 100;

  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(3).onMachines().set("auto.leader.rebalance.enable", false));

  private final Cluster cluster = CLUSTERS.shared();
  private final Closer held = Closer.create();
  private String topic;
  private List<Integer> epochs;

  @BeforeEach
  void createTopic() {
    topic = "t" + System.nanoTime();
    cluster.createTopic(topic, "1:2:3,2:3:1,3:1:2");
    epochs = Leaders.epochs(cluster, topic);
  }

  @AfterEach
  void brokersAreUpAndSmallAndHeldNoElection() throws IOException {
    held.close();
    cluster.nodes().forEach(node -> node.machine().repairDisk());
    for (Node node : cluster.nodes()) {
      node.requireRunning();
      System.out.printf(
          "Peak resident memory of %s: %d MiB%n", node, node.peakResidentBytes() >> 20);
      assertThat(node.output()).doesNotContain("OutOfMemoryError", "OutOfDirectMemoryError");
      assertThat(node.peakResidentBytes()).isLessThan(RESIDENT_LIMIT_BYTES);
    }
    new Ledger(cluster, topic).append(1);
    assertThat(Leaders.epochs(cluster, topic)).isEqualTo(epochs);
  }

  @Test
  void producersFasterThanTheDiskArePushedBack() {
    cluster.nodes().forEach(node -> node.machine().slowSyncs(Duration.ofMillis(200)));
    ByteString batch = batchOf(MEBIBYTE - FRAMING_BYTES);
    Node leader = cluster.leader(topic, 0);
    var answers = new ArrayList<CompletableFuture<Answer>>();
    // More than two heaps' worth, sent without waiting for any answer.
    for (int producer = 0; producer < 20; producer++) {
      try (var stream = new BatchStream(leader)) {
        for (int i = 0; i < 30; i++) {
          answers.add(stream.send(new Partition(topic, 0), batch));
        }
      }
    }
    List<Answer> done =
        answers.stream().map(CompletableFuture::join).filter(Answer::isDone).toList();
    assertThat(done).isNotEmpty().map(Answer::offset).doesNotHaveDuplicates();
  }

  @Test
  void consumersThatStopReadingHoldNobodyUp() throws IOException {
    var ledger = new Ledger(cluster, topic);
    for (int i = 0; i < 50; i++) {
      ledger.append(100, 10_000);
    }
    Node leader = cluster.leader(topic, 0);
    var tails = Context.current().withCancellation();
    held.register(tails);
    for (int consumer = 0; consumer < 100; consumer++) {
      tails.run(() -> leader.log().tail(Logs.request(ledger.partition()).build()));
      var socket = connect(leader.kafkaAddress());
      for (int i = 0; i < 10; i++) {
        socket.getOutputStream().write(kafkaFetch(topic));
      }
    }
    othersAreServed();
    ledger.verify();
  }

  @Test
  void twoThousandConnectionsAreHeld() throws IOException {
    Node node = cluster.node(1);
    byte[] emptySettingsFrame = {0, 0, 0, 4, 0, 0, 0, 0, 0};
    for (int i = 0; i < 1000; i++) {
      Socket kafka = connect(node.kafkaAddress());
      // ApiVersions v0, with no client id.
      kafka
          .getOutputStream()
          .write(
              ByteBuffer.allocate(14)
                  .putInt(10)
                  .putShort((short) 18)
                  .putShort((short) 0)
                  .putInt(i)
                  .putShort((short) -1)
                  .array());
      var answer = new DataInputStream(kafka.getInputStream());
      assertThat(ByteBuffer.wrap(answer.readNBytes(answer.readInt())).getInt()).isEqualTo(i);

      Socket grpc = connect(node.grpcAddress());
      grpc.getOutputStream().write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII));
      grpc.getOutputStream().write(emptySettingsFrame);
      assertThat(grpc.getInputStream().read()).isNotNegative();
    }
    othersAreServed();
  }

  @Test
  void requestsAtEachSizeLimitAreTakenAndLargerOnesRefused() throws IOException {
    String roomy = topic + "-roomy";
    cluster.createTopic(roomy, "1:2:3", "max.message.bytes=" + 64 * MEBIBYTE);
    assertLimit(topic, MEBIBYTE);
    assertLimit(roomy, 64 * MEBIBYTE);

    var tooMany = CreateTopicsRequest.newBuilder().setValidateOnly(true);
    IntStream.range(0, 10_000)
        .forEach(i -> tooMany.addTopics(NewTopic.newBuilder().setName("many" + i)));
    assertThat(cluster.node(1).admin().createTopics(tooMany.build()).getTopicsList())
        .hasSize(10_000)
        .noneMatch(created -> created.getRefusal().getCodeValue() != 0);
    tooMany.addTopics(NewTopic.newBuilder().setName("one-more"));
    assertThatThrownBy(() -> cluster.node(1).admin().createTopics(tooMany.build()))
        .hasMessageContaining("10");

    Socket kafka = connect(cluster.node(1).kafkaAddress());
    new DataOutputStream(kafka.getOutputStream()).writeInt(Integer.MAX_VALUE);
    assertThat(kafka.getInputStream().read()).as("the connection is closed").isEqualTo(-1);
  }

  private void assertLimit(String limited, int limitBytes) {
    var ledger = new Ledger(cluster, limited);
    ledger.append(1, limitBytes - FRAMING_BYTES);
    ledger.append(1, limitBytes - FRAMING_BYTES);
    try (var stream = new BatchStream(cluster.leader(limited, 0))) {
      assertThat(stream.send(ledger.partition(), batchOf(limitBytes)).join().error())
          .isEqualTo("MESSAGE_TOO_LARGE");
    }
    cluster.awaitInSync(limited);
    ledger.verify();
  }

  private void othersAreServed() {
    String other = topic + "-other";
    cluster.createTopic(other, 3, 3);
    try (var load = new Workload(cluster, other)) {
      load.expiringAfter(Duration.ofSeconds(30)).addEveryListener();
      Patience.throughout(Duration.ofSeconds(10), load::awaitProgress);
      load.verify();
      assertThat(load.history().all(Event.Write.class))
          .as("writes that failed or expired")
          .filteredOn(write -> write.outcome() != Event.Outcome.DONE)
          .isEmpty();
    }
  }

  private Socket connect(String address) throws IOException {
    var target = HostAndPort.fromString(address);
    var socket = held.register(new Socket(target.getHost(), target.getPort()));
    socket.setSoTimeout((int) Patience.LIMIT.toMillis());
    return socket;
  }

  private static ByteString batchOf(int valueBytes) {
    var value = ByteString.copyFrom(Values.of("large", valueBytes));
    return new BatchBuilder().append(System.currentTimeMillis(), null, value).buildShared();
  }

  /** Fetch v4 for all that partition 0 holds. */
  private static byte[] kafkaFetch(String topic) {
    var frame = ByteBuffer.allocate(57 + topic.length());
    frame.putInt(frame.capacity() - 4);
    // Key, version, correlation id and no client id.
    frame.putShort((short) 1).putShort((short) 4).putInt(0).putShort((short) -1);
    // Replica id, wait, fewest bytes, most bytes and isolation level.
    frame.putInt(-1).putInt(0).putInt(1).putInt(Integer.MAX_VALUE).put((byte) 0);
    frame.putInt(1).putShort((short) topic.length()).put(topic.getBytes(US_ASCII));
    return frame.putInt(1).putInt(0).putLong(0).putInt(Integer.MAX_VALUE).array();
  }
}
