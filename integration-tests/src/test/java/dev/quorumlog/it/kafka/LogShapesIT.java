package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.LogShape.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.it.groups.Subscriber;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.operations.Http;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.SubscribeRequest;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every consumer reads every {@link LogShape} to its end, commits that, and then rests. */
class LogShapesIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("log.retention.check.interval.ms", 200));

  /** Several times as long as any of these consumers lets a fetch wait. */
  private static final Duration REST = Duration.ofMillis(600);

  private final Cluster cluster = CLUSTERS.shared();
  private final List<String> read = new ArrayList<>();
  @TempDir private Path directory;

  @BeforeAll
  static void makeShapes() {
    LogShape.make(CLUSTERS.shared());
  }

  @Test
  void kafkasJavaConsumer() {
    try (var consumer =
        JavaClients.consumer(cluster, "group.id=java", "auto.commit.interval.ms=100")) {
      consumer.subscribe(List.of(TOPIC));
      awaitEndAndRest(
          "java",
          () ->
              consumer.poll(JavaClients.POLL).forEach(one -> note(one.partition(), one.offset())));
    }
    assertReadAll();
  }

  @Test
  void ourJavaConsumer() {
    try (var consumer =
        Consumer.builder(ConnectionSettings.of(cluster.grpcBootstrap()))
            .group("ours")
            .autoOffsetReset(OffsetReset.EARLIEST)
            .autoCommitInterval(JavaClients.POLL)
            .build()) {
      consumer.subscribe(List.of(TOPIC));
      awaitEndAndRest(
          "ours",
          () ->
              consumer.poll(JavaClients.POLL).forEach(one -> note(one.partition(), one.offset())));
    }
    assertReadAll();
  }

  @Test
  void theCommandLine() {
    String command = "consume shapes --group cli --from-beginning --until-end --json";
    cluster.cli().run(command.split(" ")).succeeded().lines().stream()
        .map(JsonParser::parseString)
        .forEach(this::note);

    assertReadAll();
    awaitEndAndRest("cli", () -> {});
    assertThat(cluster.cli().run(command.split(" ")).succeeded().out()).isEmpty();
  }

  @Test
  void subscribe() {
    try (var subscriber = new Subscriber(cluster.anyBroker(), start("subscribe"), true)) {
      awaitEndAndRest("subscribe", () -> {});
      subscriber.pages.forEach(
          page -> page.getRecordsList().forEach(one -> note(page.getPartition(), one.getOffset())));
    }
    assertReadAll();
  }

  @Test
  void rest() {
    String instance = restConsumer("rest");
    awaitEndAndRest(
        "rest",
        () -> JsonParser.parseString(poll(instance).body()).getAsJsonArray().forEach(this::note));
    Http.send(request(instance).DELETE());
    assertReadAll();
  }

  @ParameterizedTest
  @EnumSource
  void anotherLanguagesConsumer(StockClientsIT.Client client) throws Exception {
    Installed.orSkip("the test of " + client + " over every shape of log");
    Assumptions.assumeTrue(client.isInstalled(), "micromamba did not install it");
    try (var program =
        new Program(directory, client.command("follow", cluster, TOPIC, client.name()))) {
      awaitEndAndRest(client.name(), () -> {});
      read.addAll(program.finish());
    }
    assertReadAll();
  }

  @Test
  void kcat() throws Exception {
    Installed.orSkip("the test of kcat over every shape of log");
    String command =
        "kcat -b %s -G kcat -X auto.offset.reset=earliest -e -f %%p_%%o\\n shapes"
            .formatted(cluster.kafkaBootstrap());
    try (var program = new Program(directory, List.of(command.split(" ")))) {
      program.finish().forEach(line -> read.add(line.replace('_', ' ')));
    }
    assertReadAll();
    awaitEndAndRest("kcat", () -> {});
  }

  @Test
  void theCommandLineNamesTheOffsetsThatItMissedOnceAndReadsWhatIsLeft() {
    commitZero("late-cli", LogShape.ALL_DELETED, LogShape.START_INSIDE_A_BATCH);
    String[] command = "consume shapes --group late-cli --until-end".split(" ");

    var first = cluster.cli().run(command).succeeded();

    assertThat(first.err()).contains("offsets 0 to 2 of shapes-1", "offsets 0 to 0 of shapes-2");
    assertThat(first.lines()).containsExactly("v", "v");
    assertThat(cluster.cli().run(command).succeeded().err()).doesNotContain("deleted");
  }

  @Test
  void subscribeNamesTheOffsetsThatItMissed() {
    LogShape shape = LogShape.START_INSIDE_A_GAP;
    commitZero("late-subscribe", shape);
    try (var subscriber = new Subscriber(cluster.anyBroker(), start("late-subscribe"), false)) {
      subscriber.awaitValues(LogShape.records().size());

      assertThat(subscriber.pages)
          .filteredOn(page -> page.hasMissed())
          .map(
              page ->
                  List.of(
                      (long) page.getPartition(),
                      page.getMissed().getFirstOffset(),
                      page.getMissed().getEndOffset()))
          .containsExactly(List.of((long) shape.ordinal(), 0L, shape.start));
    }
  }

  @Test
  void restNamesTheOffsetsThatItMissed() {
    commitZero("late-rest", LogShape.START_INSIDE_A_BATCH);
    String instance = restConsumer("late-rest");

    assertThat(
            Patience.await("the header")
                .until(
                    () -> poll(instance).headers().allValues("Quorumlog-Missed"),
                    values -> !values.isEmpty()))
        .containsExactly("shapes-2:0-0");
    Http.send(request(instance).DELETE());
  }

  /** A group with no commit stands at the start. */
  private void awaitEndAndRest(String group, Runnable poll) {
    Map<LogShape, Long> ends = byShape(shape -> shape.end);
    Patience.await(group + " commits the end")
        .untilAsserted(
            () -> {
              poll.run();
              Map<LogShape, Long> committed = byShape(shape -> shape.start);
              cluster
                  .anyBroker()
                  .groups()
                  .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup(group).build())
                  .getOffsetsList()
                  .forEach(
                      one -> committed.put(LogShape.values()[one.getPartition()], one.getOffset()));
              assertThat(Maps.difference(committed, ends).entriesDiffering()).isEmpty();
            });
    Patience.await(group + " rests")
        .until(
            () -> {
              double before = fetchedBytes();
              Patience.throughout(REST, poll);
              return fetchedBytes() == before;
            });
  }

  private static Map<LogShape, Long> byShape(ToLongFunction<LogShape> value) {
    Map<LogShape, Long> values = new TreeMap<>();
    for (LogShape shape : LogShape.values()) {
      values.put(shape, value.applyAsLong(shape));
    }
    return values;
  }

  private double fetchedBytes() {
    return Http.metrics(cluster.anyBroker(), "").get("quorumlog_fetched_bytes_total");
  }

  private void assertReadAll() {
    assertThat(read).containsExactlyInAnyOrderElementsOf(LogShape.records());
  }

  private void note(JsonElement record) {
    var fields = record.getAsJsonObject();
    note(fields.get("partition").getAsInt(), fields.get("offset").getAsLong());
  }

  private void note(int partition, long offset) {
    read.add(partition + " " + offset);
  }

  private void commitZero(String group, LogShape... shapes) {
    var commit = CommitOffsetsRequest.newBuilder().setGroup(group);
    for (LogShape shape : shapes) {
      commit.addOffsetsBuilder().setTopic(TOPIC).setPartition(shape.ordinal());
    }
    cluster.anyBroker().groups().commitOffsets(commit.build());
  }

  private static SubscribeRequest.Start.Builder start(String group) {
    return SubscribeRequest.Start.newBuilder()
        .setGroup(group)
        .addTopics(TOPIC)
        .setAutoOffsetReset("earliest");
  }

  private String restConsumer(String group) {
    String instance = "/consumers/" + group + "/instances/one";
    post("/consumers/" + group, "{\"name\": \"one\", \"auto.offset.reset\": \"earliest\"}");
    post(instance + "/subscription", "{\"topics\": [\"shapes\"]}");
    return instance;
  }

  private HttpResponse<String> poll(String instance) {
    return Http.get(cluster.anyBroker(), instance + "/records?timeout=100");
  }

  private void post(String path, String json) {
    var answer =
        Http.send(
            request(path)
                .header("Content-Type", "application/vnd.kafka.v2+json")
                .POST(HttpRequest.BodyPublishers.ofString(json)));
    assertThat(answer.statusCode()).as(answer.body()).isIn(200, 204);
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(URI.create("http://" + cluster.anyBroker().httpAddress() + path));
  }
}
