package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Futures;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.ListOffsetsRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * The documented cut-over from a real Kafka, while the mirror and brokers on both sides are killed.
 */
@Slow
class MoveFromKafkaIT {
  private static final List<String> CODECS = List.of("gzip", "snappy", "lz4", "zstd");
  private static final List<String> READ_BY_GROUPS =
      List.of("plain", "compressed", "transactional");
  private static final ClientQuotaEntity ANN = new ClientQuotaEntity(Map.of("user", "ann"));
  private static final AclBinding RULE =
      new AclBinding(
          new ResourcePattern(ResourceType.TOPIC, "pl", PatternType.PREFIXED),
          new AccessControlEntry("User:ann", "*", AclOperation.READ, AclPermissionType.DENY));

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @TempDir Path directory;
  private final AtomicInteger rounds = new AtomicInteger();
  private final Map<String, List<String>> consumed = new ConcurrentHashMap<>();
  private volatile boolean stopping;
  private Cluster cluster;
  private String kafka;
  private Process mirror;

  @BeforeAll
  static void needsKafka() {
    Installed.orSkip("the move from Apache Kafka");
  }

  @Test
  void everythingGoesOnHereWhereItStoppedThere() throws Exception {
    Map<String, String> settings =
        Map.of(
            "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users", "User:ANONYMOUS",
            "share.coordinator.state.topic.replication.factor", "1",
            "share.coordinator.state.topic.min.isr", "1",
            "share.coordinator.state.topic.num.partitions", "1",
            "log.cleaner.backoff.ms", "200");
    try (var apache = new ApacheKafka(directory, "", settings)) {
      cluster = CLUSTERS.start(Cluster.brokers(3).set("group.initial.rebalance.delay.ms", 0));
      kafka = apache.awaitAddress();
      prepareSource();
      assertThat(mirror("run --dry-run").out()).contains("trimmed", "1 ACL rules and 2 quotas");
      moveUnderLoad(apache);
    } finally {
      stopping = true;
      if (mirror != null) {
        mirror.destroyForcibly();
      }
    }
    assertSetUpAsAtTheSource();
    goOnHere();
  }

  private void prepareSource() throws Exception {
    try (Admin admin = admin(kafka);
        var producer = producer(kafka, Map.of())) {
      List<NewTopic> topics = new ArrayList<>();
      for (String name :
          List.of("plain", "compressed", "transactional", "trimmed", "empty", "inputs", "counts")) {
        topics.add(new NewTopic(name, name.equals("plain") ? 3 : 1, (short) 1));
      }
      Map<String, String> compact =
          Map.of(
              "cleanup.policy", "compact",
              "segment.ms", "500",
              "min.cleanable.dirty.ratio", "0.01",
              "delete.retention.ms", "500");
      topics.add(new NewTopic("compacted", 1, (short) 1).configs(compact));
      admin.createTopics(topics).all().get();
      for (String value : JavaClients.numbers(0, 100)) {
        producer.send(new ProducerRecord<>("trimmed", value));
      }
      producer.flush();
      var trimmed = new TopicPartition("trimmed", 0);
      admin.deleteRecords(Map.of(trimmed, RecordsToDelete.beforeOffset(42))).all().get();
      admin.createAcls(List.of(RULE)).all().get();
      var limits =
          List.of(
              new ClientQuotaAlteration.Op("producer_byte_rate", 1e6),
              new ClientQuotaAlteration.Op("request_percentage", 50.0));
      admin.alterClientQuotas(List.of(new ClientQuotaAlteration(ANN, limits))).all().get();
      var earliest = new ConfigEntry("share.auto.offset.reset", "earliest");
      admin
          .incrementalAlterConfigs(
              Map.of(
                  new ConfigResource(ConfigResource.Type.GROUP, "workers"),
                  List.of(new AlterConfigOp(earliest, AlterConfigOp.OpType.SET))))
          .all()
          .get();
      Patience.await("the share coordinator")
          .ignoreExceptions()
          .untilAsserted(
              () -> admin.alterShareGroupOffsets("workers", Map.of(trimmed, 50L)).all().get());
    }
  }

  private void moveUnderLoad(ApacheKafka apache) throws Exception {
    try (Program streams = streams(kafka)) {
      var writers = CompletableFuture.runAsync(this::write, task -> new Thread(task).start());
      var readers = CompletableFuture.runAsync(this::consumeSome, task -> new Thread(task).start());
      startMirror();
      awaitMoreCopied();
      mirror.destroyForcibly().waitFor();
      startMirror();
      awaitMoreCopied();
      cluster.leader("plain", 0).kill();
      awaitMoreCopied();
      cluster.startAll();
      apache.killAndStart();
      awaitMoreCopied();
      mirror.destroyForcibly().waitFor();
      cluster.leader("transactional", 0).kill().start();
      startMirror();
      awaitMoreCopied();

      stopping = true;
      writers.get();
      readers.get();
      Patience.await("Streams has counted all at the source")
          .until(() -> readAll(kafka, "counts").size() == rounds.get());
    }
    // The application was killed, so its last transaction may take its timeout to end.
    Patience.await("the promotion").untilAsserted(() -> mirror("promote --all-topics"));
    assertThat(mirror("verify").out()).contains("are the same on both sides");
    assertThat(Files.readString(directory.resolve("mirror.log")))
        .contains("request_percentage")
        .doesNotContain("is stopped", "Unexpected");
    for (String topic : READ_BY_GROUPS) {
      assertThat(readAll(cluster.kafkaBootstrap(), topic)).hasSameSizeAs(readAll(kafka, topic));
    }
  }

  private void assertSetUpAsAtTheSource() throws Exception {
    assertThat(cluster.describe("plain").getReplicationFactor()).isEqualTo(3);
    assertThat(cluster.describe("plain").getMinInsyncReplicas()).isEqualTo(2);
    assertThat(cluster.describe("plain").getConfigsMap()).containsEntry("retention.ms", "-1");
    assertThat(readAll(cluster.kafkaBootstrap(), "trimmed"))
        .isEqualTo(JavaClients.numbers(42, 100));
    assertThat(readAll(cluster.kafkaBootstrap(), "empty")).isEmpty();
    try (Admin admin = admin(cluster.kafkaBootstrap())) {
      assertThat(admin.describeAcls(AclBindingFilter.ANY).values().get()).containsExactly(RULE);
      assertThat(admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get())
          .isEqualTo(Map.of(ANN, Map.of("producer_byte_rate", 1e6)));
    }
    try (var ours =
        dev.quorumlog.client.Admin.create(ConnectionSettings.of(cluster.grpcBootstrap()))) {
      assertThat(new Groups(ours).positions("workers").get(0).getStartOffset()).isEqualTo(50);
      assertThat(ours.listGroupSettings().getGroups(0).getSettingsMap())
          .isEqualTo(Map.of("share.auto.offset.reset", "earliest"));
    }
  }

  private void goOnHere() throws IOException {
    String here = cluster.kafkaBootstrap();
    int total = rounds.get() + 20;
    try (var writers = new Writers(here)) {
      while (rounds.get() < total) {
        writers.writeRound();
      }
    }
    for (String topic : READ_BY_GROUPS) {
      List<String> seen = consumed.get(topic);
      assertThat(seen).as("read of %s at the source", topic).isNotEmpty();
      try (var consumer = consumer(here, Map.of("group.id", "reads-" + topic))) {
        consumer.subscribe(List.of(topic));
        seen.addAll(JavaClients.values(JavaClients.poll(consumer, total - seen.size())));
      }
      assertThat(seen).as(topic).containsExactlyInAnyOrderElementsOf(JavaClients.numbers(0, total));
    }
    // It starts with no local state, so its counts can only come from the mirrored changelog.
    try (Program streams = streams(here)) {
      Patience.await("Streams has counted all")
          .until(() -> readAll(here, "counts").size() >= total);
    }
    assertThat(readAll(here, "counts"))
        .containsExactlyInAnyOrderElementsOf(JavaClients.numbers(0, total));
  }

  /** Each round gives its number to every topic, and is acknowledged before the next. */
  private final class Writers implements AutoCloseable {
    private final List<KafkaProducer<String, String>> byCodec = new ArrayList<>();
    private final KafkaProducer<String, String> plain;
    private final KafkaProducer<String, String> transactional;

    Writers(String address) {
      plain = producer(address, Map.of());
      CODECS.forEach(codec -> byCodec.add(producer(address, Map.of("compression.type", codec))));
      transactional = producer(address, Map.of("transactional.id", "payer"));
      transactional.initTransactions();
    }

    void writeRound() {
      int round = rounds.get();
      String value = Integer.toString(round);
      Stream.of(
              plain.send(new ProducerRecord<>("plain", value, value)),
              plain.send(new ProducerRecord<>("inputs", value)),
              plain.send(
                  new ProducerRecord<>(
                      "compacted", "k" + round % 7, round % 5 == 0 ? null : value)),
              byCodec.get(round % CODECS.size()).send(new ProducerRecord<>("compressed", value)))
          .toList()
          .forEach(Futures::getUnchecked);
      transactional.beginTransaction();
      Futures.getUnchecked(transactional.send(new ProducerRecord<>("transactional", "aborted")));
      transactional.abortTransaction();
      transactional.beginTransaction();
      transactional.send(new ProducerRecord<>("transactional", value));
      transactional.commitTransaction();
      rounds.incrementAndGet();
    }

    @Override
    public void close() {
      Iterables.concat(byCodec, List.of(plain, transactional)).forEach(KafkaProducer::close);
    }
  }

  private void write() {
    try (var writers = new Writers(kafka)) {
      Patience.await("the writers are stopped")
          .forever()
          .pollInterval(Duration.ofMillis(50))
          .until(
              () -> {
                writers.writeRound();
                return stopping;
              });
    }
  }

  /** A record counts as read once its offset is committed. */
  private void consumeSome() {
    Map<String, KafkaConsumer<String, String>> consumers =
        Maps.toMap(
            READ_BY_GROUPS,
            topic ->
                consumer(
                    kafka,
                    Map.of(
                        "group.id",
                        "reads-" + topic,
                        "group.protocol",
                        topic.equals("plain") ? "consumer" : "classic")));
    consumers.forEach((topic, consumer) -> consumer.subscribe(List.of(topic)));
    while (!stopping) {
      consumers.forEach(
          (topic, consumer) -> {
            var records = consumer.poll(JavaClients.POLL);
            if (!records.isEmpty()) {
              consumer.commitSync(records.nextOffsets(), Patience.LIMIT);
              List<String> seen = consumed.computeIfAbsent(topic, first -> new ArrayList<>());
              records.forEach(record -> seen.add(record.value()));
            }
          });
    }
    consumers.values().forEach(KafkaConsumer::close);
  }

  private void awaitMoreCopied() {
    int goal = rounds.get() + 10;
    Patience.await("the mirror copies on")
        .failFast(() -> !mirror.isAlive())
        .until(() -> !cluster.describe("inputs").hasRefusal() && copiedInputs() >= goal);
  }

  private long copiedInputs() {
    var request = ListOffsetsRequest.newBuilder();
    request.addQueriesBuilder().setTopic("inputs");
    return cluster.anyBroker().log().listOffsets(request.build()).getAnswers(0).getOffset();
  }

  private void startMirror() throws IOException {
    String command =
        "mirror run --interval 1 --from %s --bootstrap-server %s"
            .formatted(kafka, cluster.grpcBootstrap());
    mirror =
        Cli.process(List.of("-Xmx128m"), List.of(command.split(" ")))
            .redirectErrorStream(true)
            .redirectOutput(
                ProcessBuilder.Redirect.appendTo(directory.resolve("mirror.log").toFile()))
            .start();
  }

  private Cli.Result mirror(String command) {
    return cluster.cli().run(("mirror " + command + " --from " + kafka).split(" ")).succeeded();
  }

  private Program streams(String address) throws IOException {
    Path jars = Installed.path("streams");
    Assumptions.assumeTrue(Files.exists(jars), "stock-clients/install-frameworks has not run");
    return new Program(
        directory,
        List.of(
            Checkout.java().toString(),
            "-Xmx256m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Djava.io.tmpdir=" + directory,
            "-cp",
            Installed.path("kafka") + "/*:" + jars + "/*",
            Checkout.root()
                .resolve("integration-tests/stock-clients/exactly-once/StreamsCounter.java")
                .toString(),
            address,
            "inputs",
            "counts",
            Files.createTempDirectory(directory, "state").toString()));
  }

  private static List<String> readAll(String address, String topic) {
    try (var consumer = consumer(address, Map.of())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream()
              .map(info -> new TopicPartition(topic, info.partition()))
              .toList();
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      List<ConsumerRecord<String, String>> records = new ArrayList<>();
      Patience.await("the end of " + topic)
          .until(
              () -> {
                consumer.poll(JavaClients.POLL).forEach(records::add);
                return partitions.stream()
                    .allMatch(each -> consumer.position(each) >= ends.get(each));
              });
      return JavaClients.values(records);
    }
  }

  private static Admin admin(String address) {
    return Admin.create(Map.of("bootstrap.servers", address));
  }

  private static KafkaProducer<String, String> producer(String address, Map<String, String> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.put("bootstrap.servers", address);
    settings.put("max.block.ms", Patience.LIMIT.toMillis());
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private static KafkaConsumer<String, String> consumer(String address, Map<String, String> more) {
    Map<String, Object> settings = new HashMap<>(more);
    settings.put("bootstrap.servers", address);
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    settings.put("enable.auto.commit", false);
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }
}
