package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Futures;
import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.operations.Http;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.QuorumInfo;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaAlteration.Op;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.quota.ClientQuotaFilterComponent;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Quotas, limits on connections and racks. A time is only ever checked to be long enough. */
class TenantsIT {
  private static final String KILOBYTE = "x".repeat(1000);

  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(2).set("max.connections.per.ip.overrides", "127.0.0.9:2"));

  private final Cluster cluster = CLUSTERS.shared();

  /** The nodes agree on it just after they found their cluster. */
  @BeforeEach
  void awaitFormat() {
    for (Node node : cluster.nodes()) {
      Patience.await("format 2")
          .until(
              () ->
                  node.admin().clusterStatus(ClusterStatusRequest.getDefaultInstance()).getFormat()
                      >= 2);
    }
  }

  @Test
  void aQuotaFromKafkasAdminThrottlesItsClientAloneBothWays() throws Exception {
    cluster.createTopic("metered", "1");
    var entity = new ClientQuotaEntity(Map.of("client-id", "greedy"));
    try (Admin admin = JavaClients.admin(cluster)) {
      alter(admin, entity, new Op("producer_byte_rate", 1e5), new Op("consumer_byte_rate", 1e5));
      assertThatThrownBy(() -> alter(admin, entity, new Op("request_percentage", 50.0)))
          .hasCauseInstanceOf(InvalidRequestException.class);
      assertThatThrownBy(() -> alter(admin, entity, new Op("producer_byte_rate", 0.5)))
          .hasCauseInstanceOf(InvalidRequestException.class);
      assertThat(describe(admin, ClientQuotaFilterComponent.ofEntity("client-id", "greedy")))
          .isEqualTo(Map.of(entity, Map.of("producer_byte_rate", 1e5, "consumer_byte_rate", 1e5)));
      assertThat(describe(admin, ClientQuotaFilterComponent.ofDefaultEntity("client-id")))
          .isEmpty();
    }

    assertThat(produce("modest")).isZero();
    Stopwatch writing = Stopwatch.createStarted();
    assertThat(produce("greedy")).isPositive();
    assertThat(writing.elapsed()).isGreaterThan(Duration.ofSeconds(1));
    try (var consumer = JavaClients.consumer(cluster, "client.id=greedy")) {
      consumer.assign(List.of(new TopicPartition("metered", 0)));
      Stopwatch reading = Stopwatch.createStarted();
      JavaClients.poll(consumer, 1200);
      assertThat(reading.elapsed()).isGreaterThan(Duration.ofSeconds(1));
    }
    assertThat(Http.metrics(cluster.node(1), ""))
        .extractingByKey("quorumlog_throttled_requests_total{quota=\"consumer_byte_rate\"}")
        .isNotEqualTo(0.0);
  }

  @Test
  @Slow
  void aUsersQuotaHoldsForOurClientsAndPlainGrpc() {
    cluster.createTopic("ours", "1");
    Cli cli = cluster.cli();
    quota("set --user ANONYMOUS --produce 100000 --fetch 100000");
    try {
      assertThat(quota("list")).containsPattern("ANONYMOUS +- +- +100000 +100000 +-");
      String lines = String.join("\n", Collections.nCopies(1600, KILOBYTE));
      Stopwatch watch = Stopwatch.createStarted();
      cli.stdin(lines).run("produce", "ours").succeeded();
      var record = PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8(KILOBYTE));
      var one = ProduceRequest.newBuilder().setTopic("ours").addRecords(record).build();
      Patience.await("a write is let through")
          .until(() -> cluster.node(1).log().produce(one) != null);
      assertThat(watch.elapsed()).isGreaterThan(Duration.ofSeconds(5));

      watch.reset().start();
      assertThat(cli.run("consume", "ours", "--from-beginning", "--until-end").succeeded().lines())
          .hasSize(1601);
      var again = FetchRequest.newBuilder().setTopic("ours").build();
      FetchResponse fetched =
          Patience.await("a read is let through")
              .until(() -> cluster.node(1).log().fetch(again), answer -> true);
      assertThat(watch.elapsed()).isGreaterThan(Duration.ofSeconds(5));
      assertThat(fetched.getRecordsCount()).isBetween(1, 1000);
    } finally {
      quota("delete --user ANONYMOUS");
    }
    assertThat(quota("list")).doesNotContain("ANONYMOUS");
  }

  @Test
  void aRestClientPastItsQuotaIsToldSoAndWritesNothing() {
    cluster.createTopic("rest", "1");
    quota("set --client hasty --produce 1");

    assertThat(post("hasty v1").statusCode()).isEqualTo(200);
    HttpResponse<String> refused = post("hasty v2");

    assertThat(refused.statusCode()).isEqualTo(429);
    assertThat(refused.body()).contains("producer_byte_rate");
    assertThat(post("other").body()).contains("\"offset\":1");
  }

  @Test
  @EnabledOnOs(OS.LINUX) // Elsewhere loopback has one address.
  void anAddressIsHeldToItsCountAndItsRate() throws IOException {
    try (Socket first = connect("127.0.0.9");
        Socket second = connect("127.0.0.9");
        Socket third = connect("127.0.0.9")) {
      assertThat(List.of(first, second, third))
          .map(TenantsIT::isServed)
          .containsExactly(true, true, false);
    }

    quota("set --address 127.0.0.8 --connections 1");
    Patience.await("a connection is closed")
        .pollInterval(Duration.ofMillis(1))
        .until(
            () -> {
              try (Socket socket = connect("127.0.0.8")) {
                return !isServed(socket);
              }
            });
  }

  @Test
  @Slow
  void connectionsPastAListenersRateWaitAndAreThenServed() throws IOException {
    Node node =
        CLUSTERS
            .start(Cluster.brokers(1).set("listener.name.http.max.connection.creation.rate", 1))
            .node(1);
    Stopwatch watch = Stopwatch.createStarted();

    for (int count = 0; count < 15; count++) {
      try (var socket = new Socket("127.0.0.1", port(node.httpAddress()))) {
        socket.setSoTimeout((int) Patience.LIMIT.toMillis());
        assertThat(isServed(socket)).isTrue();
      }
    }

    assertThat(watch.elapsed()).isGreaterThan(Duration.ofSeconds(3));
  }

  @Test
  void kafkasAdminSeesTheControllersVoters() throws Exception {
    cluster.awaitWhole();
    try (Admin admin = JavaClients.admin(cluster)) {
      QuorumInfo quorum = admin.describeMetadataQuorum().quorumInfo().get();

      assertThat(quorum.voters()).map(QuorumInfo.ReplicaState::replicaId).containsExactly(1, 2);
      assertThat(quorum.voters()).allMatch(voter -> voter.logEndOffset() >= quorum.highWatermark());
      assertThat(quorum.highWatermark()).isPositive();
      assertThat(quorum.nodes().get(quorum.leaderId()).endpoints().get(0).port())
          .isEqualTo(port(cluster.node(quorum.leaderId()).peerAddress()));
    }
  }

  @Test
  @Slow
  void aConsumerReadsInItsOwnRackAndGoesBackWhenThatFails() {
    Cluster racks =
        CLUSTERS.create(
            Cluster.brokers(3)
                .set(
                    "replica.selector.class",
                    "org.apache.kafka.common.replica.RackAwareReplicaSelector"));
    racks.nodes().forEach(node -> node.set("broker.rack", "zone-" + node.id()));
    racks.startAll().createTopic("near", "1:2:3");
    JavaClients.write(racks, "near", 0, 100);

    try (var consumer = JavaClients.consumer(racks, "client.rack=zone-3")) {
      consumer.assign(List.of(new TopicPartition("near", 0)));
      Patience.await("the follower serves")
          .until(
              () -> {
                consumer.seek(new TopicPartition("near", 0), 0);
                JavaClients.poll(consumer, 100);
                return fetchedBytes(racks.node(3)) > 0;
              });
      double fromLeader = fetchedBytes(racks.node(1));
      JavaClients.write(racks, "near", 100, 200);
      assertThat(JavaClients.values(JavaClients.poll(consumer, 100)))
          .isEqualTo(JavaClients.numbers(100, 200));
      assertThat(fetchedBytes(racks.node(1))).isEqualTo(fromLeader);

      racks.kill(3);
      JavaClients.write(racks, "near", 200, 300);
      assertThat(JavaClients.values(JavaClients.poll(consumer, 100)))
          .isEqualTo(JavaClients.numbers(200, 300));
    }
  }

  private static double fetchedBytes(Node node) {
    return Http.metrics(node, "").get("quorumlog_fetched_bytes_total");
  }

  /** Writes 1.2 MB, and gives the longest throttle time that it was told. */
  private double produce(String clientId) {
    try (var producer = JavaClients.producer(cluster, "client.id=" + clientId)) {
      IntStream.range(0, 1200)
          .mapToObj(any -> producer.send(new ProducerRecord<>("metered", KILOBYTE)))
          .toList()
          .forEach(Futures::getUnchecked);
      for (Map.Entry<MetricName, ? extends Metric> metric : producer.metrics().entrySet()) {
        if (metric.getKey().name().equals("produce-throttle-time-max")) {
          return (Double) metric.getValue().metricValue();
        }
      }
      throw new AssertionError("The producer has no metric of throttle times.");
    }
  }

  private String quota(String arguments) {
    return cluster.cli().run(("quota " + arguments).split(" ")).succeeded().out();
  }

  private HttpResponse<String> post(String agent) {
    return Http.send(
        HttpRequest.newBuilder(
                URI.create("http://" + cluster.node(2).httpAddress() + "/topics/rest"))
            .header("User-Agent", agent)
            .header("Content-Type", "application/vnd.kafka.json.v2+json")
            .POST(
                HttpRequest.BodyPublishers.ofString(
                    "{\"records\":[{\"value\":\"" + KILOBYTE + "\"}]}")));
  }

  private Socket connect(String from) throws IOException {
    var socket =
        new Socket(
            "127.0.0.1", port(cluster.node(1).httpAddress()), InetAddress.getByName(from), 0);
    socket.setSoTimeout((int) Patience.LIMIT.toMillis());
    return socket;
  }

  private static boolean isServed(Socket socket) {
    try {
      socket
          .getOutputStream()
          .write(
              ByteString.copyFromUtf8("GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n")
                  .toByteArray());
      return socket.getInputStream().read() >= 0;
    } catch (IOException reset) {
      return false;
    }
  }

  private static int port(String address) {
    return Integer.parseInt(address.substring(address.indexOf(':') + 1));
  }

  private static void alter(Admin admin, ClientQuotaEntity entity, Op... changes) throws Exception {
    admin
        .alterClientQuotas(List.of(new ClientQuotaAlteration(entity, List.of(changes))))
        .all()
        .get();
  }

  private static Map<ClientQuotaEntity, Map<String, Double>> describe(
      Admin admin, ClientQuotaFilterComponent only) throws Exception {
    return admin
        .describeClientQuotas(ClientQuotaFilter.containsOnly(List.of(only)))
        .entities()
        .get();
  }
}
