package dev.quorumlog.it.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Admin;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.ClusterSpec;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.TopicInfo;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A mirror that keeps running, a locked source, and a standby site. */
@Slow
class MirrorCommandsIT {
  private static final long HOUR = Duration.ofHours(1).toMillis();

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @TempDir Path scratch;
  private final List<Process> mirrors = new ArrayList<>();

  @AfterEach
  void endMirrors() {
    mirrors.forEach(Process::destroyForcibly);
  }

  @Test
  void twoMirrorsFollowEveryChangeAndThePromotionWaitsForTheWriters() throws IOException {
    Pair pair = pairOf(Cluster.brokers(1));
    Site source = pair.source();
    Site target = pair.target();
    source.create("app.first");
    source.create("other");
    source.write("app.first", "a=1", "b=2");
    String metrics = target.cluster().spareAddress();
    follow(pair, "--topic-pattern app\\..* --group-pattern mine.* --json --metrics " + metrics);
    follow(pair, "--topic-pattern app\\..* --group-pattern mine.*");
    Patience.await("the first topic").until(() -> target.end("app.first") == 2);

    source.create("app.second");
    source.ok("topic alter app.first --partitions 3 --config retention.ms=-1");
    source.trim("app.first", 1);
    source.commit("mine", "app.first", 2);
    source.commit("theirs", "app.first", 2);
    for (int i = 0; i < 50; i++) {
      source.write("app.second", "k=" + i);
    }

    Patience.await("every change")
        .untilAsserted(
            () -> {
              TopicInfo first = target.cluster().describe("app.first");
              assertThat(first.getPartitionsCount()).isEqualTo(3);
              assertThat(first.getConfigsMap()).containsEntry("retention.ms", "-1");
              assertThat(target.start("app.first")).isEqualTo(1);
              assertThat(target.committed("mine", "app.first")).isEqualTo(2);
              assertThat(target.read("app.second")).isEqualTo(source.read("app.second"));
              assertThat(target.copies("app.second").get(0).hasProgress()).isTrue();
              assertThat(URI.create("http://" + metrics + "/metrics").toURL().openStream())
                  .asString(StandardCharsets.UTF_8)
                  .contains("quorumlog_mirror_lag_offsets{topic=\"app.second\"} 0");
            });
    assertThat(target.has("other")).isFalse();
    assertThat(target.committed("theirs", "app.first")).isEqualTo(-1);
    assertThat(Files.readString(scratch.resolve("0.out"))).contains("\"lag_offsets\":0");

    var promotion = CompletableFuture.supplyAsync(() -> pair.mirror("promote --all-topics"));
    Patience.await("the promotion ends")
        .until(
            () -> {
              source.write("app.second", "late=1");
              return promotion.isDone();
            });
    assertThat(promotion.join().exitedWith(1).err())
        .contains("still being written to: app.second-0");
    assertThat(pair.promote("--all-topics").succeeded().err()).contains("not mirrored: other");
    pair.mirror("verify").succeeded();
    assertThat(mirrors).allMatch(Process::isAlive);
  }

  @Test
  void aLimitedMirrorReportsItsLag() throws IOException {
    Pair pair = pairOf(Cluster.brokers(1));
    pair.source().create("big");
    for (int i = 0; i < 100; i++) {
      pair.source().write("big", "k=" + "v".repeat(10_000));
    }

    follow(pair, "--max-bytes-per-second 10000");

    Patience.await("a report")
        .until(
            () ->
                pair.target().copies("big").stream()
                    .anyMatch(copy -> copy.getProgress().getLagOffsets() > 0));
    Patience.await("an estimate")
        .until(() -> Files.readString(scratch.resolve("0.out")).contains(" s left"));
  }

  @Test
  void twoThousandPartitionsFitASmallHeap() throws IOException {
    Pair pair = pairOf(Cluster.brokers(1));
    pair.source().cluster().createTopic("wide", 2000, 1);
    String lines =
        IntStream.range(0, 20_000).mapToObj(i -> i + ":v\n").collect(Collectors.joining());
    pair.source()
        .cluster()
        .cli()
        .stdin(lines)
        .run("produce", "wide", "--key-separator", ":")
        .succeeded();

    follow(pair, "");

    Patience.await("no lag")
        .failFast(() -> !mirrors.get(0).isAlive())
        .until(() -> Files.readString(scratch.resolve("0.out")).contains("no lag"));
    pair.promote("wide").succeeded();
    assertThat(pair.verify("wide").succeeded().out()).contains("2000 of 2000", "20000 offsets");
  }

  @Test
  void aStandbyTakesOverFromALostSiteAndHandsBack() throws IOException {
    Pair pair = pairOf(Cluster.brokers(1));
    Site first = pair.source();
    Site second = pair.target();
    first.create("orders");
    var old = RestoreBatchesRequest.newBuilder().setTopic("orders").setTimeMs(Long.MAX_VALUE);
    byte[] from1970 = new BatchBuilder().append(1, ByteString.copyFromUtf8("a"), null).build();
    old.addBatches(ByteString.copyFrom(from1970))
        .addAppendTimesMs(System.currentTimeMillis() - 5 * HOUR - 60_000);
    first.cluster().anyBroker().admin().restoreBatches(old.build());
    pair.copy("orders").succeeded();
    var read = PartitionRead.newBuilder().setTopic("orders").setWithAges(true).build();
    assertThat(second.cluster().anyBroker().admin().readBatches(read).getAgesMs(0) / HOUR)
        .as("the age that it has at the source, whatever its timestamp")
        .isEqualTo(5);
    first.cluster().kill(1);

    assertThat(pair.promote("--all-topics").exitedWith(1).err()).contains("add --force");
    assertThat(pair.promote("--all-topics --force").succeeded().err())
        .contains("orders-0 from offset 1 is missing here");

    second.write("orders", "b=2");
    first.cluster().startAll();
    Pair back = new Pair(second, first);
    back.copy("orders").exitedWith(1);
    back.copy("orders --take-over").succeeded();
    first.produce("orders").exitedWith(1);
    back.promote("orders").succeeded();
    assertThat(first.read("orders")).containsExactly("0:a", "1:b=2");
  }

  @Test
  void aWrongPasswordOrAMissingRightIsNamedAndThenRulesAndQuotasCome() throws IOException {
    Pair pair =
        pairOf(
            Cluster.brokers(1)
                .set("listener.security.protocol.map", "KAFKA:SASL_PLAINTEXT")
                .set("super.users", "User:ANONYMOUS"));
    Site source = pair.source();
    Site target = pair.target();
    source.create("secret");
    source.write("secret", "a=1");
    source.cluster().cli().stdin("the-right-one\n").run("user", "create", "ann").succeeded();
    source.ok("quota set --user bob --produce 1000");

    assertThat(pair.copy("secret").exitedWith(1).err()).contains("security.protocol");
    assertThat(pair.copy("secret" + signedIn("a-wrong-one")).exitedWith(1).err())
        .contains("SASL_AUTHENTICATION_FAILED", "the source refused")
        .doesNotContain("a-wrong-one");
    String copy = "secret" + signedIn("the-right-one");
    assertThat(pair.copy(copy).exitedWith(1).err()).contains("lacks the Describe right");
    source.ok("acl grant ann --write --topic secret");
    assertThat(pair.copy(copy).exitedWith(1).err())
        .contains("lacks the Read right on topic secret");
    source.ok("acl grant ann --read --topic secret");
    assertThat(pair.copy(copy).exitedWith(1).err())
        .contains("CLUSTER_AUTHORIZATION_FAILED", "--without-access");
    assertThat(target.has("secret")).isFalse();

    source.ok("acl grant ann --read --cluster");
    assertThat(pair.copy(copy).succeeded().err()).contains("passwords cannot be copied", "ann");

    assertThat(target.read("secret")).containsExactly("0:a=1");
    try (Admin there = source.admin();
        Admin here = target.admin()) {
      var all = AclFilter.getDefaultInstance();
      assertThat(here.access().describeAcls(all).getRulesList())
          .isNotEmpty()
          .hasSameElementsAs(there.access().describeAcls(all).getRulesList());
      assertThat(here.describeQuotas()).isEqualTo(there.describeQuotas());
    }
  }

  private String signedIn(String password) throws IOException {
    String properties =
        """
        security.protocol=SASL_PLAINTEXT
        sasl.mechanism=SCRAM-SHA-512
        sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
          username="ann" password="%s";
        """;
    return " --from-config "
        + Files.writeString(
            scratch.resolve(password.length() + ".properties"), properties.formatted(password));
  }

  private static Pair pairOf(ClusterSpec source) {
    return new Pair(new Site(CLUSTERS.start(source)), new Site(CLUSTERS.start(Cluster.brokers(1))));
  }

  private void follow(Pair pair, String options) throws IOException {
    String command =
        "mirror run --interval 0.2 --from %s --bootstrap-server %s %s"
            .formatted(
                pair.source().cluster().kafkaBootstrap(),
                pair.target().cluster().grpcBootstrap(),
                options);
    mirrors.add(
        Cli.process(List.of("-Xmx128m"), List.of(command.split(" ")))
            .redirectErrorStream(true)
            .redirectOutput(scratch.resolve(mirrors.size() + ".out").toFile())
            .start());
  }
}
