package dev.quorumlog.it.load;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Anomaly;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ReplicaInfo;
import io.grpc.StatusRuntimeException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** Reads what partitions hold, with plain calls that share nothing with the client library. */
public final class Logs {
  private Logs() {}

  public static List<Partition> partitionsOf(Cluster cluster, String topic) {
    return IntStream.range(0, cluster.describe(topic).getPartitionsCount())
        .mapToObj(number -> new Partition(topic, number))
        .toList();
  }

  /** Every record from the start to the end that the leader gives. */
  public static List<Stored> read(Cluster cluster, Partition partition) {
    var records = new ArrayList<Stored>();
    FetchRequest.Builder request = request(partition).setMaxRecords(10_000);
    FetchResponse page;
    do {
      page =
          Patience.await(partition + " can be read to its end")
              .until(
                  () -> fetch(cluster, request, records), answer -> !answer.getEndIsLowerBound());
      page.getRecordsList().forEach(record -> records.add(stored(partition, record)));
      request.setOffset(page.getNextOffset());
    } while (page.getNextOffset() < page.getEndOffset());
    return records;
  }

  /** Starts again if retention has overtaken the reading. */
  private static FetchResponse fetch(
      Cluster cluster, FetchRequest.Builder request, List<Stored> soFar) {
    try {
      return cluster.anyBroker().log().fetch(request.build());
    } catch (StatusRuntimeException e) {
      if (Answer.of(e).error().equals("OFFSET_OUT_OF_RANGE")) {
        request.clearOffset();
        soFar.clear();
      }
      throw e;
    }
  }

  public static FetchRequest.Builder request(Partition partition) {
    return FetchRequest.newBuilder().setTopic(partition.topic()).setPartition(partition.number());
  }

  static Stored stored(Partition partition, PlainRecord record) {
    return new Stored(
        partition, record.getOffset(), Values.nameOf(record.getValue().toByteArray()));
  }

  /** What one broker says of its own replica; all zeroes if it has none. */
  public static ReplicaInfo replica(Node node, Partition partition) {
    var request = DescribeReplicasRequest.newBuilder().setBrokerId(node.id()).build();
    return node.admin().describeReplicas(request).getReplicasList().stream()
        .filter(info -> new Partition(info.getTopic(), info.getPartition()).equals(partition))
        .findFirst()
        .orElse(ReplicaInfo.getDefaultInstance());
  }

  public static void awaitCommitted(Node node, Partition partition, long endOffset) {
    Patience.await(node + " holds " + partition)
        .until(() -> replica(node, partition).getCommittedEndOffset(), end -> end >= endOffset);
  }

  static void assertNone(List<Anomaly> anomalies) {
    assertThat(anomalies.stream().limit(10).map(Objects::toString))
        .as("the first of %d anomalies", anomalies.size())
        .isEmpty();
  }
}
