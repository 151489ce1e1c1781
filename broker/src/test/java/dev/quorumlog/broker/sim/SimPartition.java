package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.UncleanElection;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One partition, as a script uses it. Refusals are thrown as RefusedException. */
public final class SimPartition {
  private static final int WRITE_TIMEOUT_MILLIS = 5000;

  private final SimCluster cluster;
  private final SimTopic topic;
  private final int partition;

  SimPartition(SimCluster cluster, SimTopic topic, int partition) {
    this.cluster = cluster;
    this.topic = topic;
    this.partition = partition;
  }

  /** Waits for a leader, and returns its broker. */
  public int leader() {
    cluster.await(this + " has a leader", this::hasLeader);
    return cluster.leaderOf(group()).id;
  }

  public boolean hasLeader() {
    return cluster.leaderOf(group()) != null;
  }

  /** How many terms have had a leader. */
  public int elections() {
    return cluster.invariants.history(group()).elections();
  }

  /** The partition as one broker describes it. */
  public PartitionInfo describe(int broker) {
    MetadataRequest request = MetadataRequest.newBuilder().addTopicIds(topic.id).build();
    TopicInfo info = cluster.call(broker, LogOperations.METADATA, request).getTopics(0);
    return orThrow(info.hasRefusal(), info.getRefusal(), info).getPartitions(partition);
  }

  /** Waits until the leader counts exactly this many replicas in sync, and all of them vote. */
  public void awaitInSync(int count) {
    cluster.await(
        this + " has " + count + " in sync",
        () -> {
          SimNode leader = cluster.leaderOf(group());
          if (leader == null) {
            return false;
          }
          Membership members = leader.replica(group()).raft().membership();
          return !members.isJoint()
              && members.learners().size() <= members.members().size() - count
              && describe(leader.id).getIsrCount() == count;
        });
  }

  /** Writes one batch through the leader, and returns its first offset. */
  public long write(Acks acks, int records) {
    return writeTo(leader(), acks, records);
  }

  /** Makes one attempt to write one batch to a broker. */
  public long writeTo(int broker, Acks acks, int records) {
    return cluster
        .<WriteResult>waitFor(reply -> send(broker, acks, records, reply))
        .getBaseOffset();
  }

  /** Writes one record of about this size through the leader. */
  public void writePadded(int paddingBytes) {
    SimNode node = cluster.node(leader());
    SimBatch batch =
        cluster.newBatch(
            topic,
            partition,
            number ->
                new BatchBuilder()
                    .append(node.wallMillis(), null, SimBatch.value(number, 0, paddingBytes)));
    cluster.<WriteResult>waitFor(
        reply -> cluster.script().append(node, batch, Acks.ACKS_ALL, WRITE_TIMEOUT_MILLIS, reply));
  }

  /** Starts a write of one record, and ignores what becomes of it. */
  public void writeWithoutWaiting(int broker) {
    send(broker, Acks.ACKS_ALL, 1, Reply.of(result -> {}, refusal -> {}));
  }

  /** Makes one attempt to write one record as an idempotent producer, always the same one. */
  public long writeInSequence(int broker, int sequence) {
    SimNode node = cluster.node(broker);
    SimBatch batch =
        cluster.newBatch(
            topic,
            partition,
            number ->
                new BatchBuilder()
                    .append(node.wallMillis(), null, SimBatch.value(number, 0, 0))
                    .producer(1, 0, sequence));
    return cluster
        .<WriteResult>waitFor(
            reply ->
                cluster.script().append(node, batch, Acks.ACKS_ALL, WRITE_TIMEOUT_MILLIS, reply))
        .getBaseOffset();
  }

  private void send(int broker, Acks acks, int records, Reply<WriteResult> reply) {
    SimNode node = cluster.node(broker);
    SimBatch batch =
        cluster.newBatch(
            topic,
            partition,
            number -> {
              BatchBuilder builder = new BatchBuilder();
              for (int i = 0; i < records; i++) {
                builder.append(
                    node.wallMillis(),
                    ByteString.copyFromUtf8("script" + i),
                    SimBatch.value(number, i, 0));
              }
              return builder;
            });
    cluster.script().append(node, batch, acks, WRITE_TIMEOUT_MILLIS, reply);
  }

  /** One read from one broker's replica. */
  public ReadResult fetch(int broker, long offset) {
    return fetch(broker, PartitionRead.newBuilder().setOffset(offset));
  }

  /** One read that goes on after a batch, as a consumer's does. */
  public ReadResult fetchAfter(int broker, ByteString batch) {
    BatchHeader last = BatchHeader.of(batch);
    return fetch(
        broker,
        PartitionRead.newBuilder()
            .setOffset(last.lastOffset() + 1)
            .setLastEpoch(last.leaderEpoch()));
  }

  private ReadResult fetch(int broker, PartitionRead.Builder read) {
    read.setTopicId(topic.id).setPartition(partition);
    ReadResult result =
        cluster
            .call(
                broker,
                LogOperations.FETCH_BATCHES,
                ReadRequest.newBuilder().addReads(read).build())
            .getResults(0);
    return orThrow(result.hasRefusal(), result.getRefusal(), result);
  }

  /** Every record that a broker serves from an offset on. */
  public List<LogRecord> read(int broker, long from) {
    List<LogRecord> records = new ArrayList<>();
    for (long next = from; ; ) {
      ReadResult result = fetch(broker, next);
      if (result.getBatchesCount() == 0) {
        return records.stream().filter(record -> record.offset() >= from).toList();
      }
      for (ByteString batch : result.getBatchesList()) {
        records.addAll(Batches.records(batch));
        next = BatchHeader.of(batch).lastOffset() + 1;
      }
    }
  }

  public long startOffset(int broker) {
    return offset(broker, OffsetQuery.newBuilder().setKind(OffsetQuery.Kind.EARLIEST));
  }

  public long endOffset(int broker) {
    return offset(broker, OffsetQuery.newBuilder().setIsolation(Isolation.READ_UNCOMMITTED));
  }

  /** Where a broker tells a reader of that epoch that their histories part. */
  public long endOfEpoch(int broker, int epoch) {
    return offset(
        broker,
        OffsetQuery.newBuilder().setKind(OffsetQuery.Kind.END_OF_EPOCH).setLeaderEpoch(epoch));
  }

  private long offset(int broker, OffsetQuery.Builder query) {
    query.setTopic(topic.name).setPartition(partition);
    OffsetAnswer answer =
        cluster
            .call(
                broker,
                LogOperations.LIST_OFFSETS,
                ListOffsetsRequest.newBuilder().addQueries(query).build())
            .getAnswers(0);
    return orThrow(answer.hasRefusal(), answer.getRefusal(), answer).getOffset();
  }

  /** Changes one of the topic's settings. */
  public void set(String key, Object value) {
    topic.mayBeSet(Map.of(key, value.toString()));
    cluster.call(
        AdminOperations.ALTER_TOPIC,
        AlterTopicRequest.newBuilder().setName(topic.name).putSet(key, value.toString()).build());
  }

  /** Reassigns the partition, and waits until the move is done. */
  public void moveTo(List<Integer> brokers) {
    ReassignRequest.Builder request =
        ReassignRequest.newBuilder().setTopic(topic.name).setPartition(partition);
    cluster.call(AdminOperations.REASSIGN, request.addAllReplicas(brokers).build());
    cluster.await(
        this + " has moved", () -> describe(brokers.get(0)).getReplicasList().equals(brokers));
    cluster.runFor(1000);
  }

  public UncleanElection electUnclean(boolean dryRun) {
    if (!dryRun) {
      topic.allowOverride(partition);
    }
    ElectUncleanRequest.Builder request =
        ElectUncleanRequest.newBuilder().setTopic(topic.name).setPartition(partition);
    return cluster
        .call(AdminOperations.ELECT_UNCLEAN, request.setDryRun(dryRun).build())
        .getElection();
  }

  public List<LossReport> losses() {
    ListLossesRequest.Builder request =
        ListLossesRequest.newBuilder().setTopic(topic.name).setPartition(partition);
    return cluster.call(AdminOperations.LIST_LOSSES, request.build()).getReportsList();
  }

  /** The loss report's ranges of damaged records. */
  public List<DamagedRange> damage() {
    ListLossesRequest.Builder request =
        ListLossesRequest.newBuilder().setTopic(topic.name).setPartition(partition);
    return cluster.call(AdminOperations.LIST_LOSSES, request.build()).getDamagedList();
  }

  /** Gives up the holes within those ranges or, with none, all. Returns what was given up. */
  public List<DamagedRange> skipDamaged(List<DamagedRange> only) {
    SkipDamagedRequest.Builder request =
        SkipDamagedRequest.newBuilder().setTopic(topic.name).setPartition(partition);
    return cluster
        .call(AdminOperations.SKIP_DAMAGED, request.addAllOnly(only).build())
        .getRangesList();
  }

  /** Damages the batch that holds an offset on these brokers' disks. */
  public void damage(long offset, int... brokers) {
    for (int broker : brokers) {
      StoredLog log = storedOn(broker);
      Entry head =
          log.heads().stream()
              .filter(entry -> entry.position().endOffset() > offset)
              .findFirst()
              .orElseThrow();
      cluster.trace.story(() -> "damage offset " + offset + " of " + this + " on n" + broker);
      log.damage(head);
      cluster.invariants.history(group()).find(head.index(), head.term()).damaged = true;
    }
  }

  StoredLog storedOn(int broker) {
    return StoredLog.of(cluster, group()).stream()
        .filter(log -> log.node().id == broker)
        .findFirst()
        .orElseThrow();
  }

  /** The records of a range of a loss report, out of their quarantine. */
  public List<PlainRecord> export(LostRange range) {
    return export(range, Isolation.READ_COMMITTED);
  }

  List<PlainRecord> export(LostRange range, Isolation isolation) {
    List<PlainRecord> records = new ArrayList<>();
    for (long next = range.getFirstOffset(); next <= range.getLastOffset(); ) {
      ReadLossesResponse page =
          cluster.call(
              AdminOperations.READ_LOSSES,
              ReadLossesRequest.newBuilder()
                  .setTopic(topic.name)
                  .setPartition(partition)
                  .setPassDamage(true)
                  .setIsolation(isolation)
                  .setRange(range.toBuilder().setFirstOffset(next))
                  .build());
      records.addAll(page.getRecordsList());
      if (page.getNextOffset() <= next) {
        throw new Violation("an export ends", this + " is stuck at offset " + next);
      }
      next = page.getNextOffset();
    }
    return records;
  }

  SimTopic topic() {
    return topic;
  }

  int number() {
    return partition;
  }

  GroupId group() {
    return topic.group(partition);
  }

  private static <T> T orThrow(boolean refused, Refusal refusal, T result) {
    if (refused) {
      throw new RefusedException(refusal);
    }
    return result;
  }

  @Override
  public String toString() {
    return topic + "/" + partition + " (" + group() + ")";
  }
}
