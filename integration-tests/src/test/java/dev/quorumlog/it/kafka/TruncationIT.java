package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.JavaClients.numbers;
import static dev.quorumlog.it.kafka.JavaClients.poll;
import static dev.quorumlog.it.kafka.JavaClients.values;
import static dev.quorumlog.it.kafka.JavaClients.write;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An unclean election, asked for and heard of through Kafka's protocol. */
@Timeout(300)
class TruncationIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private static final TopicPartition PARTITION = new TopicPartition("cut", 0);

  @Test
  void aConsumerThatReadDiscardedRecordsGoesBackToTheCut() throws Exception {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3).set("replica.lag.time.max.ms", 2000));
    cluster.createTopic("cut", "1:2", "min.insync.replicas=1");
    write(cluster, "cut", 0, 10);
    JavaClientIT.awaitCommitted(cluster.node(2), "cut", 10);
    cluster.kill(2);
    write(cluster, "cut", 10, 20);

    try (var consumer = JavaClients.consumer(cluster);
        Admin admin = JavaClients.admin(cluster)) {
      consumer.assign(List.of(PARTITION));
      assertThat(values(poll(consumer, 20))).isEqualTo(numbers(0, 20));
      cluster.kill(1);
      cluster.start(2);
      Patience.await("the unclean election")
          .ignoreException(ExecutionException.class)
          .until(
              () ->
                  admin
                      .electLeaders(ElectionType.UNCLEAN, Set.of(PARTITION))
                      .partitions()
                      .get()
                      .get(PARTITION)
                      .isEmpty());
      write(cluster, "cut", 100, 130);

      assertThat(values(poll(consumer, 1)).get(0)).isEqualTo("100");
    }
  }
}
