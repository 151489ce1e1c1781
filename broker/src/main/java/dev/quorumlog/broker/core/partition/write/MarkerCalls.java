package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.partition.TransactionLeader;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.internal.GroupName;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.WriteMarkersRequest;
import dev.quorumlog.internal.WriteMarkersResponse;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The calls that end transactions in this node's partitions. */
record MarkerCalls(Services services, Partitions partitions, Admissions admissions) {
  private static final int TIMEOUT_MILLIS = 10_000;

  private record Order(Marker marker, GroupName partition) {}

  void register(Handlers handlers) {
    handlers.on(PeerOperations.WRITE_MARKERS, this::writeAll);
  }

  private void writeAll(WriteMarkersRequest request, Reply<WriteMarkersResponse> reply) {
    List<Order> orders = new ArrayList<>();
    for (WriteMarkersRequest.Item item : request.getItemsList()) {
      item.getPartitionsList().forEach(group -> orders.add(new Order(item.getMarker(), group)));
    }
    Countdown.<Order, Refusal>gather(
        orders,
        this::write,
        results -> reply.done(WriteMarkersResponse.newBuilder().addAllResults(results).build()));
  }

  private void write(Order order, Consumer<Refusal> then) {
    Reply<Long> reply = Reply.of(index -> then.accept(Refusal.getDefaultInstance()), then);
    GroupName group = order.partition();
    long deadline = services.nowMillis() + TIMEOUT_MILLIS;
    reply.runOrRefuse(
        () -> {
          Partition partition = partitions.local("", group.getTopic(), group.getPartition());
          partition
              .replica()
              .whenWritable(
                  deadline,
                  reply.after(
                      leadership -> end(partition, leadership, order.marker(), deadline, reply)));
        });
  }

  /** A full disk refuses no marker, since only a marker lets readers and compaction go on. */
  private void end(
      Partition partition, Leadership leadership, Marker marker, long deadline, Reply<Long> reply) {
    admissions.ended(partition, leadership, marker);
    TransactionLeader leader = partition.proposals().transactions(leadership);
    if (leader.end(marker)) {
      leader.awaitMarkers(deadline, reply);
    } else {
      // A successor may have opened it, or a copy of the marker may not be committed yet.
      leadership.confirm(deadline, reply.after(index -> leader.awaitMarkers(deadline, reply)));
    }
  }
}
