package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.group.GroupContext;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Lineage;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.internal.RewoundGroupsRequest;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.raft.Terms;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The node, as one of its group coordinators sees it. */
final class NodeGroupContext extends NodeContext implements GroupContext {
  private final TransactionCalls transactions;

  NodeGroupContext(
      Services services, Router router, TransactionCalls transactions, Replica replica) {
    super(services, router, replica);
    this.transactions = transactions;
  }

  @Override
  public long stampMillis() {
    return replica.clock().stampMillis();
  }

  @Override
  public ClusterSettings settings() {
    return services.metadata().settings();
  }

  @Override
  public GroupSettings settings(String group) {
    return services.metadata().settings(group);
  }

  @Override
  public @Nullable Topic topic(String name) {
    var topic = services.metadata().topic(name);
    return topic == null ? null : topic(topic.id());
  }

  @Override
  public @Nullable Topic topic(long id) {
    var topic = services.metadata().topic(id);
    return topic == null || topic.isInternal()
        ? null
        : new Topic(id, topic.name(), topic.partitions());
  }

  @Override
  public Iterable<String> topicNames() {
    return services.metadata().topics().stream()
        .filter(topic -> !topic.isInternal())
        .map(topic -> topic.name())
        .toList();
  }

  @Override
  public long topicsVersion() {
    return services.metadata().topicChanges();
  }

  @Override
  public List<Cut> cuts(long topicId, int partition) {
    return services.metadata().losses(new GroupId(topicId, partition)).stream()
        .map(LossRecord::getElection)
        .filter(election -> !election.getLossless())
        .map(
            election ->
                new Cut(
                    election.getGeneration(),
                    (int) Terms.firstOf(election.getGeneration()),
                    election.getCutOffset(),
                    election.getTimeMs()))
        .toList();
  }

  @Override
  public long sharedEnd(long topicId, int partition, Cut cut, StoredOffset committed) {
    Lineage lineage = new Lineage(services.metadata().losses(new GroupId(topicId, partition)));
    return committed.hasLeaderEpoch()
        ? lineage.rewindFromEpoch(cut.generation(), committed.getLeaderEpoch())
        : lineage.rewindFromGeneration(cut.generation(), committed.getLogGeneration());
  }

  @Override
  public long lastCutMillis() {
    return services.metadata().lastCutMillis();
  }

  @Override
  public long appliedIndex() {
    return replica.machine().appliedIndex();
  }

  @Override
  public boolean hasFormat(int format) {
    return services.metadata().hasFormat(format);
  }

  @Override
  public long metadataVersion() {
    return services.metadata().removalsAndCuts();
  }

  @Override
  public void admit(AdmitRequest.Builder request, Reply<AdmitResponse> reply) {
    transactions.admit(request.addPartitions(replica.group().toName()).build(), reply);
  }

  @Override
  public void resolve(ResolveRequest request, Reply<ResolveResponse> reply) {
    transactions.resolve(request, reply);
  }

  @Override
  public void reportRewound(
      long topicId, int partition, int generation, List<String> groups, Reply<Long> reply) {
    RewoundGroupsRequest request =
        RewoundGroupsRequest.newBuilder()
            .setGroup(new GroupId(topicId, partition).toName())
            .setGeneration(generation)
            .addAllGroups(groups)
            .build();
    router.callController(PeerOperations.REWOUND_GROUPS, request, reply.from(done -> 0L));
  }
}
