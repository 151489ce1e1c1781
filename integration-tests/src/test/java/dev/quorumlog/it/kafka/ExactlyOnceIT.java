package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.Gson;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Others' transactional programs, as they are released. {@link Copying} says what they face. */
@Slow
class ExactlyOnceIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();
  private final String bootstrap = cluster.kafkaBootstrap();
  @TempDir private Path directory;

  @BeforeAll
  static void needClients() {
    Installed.orSkip("the tests of others' transactional programs");
  }

  @Test
  void kafkaStreamsCountsEachInputOnce() throws IOException {
    try (var copying = new Copying(cluster, "streams")) {
      String jars = compile("StreamsCounter", "kafka", "streams");
      copying.start(java(jars, "StreamsCounter", job(copying))).verifyThroughKills();
    }
  }

  @Test
  void flinksSinkWritesEachInputOnceAcrossRestores() throws IOException {
    try (var copying = new Copying(cluster, "flink")) {
      String jars = compile("FlinkJob", "flink");
      copying.start(java(jars, "FlinkJob", job(copying))).verifyThroughKills();
      assertThat(copying.printed()).contains("Restoring ");
    }
  }

  @Test
  void kafkasCopierCopiesEachInputOnce() {
    try (var copying = new Copying(cluster, "copier")) {
      String arguments =
          ("--broker-list %s --input-topic %s --input-partition 0 --output-topic %s"
                  + " --transactional-id copier --consumer-group copier --transaction-size 20"
                  + " --enable-random-aborts --group-mode --use-group-metadata")
              .formatted(bootstrap, copying.input, copying.output);
      String tool = "org.apache.kafka.tools.TransactionalMessageCopier";
      copying.start(java(jars("kafka"), tool, arguments.split(" "))).verifyThroughKills();
    }
  }

  @Test
  void librdkafkaCopiesEachInputOnce() {
    Path python = Installed.path("conda/bin/python");
    assumeTrue(Files.exists(python), "micromamba did not install it");
    copyWith(python.toString(), "copy_topic.py", "librdkafka");
  }

  @Test
  void kafkaJsCopiesEachInputOnce() {
    copyWith("node", "copy_topic.js", "kafkajs");
  }

  @Test
  void aConnectSourceWritesEachInputOnce() throws IOException {
    try (var copying = new Copying(cluster, "connect")) {
      String address = "http://" + cluster.spareAddress();
      Path worker = directory.resolve("worker.properties");
      Files.writeString(
          worker,
          """
          bootstrap.servers=%s
          listeners=%s
          group.id=connect
          exactly.once.source.support=enabled
          key.converter=org.apache.kafka.connect.storage.StringConverter
          value.converter=org.apache.kafka.connect.storage.StringConverter
          config.storage.topic=connect-configs
          offset.storage.topic=connect-offsets
          offset.storage.partitions=2
          status.storage.topic=connect-status
          status.storage.partitions=1
          scheduled.rebalance.max.delay.ms=0
          plugin.discovery=service_load
          """
              .formatted(bootstrap, address));
      String jars = compile("TopicSource", "kafka");
      Path services = Files.createDirectories(directory.resolve("classes/META-INF/services"));
      Files.writeString(
          services.resolve("org.apache.kafka.connect.source.SourceConnector"), "TopicSource");
      copying.start(
          java(jars, "org.apache.kafka.connect.cli.ConnectDistributed", worker.toString()));
      put(
          address + "/connectors/copy/config",
          Map.of(
              "connector.class",
              "TopicSource",
              "exactly.once.support",
              "required",
              "bootstrap",
              bootstrap,
              "input",
              copying.input,
              "output",
              copying.output));
      copying.verifyThroughKills();
    }
  }

  @Test
  void kafkasTransactionsToolShowsAnOpenTransactionAndAbortsIt() throws Exception {
    cluster.createTopic("tool", 1, 3);
    try (var tools = new KafkaTools(bootstrap);
        var producer =
            JavaClients.producer(
                cluster, "transactional.id=stuck", "transaction.timeout.ms=600000");
        var consumer = JavaClients.consumer(cluster, "isolation.level=read_committed")) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(new ProducerRecord<>("tool", "aborted")).get();
      JavaClients.write(cluster, "tool", 0, 1);
      String tool = "TransactionsCommand";
      String partition = " --topic tool --partition 0";

      assertThat(tools.run(tool, "list")).containsPattern("stuck\\s+\\d+\\s+\\d+\\s+Ongoing");
      assertThat(tools.run(tool, "describe --transactional-id stuck"))
          .containsPattern("stuck.*Ongoing\\s+600000.*tool-0");
      assertThat(tools.run(tool, "describe-producers" + partition))
          .as("a transaction that starts at offset 0")
          .containsPattern("(?m)\\s0\\s*$");
      assertThat(tools.run(tool, "find-hanging --max-transaction-timeout 0" + partition).lines())
          .as("only headings, since the coordinator knows the transaction")
          .hasSize(1);

      tools.run(tool, "abort --start-offset 0" + partition);
      consumer.assign(List.of(new TopicPartition("tool", 0)));
      assertThat(JavaClients.values(JavaClients.poll(consumer, 1))).containsExactly("0");
      assertThatThrownBy(producer::commitTransaction).isInstanceOf(KafkaException.class);
    }
  }

  private void copyWith(String interpreter, String script, String name) {
    try (var copying = new Copying(cluster, name)) {
      copying
          .start(List.of(interpreter, source(script), bootstrap, copying.input, copying.output))
          .verifyThroughKills();
    }
  }

  private String[] job(Copying copying) throws IOException {
    Path state = Files.createDirectory(directory.resolve("state"));
    return new String[] {bootstrap, copying.input, copying.output, state.toString()};
  }

  /** Compiles a program against jars that the build never sees, and gives its class path. */
  private String compile(String name, String... installed) {
    String jars = jars(installed);
    String classes = directory.resolve("classes").toString();
    String[] arguments = {"-proc:none", "-cp", jars, "-d", classes, source(name + ".java")};
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    return classes + ":" + jars;
  }

  private static String jars(String... installed) {
    return Stream.of(installed)
        .map(Installed::path)
        .flatMap(
            path -> {
              assumeTrue(Files.exists(path), "stock-clients/install-frameworks has not run");
              return Io.list(path).stream();
            })
        .map(Path::toString)
        .filter(file -> file.endsWith(".jar"))
        .collect(Collectors.joining(":"));
  }

  private static String source(String name) {
    return Checkout.root()
        .resolve("integration-tests/stock-clients/exactly-once/" + name)
        .toString();
  }

  private List<String> java(String classPath, String mainClass, String... arguments) {
    var command = new ArrayList<>(List.of(Checkout.java().toString(), "-cp", classPath));
    command.addAll(List.of("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of("-Djava.io.tmpdir=" + directory, mainClass));
    command.addAll(List.of(arguments));
    return command;
  }

  private static void put(String address, Map<String, String> body) {
    var request =
        HttpRequest.newBuilder(URI.create(address))
            .header("Content-Type", "application/json")
            .PUT(HttpRequest.BodyPublishers.ofString(new Gson().toJson(body)))
            .build();
    HttpClient client = HttpClient.newHttpClient();
    Patience.await("Connect takes the connector")
        .ignoreException(ConnectException.class)
        .untilAsserted(
            () -> {
              var answer = client.send(request, HttpResponse.BodyHandlers.ofString());
              assertThat(answer.statusCode()).as(answer.body()).isIn(200, 201);
            });
  }
}
