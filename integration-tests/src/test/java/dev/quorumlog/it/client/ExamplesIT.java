package dev.quorumlog.it.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.examples.BillOrders;
import dev.quorumlog.examples.ExactlyOnceTotals;
import dev.quorumlog.examples.ReadInGroup;
import dev.quorumlog.examples.WriteOrders;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Logs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Runs the examples as programs. */
class ExamplesIT {
  private static final int ORDERS = 50_000;

  @RegisterExtension final TestClusters clusters = new TestClusters();

  @TempDir Path scratch;

  private String bootstrap;

  @Test
  void ordersAreWrittenReadInAGroupAndTotalledOnceThroughAKill() throws Exception {
    bootstrap = clusters.start(Cluster.brokers(1)).grpcBootstrap();
    Path state = scratch.resolve("totals");

    assertThat(run(WriteOrders.class, "" + ORDERS)).containsExactly("wrote 50000 orders to orders");

    List<String> read = new ArrayList<>(run(ReadInGroup.class, "printers", "3"));
    read.addAll(run(ReadInGroup.class, "printers", "3"));
    assertThat(read).hasSize(6).doesNotHaveDuplicates();

    Process doomed = start(ExactlyOnceTotals.class, state.toString());
    try {
      Patience.await("the first totals")
          .pollInterval(Duration.ofMillis(10))
          .until(() -> Files.exists(state));
    } finally {
      doomed.destroyForcibly().waitFor();
    }
    assertThat(run(ExactlyOnceTotals.class, state.toString()))
        .isEqualTo(IntStream.range(0, 5).mapToObj(ExamplesIT::expectedTotal).toList());
  }

  @Slow
  @Test
  void eachOrderIsBilledOnceThroughKills() throws Exception {
    Cluster cluster = clusters.start(Cluster.brokers(1));
    bootstrap = cluster.grpcBootstrap();
    cluster.createTopic("invoices", 1, 1);
    run(WriteOrders.class, "" + ORDERS);
    var invoices = new Partition("invoices", 0);

    for (int kills = 0; kills < 2; kills++) {
      long before = Logs.replica(cluster.anyBroker(), invoices).getCommittedEndOffset();
      Process doomed = start(BillOrders.class, "invoices");
      try {
        Logs.awaitCommitted(cluster.anyBroker(), invoices, before + 1000);
      } finally {
        doomed.destroyForcibly().waitFor();
      }
    }
    run(BillOrders.class, "invoices");

    Patience.await("the last marker")
        .untilAsserted(
            () ->
                assertThat(
                        cluster
                            .cli()
                            .run("consume", "invoices", "--from-beginning", "--until-end")
                            .lines())
                    .hasSize(ORDERS)
                    .doesNotHaveDuplicates());
  }

  private static String expectedTotal(int customer) {
    long total =
        IntStream.rangeClosed(1, ORDERS)
            .filter(amount -> amount % 5 == customer)
            .asLongStream()
            .sum();
    return "customer-" + customer + "\t" + total;
  }

  private List<String> run(Class<?> example, String... arguments) throws Exception {
    Process process = start(example, arguments);
    try {
      boolean succeeded =
          process.waitFor(Patience.LIMIT.toSeconds(), SECONDS) && process.exitValue() == 0;
      assertThat(succeeded).as(Files.readString(scratch.resolve("err"))).isTrue();
      return Files.readAllLines(scratch.resolve("out"), UTF_8);
    } finally {
      process.destroyForcibly();
    }
  }

  private Process start(Class<?> example, String... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Checkout.java().toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                example.getName(),
                bootstrap,
                "orders"));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command)
        .redirectOutput(scratch.resolve("out").toFile())
        .redirectError(scratch.resolve("err").toFile())
        .start();
  }
}
