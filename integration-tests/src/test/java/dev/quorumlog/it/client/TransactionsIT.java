package dev.quorumlog.it.client;

import static dev.quorumlog.it.client.Reading.connection;
import static dev.quorumlog.it.client.Reading.fromTheStart;
import static dev.quorumlog.it.client.Reading.read;
import static dev.quorumlog.it.client.Reading.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.operations.Http;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.TransactionalProducer;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Transactions through the Java client, generated stubs and the command line. */
class TransactionsIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("group.initial.rebalance.delay.ms", 0));

  private final Cluster cluster = CLUSTERS.shared();

  /** Also the test's transactional id and group. */
  private String topic;

  @BeforeEach
  void createTopic(TestInfo test) {
    topic = test.getTestMethod().orElseThrow().getName();
    cluster.createTopic(topic, 1, 1, "max.message.bytes=10000");
  }

  @Test
  void readersGetWhatWasCommittedAndNothingElse() {
    try (Producer producer = transactional().build()) {
      assertThatIllegalStateException().isThrownBy(() -> send(producer, "outside"));
      write(producer, "a", "b");
      producer.commitTransaction();
      write(producer, "aborted");
      producer.abortTransaction();
      producer.beginTransaction();
      producer.commitTransaction();
      producer.beginTransaction();
      send(producer, "c");
      producer.commitTransaction();
      write(producer, "open at closing");
    }
    assertHolds("a", "b", "c");
  }

  @Test
  void aFailedRecordFailsTheCommitButNotTheProducer() {
    try (Producer producer = transactional().build()) {
      write(producer, "lost with it");
      send(producer, "x".repeat(20_000));
      QuorumlogException failure = failureOf(producer::commitTransaction);
      assertThat(failure).hasMessageContaining("MESSAGE_TOO_LARGE");
      assertThat(failure.mayHaveBeenWritten()).isFalse();
      write(producer, "next");
      producer.commitTransaction();
    }
    assertHolds("next");
  }

  @Test
  void aSecondProducerFencesTheFirstForGood() {
    try (Producer first = transactional().build();
        Producer second = transactional().build()) {
      write(first, "fenced");
      write(second, "kept");
      assertThat(failureOf(first::commitTransaction).code()).isEqualTo(ErrorCode.PRODUCER_FENCED);
      assertThat(failureOf(first::beginTransaction).code()).isEqualTo(ErrorCode.PRODUCER_FENCED);
      second.commitTransaction();
    }
    assertHolds("kept");
  }

  @Test
  void aProducerGoesOnAfterItsTransactionHasTimedOut() {
    try (Producer producer = transactional().transactionTimeout(Duration.ofMillis(500)).build()) {
      Patience.await("a transaction that times out after its write")
          .ignoreException(QuorumlogException.class)
          .untilAsserted(
              () -> {
                producer.abortTransaction();
                write(producer, "late");
              });
      Patience.await("the timeout").until(() -> describe().contains("CompleteAbort"));
      assertThat(failureOf(producer::commitTransaction).mayHaveBeenWritten()).isFalse();
      producer.beginTransaction();
      producer.commitTransaction();
    }
    assertHolds();
  }

  @Test
  void offsetsCountOnlyWithTheirTransaction() {
    cluster.cli().stdin("a\nb\n").run("produce", topic).succeeded();
    var partition = new TopicPartition(topic, 0);
    try (Producer producer = transactional().build();
        Consumer consumer = fromTheStart(cluster).group(topic).autoCommit(false).build();
        Consumer next = fromTheStart(cluster).group(topic).autoCommit(false).build()) {
      consumer.assign(List.of(partition));
      read(consumer, 2);
      producer.beginTransaction();
      producer.sendOffsetsToTransaction(consumer);
      producer.abortTransaction();
      consumer.seekToCommitted();
      assertThat(values(read(consumer, 2))).containsExactly("a", "b");

      producer.beginTransaction();
      producer.sendOffsetsToTransaction(consumer);
      next.assign(List.of(partition));
      assertThat(next.poll(Duration.ofMillis(300))).as("while the offset is in doubt").isEmpty();
      producer.commitTransaction();
      assertThat(next.position(partition)).isEqualTo(2);
    }
  }

  @Test
  void aConsumerThatCommitsByItselfIsRefused() {
    try (Producer producer = transactional().build();
        Consumer consumer = fromTheStart(cluster).group(topic).build()) {
      producer.beginTransaction();
      assertThatIllegalStateException()
          .isThrownBy(() -> producer.sendOffsetsToTransaction(consumer))
          .withMessageContaining("autoCommit(false)");
    }
  }

  @Test
  void generatedStubsAloneCanWriteInTransactions() {
    var transactions = TransactionsGrpc.newBlockingStub(cluster.anyBroker().channel());
    var init =
        InitTransactionsRequest.newBuilder()
            .setProducer(TransactionalProducer.newBuilder().setTransactionalId(topic))
            .setTimeoutMs(600_000)
            .build();
    TransactionalProducer first =
        Patience.await("a coordinator")
            .until(() -> transactions.initTransactions(init).getProducer(), any -> true);
    produce(first, "aborted");
    var end = EndTransactionRequest.newBuilder().setProducer(first);
    TransactionalProducer second = transactions.endTransaction(end.build()).getProducer();

    produce(second, "same");
    produce(second, "same");
    assertThatThrownBy(() -> produce(first, "delayed"))
        .isInstanceOfSatisfying(
            StatusRuntimeException.class,
            e ->
                assertThat(Answer.of(e).error()).isIn("INVALID_PRODUCER_EPOCH", "PRODUCER_FENCED"));
    transactions.endTransaction(end.setProducer(second).setCommit(true).build());
    assertHolds("same", "same");
  }

  @Test
  void anAtomicProduceWritesAllLinesOrNone(@TempDir Path scratch) throws IOException {
    String good = "k=v\n".repeat(20_000);
    Path file = scratch.resolve("lines");
    for (String bad : List.of("no separator", "k=" + "x".repeat(20_000))) {
      Files.writeString(file, good + bad + "\n");
      Cli.Result result =
          cluster.cli().run("produce", topic, "--atomic", "--key-separator==", "--file=" + file);
      assertThat(result.exitedWith(1).err()).contains("Line 20001", "Nothing was written.");
    }
    assertThat(cluster.cli().stdin("a\nb\n").run("produce", topic, "--atomic").succeeded().err())
        .contains("Records written: 2,");
    assertHolds("a", "b");
  }

  @Test
  void anOperatorFindsATransactionAndAbortsIt() {
    try (Producer producer = transactional().transactionTimeout(Duration.ofMinutes(10)).build()) {
      write(producer, "stuck", "too");
      assertThat(cluster.cli().run("transaction", "list", "--open").succeeded().out())
          .containsPattern(topic + " +Ongoing");
      assertThat(describe()).contains("600s", "Partitions: " + topic + "-0");
      assertThat(Http.metrics(cluster.anyBroker(), ""))
          .containsEntry("quorumlog_transaction_partitions", 1.0)
          .containsEntry("quorumlog_transaction_held_offsets", 2.0);

      cluster.cli().stdin("n\n").run("transaction", "abort", topic).exitedWith(1);
      assertThat(describe()).contains("Ongoing");
      cluster.cli().run("transaction", "abort", topic, "--yes").succeeded();
      assertThat(failureOf(producer::commitTransaction).mayHaveBeenWritten()).isFalse();
      write(producer, "next");
      producer.commitTransaction();
    }
    assertHolds("next");
  }

  @Slow
  @Test
  void aRenewedTransactionOutlastsItsTimeoutAndTheDoctorNamesIt() {
    try (Producer producer = transactional().transactionTimeout(Duration.ofSeconds(20)).build()) {
      write(producer, "slow");
      Patience.await("the doctor's finding")
          .pollInterval(Duration.ofSeconds(2))
          .untilAsserted(
              () -> {
                producer.renewTransaction();
                assertThat(cluster.cli().run("cluster", "doctor").out())
                    .contains("offset 0 of " + topic + "-0", "transaction abort " + topic);
              });
      producer.commitTransaction();
    }
    assertHolds("slow");
  }

  @Slow
  @Test
  void aLongAtomicProduceLivesOnAndLeavesNothingWhenKilled(@TempDir Path scratch) throws Exception {
    Path file = Files.writeString(scratch.resolve("lines"), "x\n".repeat(20_000_000));
    var arguments =
        List.of("produce", topic, "--atomic", "--batch-size=0", "--transactional-id=" + topic);
    ProcessBuilder command = Cli.process(List.of(), arguments).redirectInput(file.toFile());
    command.command().add("--bootstrap-server=" + cluster.grpcBootstrap());
    Process process = command.start();
    var request = DescribeTransactionRequest.newBuilder().setTransactionalId(topic).build();
    try (Admin admin = Admin.create(connection(cluster))) {
      Patience.await("the transaction outlasts its timeout")
          .ignoreException(QuorumlogException.class)
          .until(
              () -> admin.describeTransaction(request),
              seen ->
                  seen.getState().equals("Ongoing")
                      && seen.getOpenMs() > seen.getTimeoutMs() + 3000);
    } finally {
      process.destroyForcibly().waitFor();
    }
    assertHolds();
  }

  /** A last, plain record shows that no transaction still holds readers back. */
  private void assertHolds(String... expected) {
    cluster.cli().stdin("end\n").run("produce", topic).succeeded();
    try (Consumer consumer = fromTheStart(cluster).build()) {
      consumer.assign(List.of(new TopicPartition(topic, 0)));
      List<String> read = values(read(consumer, expected.length + 1));
      assertThat(read.subList(0, read.size() - 1)).containsExactly(expected);
      assertThat(read).endsWith("end");
    }
  }

  private Producer.Builder transactional() {
    return Producer.builder(connection(cluster)).transactionalId(topic);
  }

  /** Begins a transaction, and waits until the partition has its records. */
  private void write(Producer producer, String... values) {
    producer.beginTransaction();
    for (String value : values) {
      send(producer, value);
    }
    producer.flush();
  }

  private void send(Producer producer, String value) {
    var unused = producer.send(ProducerRecord.ofText(topic, null, value));
  }

  private void produce(TransactionalProducer producer, String value) {
    var record = PlainRecord.newBuilder().setValue(ByteString.copyFromUtf8(value));
    var request = ProduceRequest.newBuilder().setTopic(topic).setTransaction(producer);
    cluster.anyBroker().log().produce(request.addRecords(record).build());
  }

  private String describe() {
    return cluster.cli().run("transaction", "describe", topic).succeeded().out();
  }

  private static QuorumlogException failureOf(Runnable call) {
    QuorumlogException failure = catchThrowableOfType(QuorumlogException.class, call::run);
    assertThat(failure).isNotNull();
    return failure;
  }
}
