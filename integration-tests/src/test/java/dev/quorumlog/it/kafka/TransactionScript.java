package dev.quorumlog.it.kafka;

import java.util.List;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;

/** Good and bad requests to a transaction's coordinator, in both versions of the protocol. */
final class TransactionScript {
  private static final String TOPIC = "transacted";
  private static final String ID = "payer";
  private static final String GROUP = "payers";

  private final Transcript out;
  private long producerId;
  private short epoch;

  TransactionScript(Transcript out) {
    this.out = out;
  }

  void play() {
    AdminScript.createAndAwait(out, TOPIC, "retention.ms", "-1");
    out.awaitSuccess(new FindCoordinatorRequestData().setKeyType((byte) 1).setKey(ID), 2);
    out.awaitSuccess(init(), 4);
    out.codes("a transaction timeout of 0", init().setTransactionTimeoutMs(0), 4);
    out.codes("a transaction timeout too long", init().setTransactionTimeoutMs(900_001), 4);
    out.codes("a producer id with no epoch", init().setProducerId(1), 4);
    out.codes("describe no transactional id", describe("absent"), 0);
    out.codes("end in no transactional id", end(true).setTransactionalId("absent"), 3);
    versionOne();
    versionTwo();
  }

  private void versionOne() {
    takeOver();
    out.codes("commit before any transaction", end(true), 3);
    out.codes("abort before any transaction", end(false), 3);
    out.codes("add a partition that does not exist", add(9, 0), 3);
    out.codes("add as another producer", add(0).setV3AndBelowProducerId(1), 3);
    out.codes("add in an old epoch", add(0).setV3AndBelowProducerEpoch((short) 0), 3);
    out.codes("add in an old epoch in v1", add(0).setV3AndBelowProducerEpoch((short) 0), 1);
    out.codes("add a partition", add(0), 3);
    out.codes("stage offsets of a group that was not added", stage(5), 3);
    out.codes(
        "add a group",
        new AddOffsetsToTxnRequestData()
            .setTransactionalId(ID)
            .setProducerId(producerId)
            .setProducerEpoch(epoch)
            .setGroupId(GROUP),
        3);
    out.codes(
        "stage offsets as a stranger",
        stage(5).setMemberId("m").setGenerationIdOrMemberEpoch(1),
        3);
    out.codes("stage offsets", stage(5), 3);
    out.whole("fetch past staged offsets", GroupScript.fetch(GROUP, TOPIC), 7);
    out.whole("fetch unstable offsets", fetchStable(), 7);
    out.whole(
        "list open transactions",
        new ListTransactionsRequestData().setStateFilters(List.of("Ongoing", "Odd")),
        1);
    out.whole(
        "list transactions by pattern",
        new ListTransactionsRequestData().setTransactionalIdPattern("pay.{2}"),
        2);
    out.codes(
        "list transactions by a bad pattern",
        new ListTransactionsRequestData().setTransactionalIdPattern("("),
        2);
    out.codes("commit a transaction", end(true), 3);
    out.awaitText(describe(ID), 0, "CompleteCommit");
    out.codes("commit a transaction again", end(true), 3);
    out.codes("abort a committed transaction", end(false), 3);
    out.whole("fetch offsets of a committed transaction", fetchStable(), 7);
    out.askAside(add(0), 3);
    out.codes("end over an older connection", end(true), 3);
    out.awaitSuccess(init(), 4);
  }

  private void versionTwo() {
    takeOver();
    out.codes("commit nothing in version 2", end(true), 5);
    out.codes("commit nothing again in version 2", end(true), 5);
    out.codes("stage offsets in version 2", stage(8), 5);
    var ended = (EndTxnResponseData) out.ask(end(false), 5);
    out.note("abort in version 2", ended.errorCode() + " " + (ended.producerEpoch() - epoch));
    out.awaitText(describe(ID), 0, "CompleteAbort");
    out.note("abort again in version 2", "" + out.ask(end(false), 5).equals(ended));
    out.codes("commit an aborted transaction", end(true), 5);
    out.codes("stage offsets of an ended transaction", stage(9), 5);
    out.whole("fetch offsets of an aborted transaction", fetchStable(), 7);
    epoch = ended.producerEpoch();
    out.codes("abort nothing in version 2", end(false), 5);
    out.awaitText(describe(ID), 0, "CompleteAbort");
    EndTxnRequestData late = end(true);
    InitProducerIdRequestData resume = init().setProducerId(producerId).setProducerEpoch(epoch);
    takeOver();
    out.codes("commit when fenced", late, 5);
    out.codes("resume when fenced", resume, 4);
    out.codes("resume when fenced in v3", resume, 3);
  }

  private void takeOver() {
    var given = (InitProducerIdResponseData) out.ask(init(), 4);
    producerId = given.producerId();
    epoch = given.producerEpoch();
  }

  private static InitProducerIdRequestData init() {
    return new InitProducerIdRequestData().setTransactionalId(ID).setTransactionTimeoutMs(60_000);
  }

  private AddPartitionsToTxnRequestData add(Integer... partitions) {
    var request =
        new AddPartitionsToTxnRequestData()
            .setV3AndBelowTransactionalId(ID)
            .setV3AndBelowProducerId(producerId)
            .setV3AndBelowProducerEpoch(epoch);
    request
        .v3AndBelowTopics()
        .add(new AddPartitionsToTxnTopic().setName(TOPIC).setPartitions(List.of(partitions)));
    return request;
  }

  private TxnOffsetCommitRequestData stage(long offset) {
    var partition = new TxnOffsetCommitRequestPartition().setCommittedOffset(offset);
    return new TxnOffsetCommitRequestData()
        .setTransactionalId(ID)
        .setProducerId(producerId)
        .setProducerEpoch(epoch)
        .setGroupId(GROUP)
        .setTopics(
            List.of(
                new TxnOffsetCommitRequestTopic()
                    .setName(TOPIC)
                    .setPartitions(List.of(partition))));
  }

  private EndTxnRequestData end(boolean commit) {
    return new EndTxnRequestData()
        .setTransactionalId(ID)
        .setProducerId(producerId)
        .setProducerEpoch(epoch)
        .setCommitted(commit);
  }

  private static OffsetFetchRequestData fetchStable() {
    return GroupScript.fetch(GROUP, TOPIC).setRequireStable(true);
  }

  private static DescribeTransactionsRequestData describe(String id) {
    return new DescribeTransactionsRequestData().setTransactionalIds(List.of(id));
  }
}
