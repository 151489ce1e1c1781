package dev.quorumlog.it.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The command against one healthy cluster. Each test has topics and groups of its own. */
class CliIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  @Test
  void aTopicIsCreatedDescribedAlteredAndDeleted() {
    ok("topic create orders --replica-assignment 1:2:3,2:3:1 --config min.insync.replicas=2");

    Patience.await("orders is in sync")
        .untilAsserted(
            () ->
                assertThat(ok("topic describe orders").lines())
                    .satisfiesExactly(
                        line ->
                            assertThat(line)
                                .isEqualTo(
                                    "Topic: orders\tPartitionCount: 2\tReplicationFactor: 3\tConfigs: min.insync.replicas=2"),
                        line ->
                            assertThat(line)
                                .matches(
                                    "\tTopic: orders\tPartition: 0\tLeader: \\d\tReplicas: 1,2,3\tIsr: \\d,\\d,\\d"),
                        line ->
                            assertThat(line)
                                .matches(
                                    "\tTopic: orders\tPartition: 1\tLeader: \\d\tReplicas: 2,3,1\tIsr: \\d,\\d,\\d")));
    assertThat(ok("topic describe orders --under-min-isr --unavailable").out()).isEmpty();
    refused("topic create orders", "TOPIC_ALREADY_EXISTS");
    ok("topic create orders --if-not-exists");

    ok("topic alter orders --partitions 3 --config retention.ms=60000 --unset min.insync.replicas");
    eventually(
        "topic describe orders",
        "PartitionCount: 3\tReplicationFactor: 3\tConfigs: retention.ms=60000\n");
    eventually(
        "topic config orders --json",
        "\"name\":\"retention.ms\",\"value\":\"60000\",\"source\":\"TOPIC\"");

    ok("topic delete orders");
    Patience.await("orders is gone").until(() -> !ok("topic list").lines().contains("orders"));
  }

  @Test
  void badInputIsRefusedByNameAndMakesNoTopic() {
    assertThat(refused("topic create bad --replication-factor 4", "INVALID_REPLICATION_FACTOR"))
        .contains("4", "3");
    assertThat(
            refused(
                "topic create bad --replication-factor 2 --config min.insync.replicas=3",
                "INVALID_CONFIG"))
        .contains("3", "2");
    assertThat(refused("topic create bad --config retention.msec=1", "INVALID_CONFIG"))
        .contains("Did you mean retention.ms?");
    refused("topic create bad/name", "INVALID_TOPIC_EXCEPTION");
    refused("topic describe bad", "UNKNOWN_TOPIC_OR_PARTITION");
    refused("consume bad", "UNKNOWN_TOPIC_OR_PARTITION");
    refused("group describe nobody", "GROUP_ID_NOT_FOUND");

    assertThat(ok("topic list").lines()).doesNotContain("bad");
  }

  @Test
  void produceNamesEachOffsetAndConsumeReadsFromOne() {
    Result produced =
        cli().stdin("\uFEFFa\r\n\né").run(words("produce lines --print-offsets")).succeeded();

    assertThat(produced.out()).isEqualTo("0\t0\ta\n0\t1\t\n0\t2\té\n");
    assertThat(produced.err()).contains("Warning: line 2 is blank");
    assertThat(ok("consume lines --from-beginning --until-end").out()).isEqualTo("a\n\né\n");
    assertThat(ok("consume lines --partition 0 --offset 2 --max-messages 1").out())
        .isEqualTo("é\n");
    refused("consume lines --partition 0 --offset 4 --until-end", "OFFSET_OUT_OF_RANGE");
    refused("consume lines --partition 1", "UNKNOWN_TOPIC_OR_PARTITION");

    ok("topic delete-records lines --partition 0 --before 2");
    assertThat(ok("consume lines --from-beginning --until-end").out()).isEqualTo("é\n");
  }

  @Test
  void jsonCarriesNullsBytesHeadersAndTimes() {
    String records =
        """
        {"partition":0,"offset":0,"timestamp":%1$s,"key":null,"value":"","headers":[{"key":"h","value":null}]}
        {"partition":0,"offset":1,"timestamp":%1$s,"key_base64":"/w==","value":null,"headers":[]}
        """
            .formatted(System.currentTimeMillis() - 1000);

    cli().stdin(records).run(words("produce whole --input-format json")).succeeded();

    assertThat(ok("consume whole --from-beginning --until-end --json").out()).isEqualTo(records);
  }

  @Test
  void aTimestampInSecondsIsKeptAndQuestionedOnce() {
    String record = "{\"timestamp\":1772375400,\"value\":\"a\"}\n";

    Result result =
        cli().stdin(record + record).run(words("produce dated --input-format json")).succeeded();

    assertThat(result.err()).containsOnlyOnce("looks like seconds");
    assertThat(ok("consume dated --from-beginning --until-end --json").out())
        .contains("\"timestamp\":1772375400,");
  }

  @Test
  void badLinesAreCountedAndTheRestAreStored() {
    ok("topic create mixed --config max.message.bytes=1000");

    Result result =
        cli()
            .stdin("k:1\nno key\nk:" + "x".repeat(2000) + "\nk:4\n")
            .run(words("produce mixed --key-separator :"))
            .exitedWith(1);

    assertThat(result.err())
        .contains(
            "Line 2: INVALID_RECORD",
            "Line 3: MESSAGE_TOO_LARGE",
            "Lines not written: 2-3\n",
            "Records written: 2, not written: 2, unknown: 0.");
    assertThat(ok("consume mixed --from-beginning --until-end").lines()).containsExactly("1", "4");
  }

  @Test
  void produceSumsUpAfterInputThatItCannotRead() {
    Result result = cli().stdin("a\rb\rc").run(words("produce returns")).exitedWith(1);

    assertThat(result.err())
        .contains("CR alone", "Lines not written: 1-end", "Records written: 0, not written: 0 and");
  }

  @Test
  void produceSumsUpWhenASignalFindsItWaitingForInput(@TempDir Path directory) throws Exception {
    Path out = directory.resolve("out");
    Path err = directory.resolve("err");
    String command =
        "produce signalled --print-offsets --bootstrap-server " + CLUSTERS.shared().grpcBootstrap();
    Process produce =
        Cli.process(List.of(), List.of(words(command)))
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
    try {
      produce.outputWriter().append("a\nb\nhalf a li").flush();
      Patience.await("two lines are written").until(() -> Files.readAllLines(out).size() == 2);

      // Process.destroy would also close its input.
      produce.toHandle().destroy();
      Patience.await("it ends").until(() -> !produce.isAlive());
    } finally {
      produce.destroyForcibly();
    }

    assertThat(Files.readAllLines(err))
        .endsWith(
            "Lines not written: 3-end",
            "Records written: 2, not written: 0 and the rest of the input, unknown: 0.");
  }

  @Test
  void aGroupCommitsWhatItPrintedAndNoMore() {
    ok("topic create work --partitions 3");
    List<String> values = IntStream.range(0, 30).mapToObj(number -> "v" + number).toList();
    cli()
        .stdin(values.stream().map(value -> value + ":" + value).collect(joining("\n")))
        .run(words("produce work --key-separator :"))
        .succeeded();

    var read =
        new ArrayList<>(
            ok("consume work --group workers --from-beginning --max-messages 7").lines());
    assertThat(read).hasSize(7);
    read.addAll(ok("consume work --group workers --from-beginning --until-end").lines());

    assertThat(read).containsExactlyInAnyOrderElementsOf(values);
    assertThat(ok("group list").lines()).contains("workers");
    assertThat(lag("workers")).isZero();
  }

  @Test
  void offsetsAreResetOnlyOnExecute() {
    cli().stdin("a\nb\nc\n").run(words("produce replay")).succeeded();
    ok("consume replay --group replayers --from-beginning --until-end");

    assertThat(ok("group reset-offsets replayers --all-topics --shift-by -2").out())
        .containsPattern("replayers +replay +0 +3 +1\n");
    assertThat(lag("replayers")).isZero();

    ok("group reset-offsets replayers --topic replay:0 --shift-by -2 --execute");
    assertThat(lag("replayers")).isEqualTo(2);
    assertThat(ok("consume replay --group replayers --until-end").lines())
        .containsExactly("b", "c");

    ok("group reset-offsets replayers --topic replay --to-datetime 2001-01-01 --execute");
    assertThat(lag("replayers")).isEqualTo(3);

    ok("group delete replayers");
    refused("group describe replayers", "GROUP_ID_NOT_FOUND");
  }

  @Test
  void aRunningConsumerBlocksAResetAndLeavesItsGroupOnSigterm(@TempDir Path directory)
      throws Exception {
    cli().stdin("a\n").run(words("produce tail")).succeeded();
    Path out = directory.resolve("out");
    Process consumer =
        Cli.process(
                List.of(),
                List.of(
                    words(
                        "consume tail --group tailers --from-beginning --bootstrap-server "
                            + CLUSTERS.shared().grpcBootstrap())))
            .redirectOutput(out.toFile())
            .start();
    try {
      Patience.await("the record is printed").until(() -> Files.readString(out).equals("a\n"));
      refused(
          "group reset-offsets tailers --topic tail --to-earliest --execute", "NON_EMPTY_GROUP");

      consumer.destroy();
      Patience.await("the consumer ends").until(() -> !consumer.isAlive());
    } finally {
      consumer.destroyForcibly();
    }

    assertThat(ok("group describe tailers").err()).contains("Members: 0");
    assertThat(lag("tailers")).isZero();
  }

  @Test
  void aClusterDefaultIsSetAndUnsetLive() {
    ok("broker config --set log.retention.hours=1000");
    eventually(
        "broker config --json",
        "\"name\":\"log.retention.ms\",\"value\":\"3600000000\",\"source\":\"CLUSTER\"");

    ok("broker config --unset log.retention.hours");
    eventually(
        "broker config --json",
        "\"name\":\"log.retention.ms\",\"value\":\"604800000\",\"source\":\"DEFAULT\"");
    refused("broker config --set broker.id=7", "INVALID_CONFIG");
  }

  @Test
  void replicasMoveWithTheirRecords() {
    ok("topic create moving --replica-assignment 1");
    cli().stdin("a\n").run(words("produce moving")).succeeded();

    ok("partition reassign moving 0 --replicas 2");
    eventually("topic describe moving", "Leader: 2\tReplicas: 2\tIsr: 2\n");
    ok("topic alter moving --replication-factor 3");
    eventually("topic describe moving", "ReplicationFactor: 3");

    assertThat(ok("partition elect moving 0 --preferred").out()).startsWith("Broker 2 leads");
    assertThat(ok("partition losses moving 0").out()).isEmpty();
    assertThat(ok("consume moving --from-beginning --until-end").out()).isEqualTo("a\n");
    refused("broker decommission 3", "INVALID_REPLICATION_FACTOR");
  }

  @Test
  void statusShowsEveryNode() {
    JsonObject status = json("cluster status --wait");

    assertThat(status.get("controller").getAsInt()).isBetween(1, 3);
    assertThat(status.getAsJsonArray("nodes")).hasSize(3);
    assertThat(ok("cluster status").out()).containsPattern("\n3 +up +broker,controller ");
  }

  @Test
  void benchmarksCountWhatTheyTimed() {
    JsonObject produced = json("bench produce --partitions 2 --records 500 --warmup 100");
    JsonObject consumed = json("bench consume --warmup 10");
    JsonObject latency = json("bench latency --records 50 --warmup 0 --rate 100");

    assertThat(List.of(produced, consumed, latency))
        .map(result -> result.get("records").getAsInt())
        .containsExactly(500, 600, 50);
    assertThat(latency.get("p50_ms").getAsDouble())
        .isPositive()
        .isLessThanOrEqualTo(latency.get("p999_ms").getAsDouble());
    // The last record is not due until 0.49 s have passed.
    assertThat(latency.get("seconds").getAsDouble()).isGreaterThan(0.49);
  }

  private static long lag(String group) {
    return json("group describe " + group).getAsJsonArray("partitions").asList().stream()
        .mapToLong(row -> row.getAsJsonObject().get("lag").getAsLong())
        .sum();
  }

  private static JsonObject json(String command) {
    return JsonParser.parseString(ok(command + " --json").out()).getAsJsonObject();
  }

  private static void eventually(String command, String text) {
    Patience.await(command).untilAsserted(() -> assertThat(ok(command).out()).contains(text));
  }

  private static String refused(String command, String error) {
    Result result = cli().run(words(command)).exitedWith(1);
    assertThat(result.err()).startsWith(error + ": ").hasLineCount(1);
    assertThat(result.out()).isEmpty();
    return result.err();
  }

  private static Result ok(String command) {
    return cli().run(words(command)).succeeded();
  }

  private static String[] words(String command) {
    return command.split(" ");
  }

  private static Cli cli() {
    return CLUSTERS.shared().cli();
  }
}
