package dev.quorumlog.it.site;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kafka.Installed;
import dev.quorumlog.it.kafka.KafkaTools;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.operations.Http;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.Finding;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What a site that runs Kafka in production does, with its own file and tools. */
@Slow
class SiteIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @TempDir private static Path directory;
  private static Authority first;

  @BeforeAll
  static void makeKeys() throws Exception {
    first = Authority.create(directory, "first", 10);
  }

  @Test
  void kafkasToolsMakeAUserItsRightsAndItsQuotaAndEachHolds() throws Exception {
    Installed.orSkip("the test of a site's tools");
    Site site = start();
    Map<String, Object> operator = site.inside(first, first.pem());
    Map<String, Object> shop = site.outside("shop", first.pem());
    String as = " --command-config " + site.save(operator);
    try (var tools = new KafkaTools(site.cluster.kafkaBootstrap())) {
      for (String topic : List.of("shop.orders", "shop.secrets")) {
        tools.run("TopicCommand", "--create --topic " + topic + as);
      }
      tools.run("TopicCommand", "--create --topic other --partitions 3" + as);
      tools.run(
          "ConfigCommand", "--alter --user shop --add-config SCRAM-SHA-512=[password=shop]" + as);
      tools.run(
          "AclCommand",
          "--add --allow-principal User:shop --producer --consumer --topic shop. --group shop. --resource-pattern-type prefixed"
              + as);
      tools.run("AclCommand", "--add --deny-principal User:shop --topic shop.secrets" + as);
      tools.run("ConfigCommand", "--alter --user shop --add-config producer_byte_rate=100000" + as);
      assertThat(tools.run("ConfigCommand", "--describe --user shop" + as))
          .contains("producer_byte_rate=100000", "SCRAM-SHA-512");
    }
    assertThat(hosts(operator)).containsExactly("127.0.0.1", "127.0.0.1", "127.0.0.1");
    assertThat(hosts(shop)).containsExactly("localhost", "localhost", "localhost");

    try (var neighbour = new Writers("other", () -> operator);
        var producer = Writers.producer(shop)) {
      assertThatThrownBy(() -> producer.send(new ProducerRecord<>("shop.secrets", "x")).get())
          .hasCauseInstanceOf(TopicAuthorizationException.class);
      IntStream.range(0, 5).forEach(warm -> neighbour.awaitNewConnections());
      Duration alone = neighbour.takeP99();
      Stopwatch watch = Stopwatch.createStarted();
      IntStream.range(0, 3000)
          .mapToObj(any -> producer.send(new ProducerRecord<>("shop.orders", "x".repeat(1000))))
          .toList()
          .forEach(Futures::getUnchecked);
      System.out.printf(
          "3 MB at 100 kB/s took %s. Another user's p99 was %s before, and %s meanwhile.%n",
          watch, alone, neighbour.takeP99());
      assertThat(watch.elapsed()).isGreaterThan(Duration.ofSeconds(19));
    }
    assertThat(consume(shop, "shop.billing")).isEqualTo(3000);
    assertThat(consume(operator, "audit")).isEqualTo(3000);
  }

  @Test
  void certificatesAndTheirAuthorityAreReplacedWithNoFailedWrite() throws Exception {
    Authority second = Authority.create(directory, "second", 365);
    String both = first.pem() + second.pem();
    Site site = start();
    Cluster cluster = site.cluster;
    cluster.createTopic("load", 3, 3);
    assertThat(findings(cluster)).containsOnly(Finding.Kind.CERTIFICATE_ENDING);
    var client = new AtomicReference<>(site.inside(first, both));

    try (var load = new Writers("load", client::get)) {
      Files.writeString(site.keyStore(cluster.node(1)), "not a key store");
      Patience.await("the bad store is reported")
          .until(() -> findings(cluster).contains(Finding.Kind.UNUSABLE_KEYS));
      load.awaitNewConnections();

      site.install(cluster.node(1), first.brokers());
      site.trust(both);
      awaitReloads(cluster, 1);
      cluster.nodes().forEach(node -> site.install(node, second.brokers()));
      awaitReloads(cluster, 2);
      client.set(site.inside(second, second.pem()));
      load.awaitNewConnections();
      site.trust(second.pem());
      awaitReloads(cluster, 3);
      load.awaitNewConnections();

      // Its links are new, so they need the others' new certificates and trust stores.
      cluster.node(3).stop();
      cluster.startAll().awaitWhole();
      load.awaitNewConnections();
    }

    assertThat(findings(cluster)).isEmpty();
    assertThat(Http.metrics(cluster.node(1), ""))
        .hasEntrySatisfying(
            "quorumlog_node_certificate_remaining_seconds{node=\"2\",listener=\"OUTSIDE\"}",
            seconds -> assertThat(seconds).isGreaterThan(360 * 86_400.0));
    assertThatThrownBy(() -> hosts(site.inside(first, both)))
        .hasCauseInstanceOf(SslAuthenticationException.class);
  }

  @Test
  void tlsBetweenNodesIsSwitchedOnByRollingRestarts() throws Exception {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3));
    cluster.createTopic("load", 3, 3);
    Path trusted = Files.writeString(directory.resolve("peers.pem"), first.pem());

    try (var load =
        new Writers("load", () -> Map.of("bootstrap.servers", cluster.kafkaBootstrap()))) {
      for (String stage : List.of("accept", "dial", "require")) {
        for (Node node : cluster.nodes()) {
          node.set("listener.security.protocol.map", "PEER:SSL")
              .set("peer.tls.stage", stage)
              .set("ssl.keystore.location", first.brokers())
              .set("ssl.keystore.password", Authority.PASSWORD)
              .set("ssl.truststore.type", "PEM")
              .set("ssl.truststore.location", trusted)
              .stop();
          cluster.startAll().awaitWhole();
          load.awaitNewConnections();
        }
      }
    }

    cluster.node(3).set("peer.tls.stage", "accept").stop();
    cluster.start(3);
    Patience.throughout(
        Patience.SEVERAL_ELECTIONS,
        () ->
            assertThat(cluster.describe("load").getPartitionsList())
                .as("a node that dials in plaintext stays out")
                .noneMatch(partition -> partition.hasLeader() && partition.getLeader() == 3));
  }

  private static Site start() {
    var site = new Site(CLUSTERS.create(Cluster.brokers(3)), directory, first);
    site.cluster.startAll().awaitWhole();
    var status = ClusterStatusRequest.getDefaultInstance();
    for (Node node : site.cluster.nodes()) {
      Patience.await("format 2").until(() -> node.admin().clusterStatus(status).getFormat() >= 2);
    }
    return site;
  }

  private static void awaitReloads(Cluster cluster, int count) {
    for (Node node : cluster.nodes()) {
      Patience.await(node + " has read its stores again")
          .until(() -> node.output().split("PEER uses its changed", -1).length > count);
    }
  }

  private static List<Finding.Kind> findings(Cluster cluster) {
    return cluster
        .node(1)
        .admin()
        .doctor(DoctorRequest.getDefaultInstance())
        .getFindingsList()
        .stream()
        .map(Finding::getKind)
        .filter(List.of(Finding.Kind.CERTIFICATE_ENDING, Finding.Kind.UNUSABLE_KEYS)::contains)
        .toList();
  }

  private static List<String> hosts(Map<String, Object> client) throws Exception {
    try (Admin admin = Admin.create(client)) {
      return admin.describeCluster().nodes().get().stream().map(node -> node.host()).toList();
    }
  }

  private static int consume(Map<String, Object> client, String group) {
    client.putAll(Map.of("group.id", group, "auto.offset.reset", "earliest"));
    List<String> read = new ArrayList<>();
    try (var consumer =
        new KafkaConsumer<>(client, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of("shop.orders"));
      Patience.await("all records")
          .until(
              () -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> read.add(record.value()));
                return read.size() >= 3000;
              });
    }
    return read.size();
  }
}
