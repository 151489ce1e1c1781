package dev.quorumlog.broker.sim;

import static dev.quorumlog.broker.core.partition.TransactionLeader.MAX_OPEN;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a partition does at the limits that it states for transactions. */
class TransactionLimitsScenarioTest extends TransactionScript {
  @Test
  void aFullPartitionBeginsNoTransactionUntilOneHasEnded() {
    cluster =
        SimCluster.start(
            Shape.of(1, 1)
                .with("transaction.state.log.num.partitions", 2)
                .with("transaction.state.log.replication.factor", 1));
    cluster.invariants.switchOff();
    log = cluster.createTopic("t", List.of(1), Map.of());
    cluster.await("the format rises", () -> on(1).replica().services().metadata().hasFormat(2));
    List<ScriptedProducer> holders =
        IntStream.range(0, MAX_OPEN).mapToObj(i -> producer("id" + i)).toList();
    assertThat(codes(holders.stream().map(one -> one.batch(log, "open").get()).toList()))
        .containsOnly(ErrorCode.NONE);
    Supplier<BatchWrite> another = producer("another").batch(log, "waits");

    assertThat(codes(List.of(another.get()))).containsExactly(ErrorCode.THROTTLING_QUOTA_EXCEEDED);

    holders.get(0).write(log, "goes on").end(true);
    cluster.await("its marker", () -> on(1).transactions().open().size() < MAX_OPEN);
    assertThat(codes(List.of(another.get()))).containsExactly(ErrorCode.NONE);
  }

  @Test
  void whatARestoreLeftOpenKeepsNoProducerOut() {
    start(1, List.of(1), Map.of());
    List<ByteString> open = IntStream.range(0, MAX_OPEN).mapToObj(this::restored).toList();
    for (List<ByteString> piece : Lists.partition(open, 1000)) {
      cluster.call(
          AdminOperations.RESTORE_BATCHES,
          RestoreBatchesRequest.newBuilder()
              .setTopic("t")
              .setExpectedEndOffset(on(1).endOffset())
              .addAllBatches(piece)
              .build());
    }

    assertThat(codes(List.of(producer("ann").batch(log, "a").get())))
        .containsExactly(ErrorCode.NONE);

    assertThat(on(1).transactions().open()).hasSize(1);
  }

  @Test
  void onlySoManyBatchesWaitForTheirCoordinators() {
    start(1, List.of(1), Map.of());
    ScriptedProducer fenced = producer("ann");
    ScriptedProducer ann = producer("ann");

    Multiset<ErrorCode> codes = codes(Collections.nCopies(50_002, fenced.batch(log, "x").get()));

    assertThat(codes.count(ErrorCode.INVALID_PRODUCER_EPOCH)).isEqualTo(50_000);
    assertThat(codes.count(ErrorCode.REQUEST_TIMED_OUT)).isEqualTo(2);
    assertThat(codes(List.of(ann.batch(log, "a").get()))).containsExactly(ErrorCode.NONE);
  }

  private ByteString restored(int offset) {
    var builder = ScriptedProducer.recordOf(cluster, "open").transactional().producer(offset, 0, 0);
    return ScriptedProducer.writeOf(log, builder).batch().stamp(offset, 0);
  }

  private Multiset<ErrorCode> codes(List<BatchWrite> writes) {
    return ScriptedProducer.send(cluster, 1, writes).stream()
        .map(result -> result.getRefusal().getCode())
        .collect(ImmutableMultiset.toImmutableMultiset());
  }
}
