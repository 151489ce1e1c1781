package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Runs transactions over all topics, one after another, in either version of the protocol. Some
 * commit an offset too. It commits, aborts, stalls or starts afresh, and may share its id with a
 * rival.
 */
final class TransactorClient extends Client {
  private static final int MAX_TRIES = 6;

  private final String id;
  private final String group;
  private final boolean version1;
  private final int timeoutMillis;
  private final int pauseMillis;
  private final CoordinatorLink coordinator;
  private final CoordinatorLink offsets;
  private final Map<GroupId, Integer> sequences = new HashMap<>();
  private final List<SimTransaction> transactions = new ArrayList<>();

  /** Those whose offset was acknowledged, by their place in {@link #transactions}. */
  private final NavigableSet<Integer> staged = new TreeSet<>();

  private TransactionalProducer producer;
  private SimTopic input;

  TransactorClient(SimCluster cluster, Dice dice, String id, String group) {
    super(cluster, dice, "transactor");
    this.id = id;
    this.group = group;
    version1 = dice.percent(50);
    timeoutMillis = dice.oneOf(1500, 4000, 8000);
    pauseMillis = dice.spread(5, 1000);
    boolean kafka = version1 || dice.percent(50);
    coordinator = new CoordinatorLink(this, InternalTopic.TRANSACTIONS, id, kafka, version1);
    offsets = new CoordinatorLink(this, InternalTopic.OFFSETS, group, kafka, version1);
  }

  @Override
  void start() {
    DescribeTransactionRequest find =
        DescribeTransactionRequest.newBuilder().setTransactionalId(id).build();
    connection.call(
        anyBroker(),
        TransactionOperations.FIND_TRANSACTION_COORDINATOR,
        find,
        Reply.of(broker -> init(false), refusal -> later(300, this::start)));
  }

  private void init(boolean resume) {
    InitTransactionsRequest request =
        InitTransactionsRequest.newBuilder()
            .setProducer(
                resume
                    ? producer
                    : TransactionalProducer.newBuilder().setTransactionalId(id).build())
            .setTimeoutMs(timeoutMillis)
            .setResume(resume)
            .build();
    coordinator.call(
        TransactionOperations.INIT_TRANSACTIONS,
        request,
        resume,
        Reply.of(
            answer -> goOnAs(answer.getProducer()),
            refusal -> later(dice.spread(100, 3000), this::start)));
  }

  private void goOnAs(TransactionalProducer next) {
    if (!next.equals(producer)) {
      sequences.clear();
    }
    producer = next;
    later(dice.between(0, pauseMillis), dice.percent(30) ? this::checkOffset : this::begin);
  }

  private void begin() {
    List<SimPartition> all = new ArrayList<>();
    for (SimTopic topic : cluster.topics()) {
      for (int i = 0; i < topic.partitions && !topic.mayBeDeleted; i++) {
        all.add(new SimPartition(cluster, topic, i));
      }
    }
    if (all.isEmpty()) {
      later(300, this::begin);
      return;
    }
    input = input == null ? all.get(0).topic() : input;
    SimTransaction transaction = new SimTransaction(cluster, id, version1, transactions.size());
    transactions.add(transaction);
    List<SimPartition> chosen = dice.some(all, dice.between(1, 3));
    boolean withOffset = dice.percent(50);
    Runnable write = () -> write(transaction, chosen, withOffset);
    if (!version1) {
      write.run();
      return;
    }
    AddToTransactionRequest.Builder add =
        AddToTransactionRequest.newBuilder().setProducer(producer);
    chosen.forEach(
        each -> add.addPartitionsBuilder().setTopic(each.topic().name).setPartition(each.number()));
    coordinator.call(
        TransactionOperations.ADD_TO_TRANSACTION,
        (withOffset ? add.addGroups(group) : add).build(),
        true,
        Reply.of(
            answer -> (isClean(answer.getResultsList()) ? write : (Runnable) this::giveUp).run(),
            refusal -> giveUp()));
  }

  private void write(SimTransaction transaction, List<SimPartition> chosen, boolean withOffset) {
    Countdown.<SimPartition, Boolean>gather(
        chosen,
        (partition, then) -> write(transaction, partition, dice.between(1, 2), then),
        results -> {
          if (results.contains(false)) {
            giveUp();
          } else if (withOffset) {
            stage(transaction);
          } else {
            finish(transaction);
          }
        });
  }

  private void write(
      SimTransaction transaction, SimPartition partition, int batches, Consumer<Boolean> then) {
    SimBatch batch =
        cluster.newBatch(partition.topic(), partition.number(), number -> build(partition, number));
    batch.transaction = transaction;
    send(
        batch,
        MAX_TRIES,
        written -> {
          if (written && batches > 1) {
            write(transaction, partition, batches - 1, then);
          } else {
            then.accept(written);
          }
        });
  }

  private BatchBuilder build(SimPartition partition, int number) {
    BatchBuilder builder =
        ProducerClient.records(dice, partition.topic(), anyBroker().wallMillis(), number, 0);
    int next = sequences.merge(partition.group(), builder.recordCount(), Integer::sum);
    return builder
        .producer(
            producer.getProducerId(), producer.getProducerEpoch(), next - builder.recordCount())
        .transactional();
  }

  private void send(SimBatch batch, int tries, Consumer<Boolean> then) {
    connection.append(
        guessLeader(batch.topic.group(batch.partition)),
        batch,
        Acks.ACKS_ALL,
        dice.oneOf(300, 2000, 8000),
        Reply.of(
            result -> then.accept(true),
            refusal -> {
              if (tries > 1 && refusal.getCode() != ErrorCode.INVALID_PRODUCER_EPOCH) {
                later(dice.spread(10, 500), () -> send(batch, tries - 1, then));
              } else {
                then.accept(false);
              }
            }));
  }

  /** The offset stays 0, which no override moves; its note names the transaction. */
  private void stage(SimTransaction transaction) {
    int place = transactions.size() - 1;
    offsets.call(
        TransactionOperations.COMMIT_OFFSETS_IN_TRANSACTION,
        CommitOffsetsInTransactionRequest.newBuilder()
            .setProducer(producer)
            .setGroup(group)
            .addOffsets(CommittedOffset.newBuilder().setTopic(input.name).setMetadata("" + place))
            .build(),
        true,
        Reply.of(
            answer -> {
              if (isClean(answer.getResultsList())) {
                staged.add(place);
                finish(transaction);
              } else {
                input = null;
                staged.clear();
                giveUp();
              }
            },
            refusal -> giveUp()));
  }

  private void finish(SimTransaction transaction) {
    if (dice.percent(5)) {
      later(dice.spread(10, 2 * timeoutMillis), this::start);
    } else {
      int millis = dice.percent(8) ? dice.between(1, 2 * timeoutMillis) : dice.between(0, 20);
      later(millis, () -> end(transaction, dice.percent(75)));
    }
  }

  private void end(SimTransaction transaction, boolean commit) {
    transaction.mayCommit = commit;
    coordinator.call(
        TransactionOperations.END_TRANSACTION,
        EndTransactionRequest.newBuilder().setProducer(producer).setCommit(commit).build(),
        true,
        Reply.of(
            answer -> {
              if (commit) {
                transaction.acknowledge();
              }
              goOnAs(answer.getProducer());
            },
            refusal -> {
              // Any other refusal may be of a retry whose first try had committed.
              if (refusal.getCode() == ErrorCode.INVALID_PRODUCER_EPOCH) {
                transaction.deny();
              }
              init(true);
            }));
  }

  /** In version 1 only a new epoch shuts out a batch that is still on its way. */
  private void giveUp() {
    if (version1) {
      init(true);
    } else {
      end(transactions.get(transactions.size() - 1), false);
    }
  }

  /** All its transactions have been decided, so a stable offset is that of the last to commit. */
  private void checkOffset() {
    if (input == null) {
      begin();
      return;
    }
    FetchOffsetsRequest.Builder fetch =
        FetchOffsetsRequest.newBuilder().setGroup(group).setRequireStable(true);
    fetch.addPartitionsBuilder().setTopic(input.name);
    Reply<FetchOffsetsResponse> reply = Reply.of(this::checkOffset, refusal -> {});
    connection.call(
        anyBroker(),
        GroupOperations.FETCH_OFFSETS,
        fetch.build(),
        reply.andThen(() -> later(0, this::begin)));
  }

  private void checkOffset(FetchOffsetsResponse answer) {
    if (answer.getUnstableCount() > 0) {
      return;
    }
    String note = answer.getOffsets(0).getMetadata();
    int place = note.isEmpty() ? -1 : Integer.parseInt(note);
    if (place >= 0) {
      transactions.get(place).seen(true, "the offsets of " + group);
    }
    if (!input.mayBeDeleted) {
      staged
          .tailSet(place, false)
          .forEach(later -> transactions.get(later).seen(false, "the offsets of " + group));
    }
  }

  private static boolean isClean(List<Refusal> results) {
    return results.stream().allMatch(result -> result.getCode() == ErrorCode.NONE);
  }
}
