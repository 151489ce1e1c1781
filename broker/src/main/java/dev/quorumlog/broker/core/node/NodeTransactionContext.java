package dev.quorumlog.broker.core.node;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.transaction.TransactionContext;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.EndStagedOffsetsRequest;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.WriteMarkersRequest;
import dev.quorumlog.internal.WriteMarkersResponse;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The node, as one of its transaction coordinators sees it. */
final class NodeTransactionContext extends NodeContext implements TransactionContext {
  private static final int MARKER_MILLIS = 15_000;

  private final CoordinatorRouter groups;

  NodeTransactionContext(Services services, CoordinatorRouter groups, Replica replica) {
    super(services, groups.router(), replica);
    this.groups = groups;
  }

  @Override
  public long term() {
    return replica.raft().term();
  }

  @Override
  public ClusterMetadata metadata() {
    return services.metadata();
  }

  @Override
  public Timers timers() {
    return services.timers();
  }

  @Override
  public void locateGroup(String group, Reply<GroupId> reply) {
    groups.locate(group, reply);
  }

  @Override
  public int leaderOf(GroupId partition) {
    return services.directory().leaderOf(partition);
  }

  @Override
  public void mark(
      int node, Marker marker, List<GroupId> partitions, Consumer<List<GroupId>> then) {
    Calls calls = router.calls();
    List<GroupId> logs = partitions.stream().filter(GroupId::holdsRecords).toList();
    List<GroupId> tables = partitions.stream().filter(each -> !each.holdsRecords()).toList();
    List<GroupId> marked = new ArrayList<>();
    Countdown left = new Countdown(tables.size() + 1, () -> then.accept(marked));
    for (GroupId table : tables) {
      Reply<Done> reply = Reply.of(done -> marked.add(table), refusal -> {});
      calls.call(
          node,
          TransactionOperations.END_STAGED_OFFSETS,
          EndStagedOffsetsRequest.newBuilder()
              .setOffsetsPartition(table.partition())
              .setMarker(marker)
              .build(),
          MARKER_MILLIS,
          reply.andThen(left::arrive));
    }
    if (logs.isEmpty()) {
      left.arrive();
      return;
    }
    WriteMarkersRequest.Builder request = WriteMarkersRequest.newBuilder();
    request
        .addItemsBuilder()
        .setMarker(marker)
        .addAllPartitions(Lists.transform(logs, GroupId::toName));
    Reply<WriteMarkersResponse> reply =
        Reply.of(
            answer ->
                IntStream.range(0, logs.size())
                    .filter(index -> answer.getResults(index).getCode() == ErrorCode.NONE)
                    .forEach(index -> marked.add(logs.get(index))),
            refusal -> {});
    calls.call(
        node,
        PeerOperations.WRITE_MARKERS,
        request.build(),
        MARKER_MILLIS,
        reply.andThen(left::arrive));
  }
}
