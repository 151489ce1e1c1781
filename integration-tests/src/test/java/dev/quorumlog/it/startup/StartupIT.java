package dev.quorumlog.it.startup;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ObjectArrays;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Starts that are mistakes: each is refused in a line, and disturbs nothing. */
class StartupIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(2));

  private final Cluster cluster = CLUSTERS.shared();

  /** Node 1 of a cluster of its own, with its own ports and directory, not yet started. */
  private Node other;

  @BeforeEach
  void makeAnotherNode() {
    other = CLUSTERS.create(Cluster.brokers(1)).node(1);
  }

  @Test
  void aPortInUseIsNamedAndNoStoreIsMade() {
    String taken = cluster.node(1).grpcAddress();
    other.set(
        "listeners",
        "KAFKA://%s,GRPC://%s,HTTP://%s,PEER://%s"
            .formatted(other.kafkaAddress(), taken, other.httpAddress(), other.peerAddress()));

    assertRefused("Cannot listen on GRPC://" + taken, "Address already in use");
    assertThat(other.dataDirectory().resolve("db")).doesNotExist();
  }

  @Test
  void aDirectoryInUseIsRefusedNamingItsProcess() {
    Node owner = cluster.node(1);
    other.set("log.dirs", owner.dataDirectory());

    assertRefused(owner.dataDirectory().toString(), Long.toString(owner.pid()));
    assertTakesWrites();
  }

  @Test
  void aSecondBrokerWithALiveIdIsRefusedNamingBoth() throws IOException {
    Node first = cluster.node(1);
    other.set("controller.quorum.voters", voters());

    assertRefused("Node 1 is already running", first.peerAddress(), other.peerAddress());
    assertThat(other.dataDirectory().resolve("db")).doesNotExist();
    assertTakesWrites();
  }

  @Test
  void aDirectoryOfAnotherClusterOrBrokerIsRefusedUntouched() throws IOException {
    String theirs = foundAndStopOther();
    Map<Path, String> before = contents(other.dataDirectory());

    other.set("controller.quorum.voters", voters());
    assertRefused("belongs to cluster " + theirs, "in cluster " + clusterOf(cluster.node(1)));
    other.set("broker.id", 7);
    assertRefused("belongs to broker 1, but this is broker 7");

    assertThat(contents(other.dataDirectory())).isEqualTo(before);
    assertTakesWrites();
  }

  @Test
  void theOnlyCopyIsNotSetAsideWhenNothingOfItCanBeRead() throws IOException {
    foundAndStopOther();
    Io.deleteTree(other.dataDirectory().resolve("db/mirror"));
    Files.writeString(other.dataDirectory().resolve("db/CURRENT"), "garbage");

    assertRefused("is damaged", "no other node has a copy");
    assertThat(other.dataDirectory().resolve("damaged-1")).doesNotExist();
  }

  @Test
  void aRestartRightAfterAKillIsNotTakenForASecondBroker() {
    cluster.node(2).kill().start();

    cluster.awaitReady();
    assertTakesWrites();
  }

  @Test
  void aNodeOnAnEmptyDirectoryWaitsForInitWhichWorksOnce() {
    other.start();
    Patience.await("it says why it waits").until(() -> other.output().contains("cluster init"));
    String[] init = {"cluster", "init", "--config", other.settingsFile().toString()};
    assertThat(cluster.cli().run(init).exitedWith(1).err()).contains(Long.toString(other.pid()));
    other.kill();

    foundAndStopOther();
    assertThat(cluster.cli().run(init).exitedWith(1).err()).contains("already has a store");

    String[] once = ObjectArrays.concat(init, "--once=" + other.directory().resolve("done"));
    cluster.cli().run(once).succeeded();
    other.wipe();
    cluster.cli().run(once).succeeded();
    assertThat(other.dataDirectory()).doesNotExist();
  }

  private String foundAndStopOther() {
    cluster
        .cli()
        .run("cluster", "init", "--set=broker.id=1", "--set=log.dirs=" + other.dataDirectory())
        .succeeded();
    other.start().log().produce(oneRecord());
    String clusterId = clusterOf(other);
    assertThat(other.stop()).isZero();
    return clusterId;
  }

  private void assertRefused(String... words) {
    int printedBefore = Files.exists(other.logFile()) ? other.output().length() : 0;
    assertThat(other.launch().awaitExit()).isEqualTo(1);
    assertThat(other.output().substring(printedBefore)).contains(words).doesNotContain("\tat ");
  }

  private void assertTakesWrites() {
    assertThat(cluster.node(1).log().produce(oneRecord()).getResults(0).getOffset())
        .isNotNegative();
  }

  private String voters() throws IOException {
    Properties settings = new Properties();
    try (var file = Files.newBufferedReader(cluster.node(1).settingsFile())) {
      settings.load(file);
    }
    return settings.getProperty("controller.quorum.voters");
  }

  private static String clusterOf(Node node) {
    return node.log().metadata(MetadataRequest.getDefaultInstance()).getClusterId();
  }

  private static ProduceRequest oneRecord() {
    return ProduceRequest.newBuilder()
        .setTopic("probe")
        .addRecords(PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8("v")))
        .build();
  }

  /** Leaves out the lock, which holds the id of the process that last took it. */
  private static Map<Path, String> contents(Path directory) throws IOException {
    Map<Path, String> digests = new TreeMap<>();
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        digests.put(file, Hashing.sha256().hashBytes(Files.readAllBytes(file)).toString());
      }
    }
    digests.remove(directory.resolve("lock"));
    return digests;
  }
}
