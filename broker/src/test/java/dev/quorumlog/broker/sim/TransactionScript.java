package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtendWith;

/** The steps that the scenarios about a partition's transactions share. */
@ExtendWith(SilentNodes.class)
abstract class TransactionScript {
  static final List<Integer> THREE = List.of(1, 2, 3);

  SimCluster cluster;
  SimPartition log;

  /** The coordinators are on all of the brokers, and outlive those that hold the partition. */
  void start(int brokers, List<Integer> replicas, Map<String, String> configs) {
    cluster =
        SimCluster.start(
            Shape.of(brokers, 1)
                .with("log.retention.check.interval.ms", 1000)
                .with("producer.id.expiration.ms", 30_000)
                .with("transaction.state.log.num.partitions", 1)
                .with("transaction.state.log.replication.factor", brokers)
                .with("scrub.bytes.per.second", 0));
    // They know a batch by a number in its values, which these scripts do not give.
    cluster.invariants.switchOff();
    log = cluster.createTopic("t", replicas, configs);
    cluster.await("the format rises", () -> on(1).replica().services().metadata().hasFormat(2));
  }

  ScriptedProducer producer(String transactionalId) {
    return new ScriptedProducer(cluster, transactionalId);
  }

  void plain(String record) {
    ScriptedProducer.writePlain(cluster, log, record);
  }

  /** Waits until the partition has a leader that serves, and no transaction is open there. */
  void awaitStable() {
    cluster.await("no transaction is open", () -> on(leader()).transactions().open().isEmpty());
  }

  int leader() {
    cluster.await("a leader serves", () -> on(log.leader()).replica().leadership() != null);
    return log.leader();
  }

  Partition on(int broker) {
    return (Partition) cluster.node(broker).replica(log.group()).machine();
  }

  void restart(List<Integer> brokers) {
    brokers.forEach(cluster::kill);
    brokers.forEach(cluster::start);
    cluster.awaitReady();
  }

  List<String> committed() {
    return values(Isolation.READ_COMMITTED);
  }

  List<String> values(Isolation isolation) {
    List<String> values = new ArrayList<>();
    for (ByteString batch : batches(PartitionRead.newBuilder().setIsolation(isolation))) {
      Batches.forEach(batch, record -> values.add(record.value().toStringUtf8()));
    }
    return values;
  }

  /** The whole log, markers and all. */
  List<ByteString> stored() {
    return batches(
        PartitionRead.newBuilder().setIsolation(Isolation.READ_UNCOMMITTED).setAsStored(true));
  }

  ReadResult fetch(PartitionRead.Builder read) {
    var request = ReadRequest.newBuilder().addReads(read.setTopicId(log.topic().id)).build();
    ReadResult result = cluster.call(leader(), LogOperations.FETCH_BATCHES, request).getResults(0);
    assertThat(result.getRefusal().getMessage()).isEmpty();
    return result;
  }

  OffsetAnswer query(OffsetQuery.Kind kind, Isolation isolation) {
    var query =
        OffsetQuery.newBuilder().setTopic(log.topic().name).setKind(kind).setIsolation(isolation);
    var request = ListOffsetsRequest.newBuilder().addQueries(query).build();
    return cluster.call(leader(), LogOperations.LIST_OFFSETS, request).getAnswers(0);
  }

  /** Has each broker in turn serve the partition, and checks what it shows. */
  void assertEachShows(List<Integer> brokers, String... values) {
    for (int broker : brokers) {
      log.awaitInSync(brokers.size());
      cluster.await(
          "broker " + broker + " leads",
          () -> {
            int leader = leader();
            var to = on(broker).replica().raft().self();
            if (leader != broker) {
              cluster.node(leader).input(node -> handOver(leader, to));
            }
            return leader == broker;
          });
      awaitStable();
      assertThat(committed()).as("on broker %s", broker).containsExactly(values);
    }
  }

  private void handOver(int leader, ReplicaId to) {
    var leadership = on(leader).replica().leadership();
    if (leadership != null) {
      leadership.leader().handOverTo(to);
    }
  }

  private List<ByteString> batches(PartitionRead.Builder read) {
    List<ByteString> all = new ArrayList<>();
    read.setOffset(on(leader()).startOffset());
    for (ReadResult page = fetch(read); page.getBatchesCount() > 0; page = fetch(read)) {
      all.addAll(page.getBatchesList());
      read.setOffset(BatchHeader.of(all.get(all.size() - 1)).lastOffset() + 1);
    }
    return all;
  }
}
