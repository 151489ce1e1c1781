package dev.quorumlog.it.durability;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.TestClusters;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The product's main job, through the command line alone. */
class KilledBrokersIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void everyRecordIsAtItsAcknowledgedOffsetOnceAfterEveryBrokerIsKilled() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3));
    cluster.cli().run("topic", "create", "orders", "--partitions", "3").succeeded();

    var acknowledged = new ArrayList<>(produce(cluster, 0, 20_000));
    cluster.leader("orders", 0).kill();
    acknowledged.addAll(produce(cluster, 20_000, 40_000));
    cluster.kill(1, 2, 3);
    cluster.startAll();

    List<String> read =
        cluster
            .cli()
            .run("consume", "orders", "--from-beginning", "--until-end", "--json")
            .succeeded()
            .lines()
            .stream()
            .map(KilledBrokersIT::asAcknowledgement)
            .sorted()
            .toList();
    assertThat(acknowledged.stream().distinct().count()).isEqualTo(40_000);
    assertThat(acknowledged.stream().map(line -> line.split("\t")[0]).distinct())
        .containsExactlyInAnyOrder("0", "1", "2");
    assertThat(read).isEqualTo(acknowledged.stream().sorted().toList());
  }

  private static List<String> produce(Cluster cluster, int from, int to) {
    String lines =
        IntStream.range(from, to).mapToObj(i -> "key" + i + ":record " + i).collect(joining("\n"));
    return cluster
        .cli()
        .stdin(lines)
        .run("produce", "orders", "--key-separator", ":", "--print-offsets", "--timeout", "100")
        .succeeded()
        .lines();
  }

  private static String asAcknowledgement(String json) {
    JsonObject record = JsonParser.parseString(json).getAsJsonObject();
    return record.get("partition")
        + "\t"
        + record.get("offset")
        + "\t"
        + record.get("value").getAsString();
  }
}
