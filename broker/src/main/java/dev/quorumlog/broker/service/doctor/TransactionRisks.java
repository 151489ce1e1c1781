package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.PartitionProducers;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The transactions that hold readers back. */
final class TransactionRisks {
  /** No transaction lasts this long under the clients' default timeout. */
  private static final Duration LONG = Duration.ofSeconds(65);

  private TransactionRisks() {}

  /** One finding for each transaction that is the oldest of some partition, and old. */
  static List<Finding> of(List<PartitionProducers> partitions) {
    return partitions.stream()
        .filter(partition -> partition.getProducersCount() > 0)
        .filter(partition -> oldest(partition).getAgeMs() >= LONG.toMillis())
        // A mirror's transaction ends when its source's does, and no command here can end it.
        .filter(partition -> !oldest(partition).getTransactionalId().isEmpty())
        .collect(
            Collectors.groupingBy(
                partition -> oldest(partition).getTransactionalId(),
                TreeMap::new,
                Collectors.toList()))
        .values()
        .stream()
        .map(TransactionRisks::describe)
        .toList();
  }

  private static Finding describe(List<PartitionProducers> held) {
    PartitionProducers worst =
        held.stream().max(Comparator.comparingLong(each -> oldest(each).getAgeMs())).orElseThrow();
    OpenTransaction transaction = oldest(worst);
    return Findings.of(
        Finding.Kind.LONG_TRANSACTION,
        "The transaction of %s has been open for %s s. Readers of committed records wait at offset %s of %s-%s, which ends at %s%s."
            .formatted(
                Refusals.quote(transaction.getTransactionalId()),
                transaction.getAgeMs() / 1000,
                worst.getStableOffset(),
                worst.getTopic(),
                worst.getPartition(),
                worst.getEndOffset(),
                held.size() == 1 ? "" : ", and in " + (held.size() - 1) + " more"),
        "quorumlog transaction abort "
            + Findings.lastArgument(
                transaction.getTransactionalId(), "quorumlog transaction list --open --json"));
  }

  private static OpenTransaction oldest(PartitionProducers partition) {
    return partition.getProducers(0).getTransaction();
  }
}
