package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;

/** Reads one partition from any broker, and checks that it gets exactly the committed records. */
final class ReaderClient extends Client {
  private final SimTopic topic;
  private final int partition;
  private final GroupHistory history;
  private final int pauseMillis;
  private final Isolation isolation;
  private SimNode source;
  private long offset;
  private Written lastRead;

  /** From a truncation until the next batch: what it had read, and the epoch that it was given. */
  private Written readBeforeCut;

  private int epochAfterCut;

  ReaderClient(SimCluster cluster, Dice dice, SimTopic topic, int partition) {
    super(cluster, dice, "reader");
    this.topic = topic;
    this.partition = partition;
    history = cluster.invariants.history(topic.group(partition));
    pauseMillis = dice.spread(50, 3000);
    isolation = dice.percent(75) ? Isolation.READ_COMMITTED : Isolation.READ_UNCOMMITTED;
  }

  @Override
  void start() {
    source = guessLeader(history.group);
    fetch();
  }

  /** The entry of the last batch read, if any. */
  Written lastRead() {
    return lastRead;
  }

  private void fetch() {
    PartitionRead.Builder read =
        PartitionRead.newBuilder()
            .setTopicId(topic.id)
            .setPartition(partition)
            .setOffset(offset)
            // No broker is in that rack, so a leader serves, and so does any follower that is
            // asked.
            .setRack(dice.percent(50) ? "near" : "")
            .setIsolation(isolation)
            .setMaxBytes(dice.oneOf(0, 0, 300));
    if (lastRead != null) {
      read.setLastEpoch((int) lastRead.term());
    } else if (readBeforeCut != null) {
      read.setLastEpoch(epochAfterCut);
    }
    connection.call(
        source,
        LogOperations.FETCH_BATCHES,
        ReadRequest.newBuilder().addReads(read).setMaxWaitMs(dice.oneOf(0, 900, 900)).build(),
        Reply.of(response -> received(response.getResults(0)), refusal -> moveOn()));
  }

  private void received(ReadResult result) {
    if (result.hasRefusal()) {
      refused(result);
      return;
    }
    result.getBatchesList().forEach(this::check);
    if (dice.percent(15)) {
      askForTheEnd();
    }
    if (dice.percent(3)) {
      seek(0);
    }
    if (dice.percent(10)) {
      source = anyBroker();
    }
    later(dice.between(1, 2 * pauseMillis), this::fetch);
  }

  private void askForTheEnd() {
    long committed = history.latest().endOffset();
    OffsetQuery.Builder query =
        OffsetQuery.newBuilder()
            .setTopic(topic.name)
            .setPartition(partition)
            .setIsolation(Isolation.READ_UNCOMMITTED);
    connection.call(
        dice.percent(50) ? source : anyBroker(),
        LogOperations.LIST_OFFSETS,
        ListOffsetsRequest.newBuilder().addQueries(query).build(),
        Reply.of(response -> checkEnd(response.getAnswers(0), committed), refusal -> {}));
  }

  private void checkEnd(OffsetAnswer end, long committedBefore) {
    boolean exact = !end.hasRefusal() && !end.getIsLowerBound() && !history.wasOverridden();
    if (exact && end.getOffset() < committedBefore) {
      throw new Violation(
          "the end offset never goes back",
          history.group + " had " + committedBefore + " and gave " + Trace.text(end));
    }
  }

  private void check(ByteString bytes) {
    BatchHeader header = BatchHeader.of(bytes);
    Written entry = history.findBatch(header.baseOffset(), header.leaderEpoch());
    if (entry == null || !entry.committed) {
      throw new Violation(
          "readers see only committed records", source + " served " + header + " of " + entry);
    }
    boolean hidden = entry.marker || (isolation == Isolation.READ_COMMITTED && entry.endedByAbort);
    boolean emptied = (entry.skipped || hidden) && header.recordCount() == 0;
    checkIsolation(entry, header);
    if (!topic.compacted && !emptied && !bytes.equals(entry.entry.payload())) {
      throw new Violation("readers see what was written", source + " changed " + entry);
    }
    boolean skips = header.baseOffset() > offset && !topic.compacted;
    if (skips || header.lastOffset() < offset) {
      throw new Violation(
          "a read starts at its offset", source + " served " + entry + " for offset " + offset);
    }
    if (lastRead != null && !entry.follows(lastRead)) {
      throw new Violation(
          "a reader is told of an override", source + " served " + entry + " after " + lastRead);
    }
    checkNothingSkipped(entry);
    lastRead = entry;
    offset = header.lastOffset() + 1;
  }

  private void checkIsolation(Written entry, BatchHeader header) {
    if (isolation != Isolation.READ_COMMITTED || entry.marker || entry.batch.transaction == null) {
      return;
    }
    if (header.recordCount() > 0 && !entry.endedByCommit) {
      throw new Violation(
          "no aborted record is read",
          source + " served " + entry + " of " + entry.batch.transaction);
    }
  }

  private void checkNothingSkipped(Written next) {
    Written shared = readBeforeCut;
    while (shared != null && !next.follows(shared)) {
      shared = shared.previous;
    }
    long sharedEnd = shared == null ? 0 : shared.endOffset();
    if (readBeforeCut != null && offset > Math.max(sharedEnd, topic.highestStart(partition))) {
      throw new Violation(
          "a reader skips nothing after an override",
          "%s resumed at %d after %s, but they part at %d"
              .formatted(next, offset, readBeforeCut, sharedEnd));
    }
    readBeforeCut = null;
  }

  private void refused(ReadResult result) {
    boolean overridden = history.wasOverridden();
    switch (result.getRefusal().getCode()) {
      case LOG_TRUNCATED -> {
        require(overridden, result);
        Written read = lastRead == null ? readBeforeCut : lastRead;
        seek(result.getTruncatedAt());
        readBeforeCut = read;
        epochAfterCut = result.getLastEpoch();
      }
      case OFFSET_OUT_OF_RANGE -> {
        boolean deleted =
            offset < result.getStartOffset()
                && result.getStartOffset() <= topic.highestStart(partition);
        require(deleted || overridden, result);
        seek(result.getStartOffset());
      }
      case CORRUPT_MESSAGE -> {
        if (!overridden
            && !topic.compacted
            && !history.latest().batches().floorEntry(offset).getValue().damaged) {
          throw new Violation("only damaged records are called so", Trace.text(result));
        }
      }
      default -> {}
    }
    moveOn();
  }

  private void require(boolean justified, ReadResult result) {
    if (!justified) {
      throw new Violation(
          "a valid offset is never out of range",
          "%s refused offset %d of %s: %s"
              .formatted(source, offset, history.group, Trace.text(result)));
    }
  }

  private void seek(long to) {
    offset = to;
    readBeforeCut = null;
    lastRead = null;
  }

  private void moveOn() {
    later(dice.between(100, 1000), this::start);
  }
}
