package dev.quorumlog.broker.service.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.ProducerState;
import java.util.List;
import org.junit.jupiter.api.Test;

class TransactionRisksTest {
  @Test
  void anOldTransactionIsNamedOnceWithWhereReadersWait() {
    List<Finding> findings =
        TransactionRisks.of(
            List.of(held(0, "payer", 70), held(1, "payer", 90), held(2, "quick", 59)));

    assertThat(findings).hasSize(1);
    assertThat(findings.get(0).getProblem())
        .contains("payer", "90 s", "offset 40 of orders-1, which ends at 100, and in 1 more");
    assertThat(findings.get(0).getFix()).isEqualTo("quorumlog transaction abort payer");
  }

  @Test
  void anIdStaysTextInTheCommand() {
    assertThat(fix("-a'; $(b)")).isEqualTo("quorumlog transaction abort -- '-a'\\''; $(b)'");
    assertThat(fix("a\nb")).startsWith("quorumlog transaction abort ID  #");
  }

  private static String fix(String id) {
    return TransactionRisks.of(List.of(held(0, id, 100))).get(0).getFix();
  }

  private static PartitionProducers held(int partition, String id, int seconds) {
    var open = OpenTransaction.newBuilder().setTransactionalId(id).setAgeMs(seconds * 1000L);
    return PartitionProducers.newBuilder()
        .setTopic("orders")
        .setPartition(partition)
        .setStableOffset(40)
        .setEndOffset(100)
        .addProducers(ProducerState.newBuilder().setTransaction(open))
        .build();
  }
}
