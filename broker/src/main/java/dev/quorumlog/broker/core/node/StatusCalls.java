package dev.quorumlog.broker.core.node;

import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.HeartbeatOrBuilder;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.RefillResponse;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Progress;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.DescribeReplicasResponse;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ReplicaInfo;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.TopicPartition;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Answers questions about the state of the cluster's nodes. */
record StatusCalls(Services services, Replicas replicas, Calls calls, Presence presence) {
  private static final int GATHER_MILLIS = 1000;
  private static final int DESCRIBE_MILLIS = 10_000;
  private static final int SURVEY_WAIT_MILLIS = 2000;

  void register(Handlers handlers) {
    handlers
        .on(AdminOperations.CLUSTER_STATUS, (request, reply) -> statusOnceKnown(reply))
        .on(AdminOperations.DESCRIBE_REPLICAS, this::describeReplicas)
        .on(AdminOperations.COUNTS, (request, reply) -> reply.done(Counts.of(services, replicas)))
        .on(PeerOperations.REFILLS, (request, reply) -> reply.done(refills()));
  }

  /** A node that has just started would take all that it has yet to hear from for an outage. */
  private void statusOnceKnown(Reply<ClusterStatusResponse> reply) {
    presence.awaitSurvey(
        SURVEY_WAIT_MILLIS,
        known -> {
          if (known) {
            status(reply);
          } else {
            reply.refuse(
                Refusals.of(
                    ErrorCode.BROKER_NOT_AVAILABLE,
                    "Node %d has just started, and does not know the cluster's state yet."
                        .formatted(services.nodeId())));
          }
        });
  }

  private void status(Reply<ClusterStatusResponse> reply) {
    Refusal busy = services.slicer().refusal(services.metadata().partitions().size());
    if (busy != null) {
      reply.refuse(busy);
      return;
    }
    List<Integer> everyone = services.metadata().nodeIds();
    Map<Integer, RefillResponse> refills = new TreeMap<>();
    Map<Integer, ScrubStatus> scrubs = new TreeMap<>();
    Countdown both = new Countdown(2, () -> status(refills, scrubs, reply));
    calls.gather(
        everyone,
        PeerOperations.REFILLS,
        Done.getDefaultInstance(),
        GATHER_MILLIS,
        answers -> {
          refills.putAll(answers);
          both.arrive();
        });
    calls.gather(
        Maps.toMap(everyone, id -> DescribeScrubRequest.newBuilder().setBrokerId(id).build()),
        AdminOperations.DESCRIBE_SCRUB,
        GATHER_MILLIS,
        answers -> {
          scrubs.putAll(answers);
          both.arrive();
        });
  }

  private void status(
      Map<Integer, RefillResponse> refills,
      Map<Integer, ScrubStatus> scrubs,
      Reply<ClusterStatusResponse> reply) {
    ClusterStatusResponse.Builder status =
        ClusterStatusResponse.newBuilder()
            .setClusterId(presence.clusterId())
            .setAnsweredBy(services.nodeId())
            .setControllerSeats(voters().size())
            .setProtocol(services.metadata().cluster().getProtocol())
            .setFormat(services.metadata().cluster().getFormat());
    int controller = services.directory().leaderOf(GroupId.CONTROLLER);
    if (controller >= 0) {
      status.setController(controller);
    }
    Multiset<Integer> held = TreeMultiset.create();
    Multiset<Integer> led = TreeMultiset.create();
    Descriptions descriptions = new Descriptions(services, replicas);
    services
        .slicer()
        .forEach(
            List.copyOf(services.metadata().partitions()),
            record -> {
              GroupId group = GroupId.of(record.getGroup());
              Topic topic = services.metadata().topic(group.topic());
              if (topic != null && !topic.isInternal()) {
                PartitionInfo partition = descriptions.partition(group);
                count(topic, partition, status);
                held.addAll(partition.getReplicasList());
                led.add(partition.hasLeader() ? partition.getLeader() : -1);
              }
            },
            () -> {
              for (NodeRecord node : services.metadata().nodes()) {
                int id = node.getInfo().getId();
                NodeStatus.Builder described = describe(node, refills.values());
                RefillResponse own = refills.getOrDefault(id, RefillResponse.getDefaultInstance());
                described.addAllCertificates(own.getCertificatesList());
                if (own.hasTraffic()) {
                  described.setTraffic(own.getTraffic());
                }
                ScrubStatus scrub = scrubs.get(id);
                if (scrub != null) {
                  described.setScrub(scrub);
                }
                status.addNodes(described.setReplicas(held.count(id)).setLeaders(led.count(id)));
              }
              reply.done(status.build());
            });
  }

  private static void count(
      Topic topic, PartitionInfo partition, ClusterStatusResponse.Builder status) {
    int assigned = partition.getReplicasCount() - partition.getRemovingReplicasCount();
    int settled =
        Math.min(assigned, partition.getReplicasCount() - partition.getAddingReplicasCount());
    boolean moving = partition.getAddingReplicasCount() + partition.getRemovingReplicasCount() > 0;
    status
        .setTopics(status.getTopics() + (partition.getPartition() == 0 ? 1 : 0))
        .setPartitions(status.getPartitions() + 1)
        .setUnderReplicated(
            status.getUnderReplicated() + (partition.getIsrCount() < settled ? 1 : 0))
        .setUnderMinIsr(
            status.getUnderMinIsr() + (partition.getIsrCount() < topic.minCopies(assigned) ? 1 : 0))
        .setUnavailable(status.getUnavailable() + (partition.hasLeader() ? 0 : 1))
        .setMoving(status.getMoving() + (moving ? 1 : 0));
  }

  private NodeStatus.Builder describe(NodeRecord node, Collection<RefillResponse> refills) {
    int id = node.getInfo().getId();

    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setBroker(Descriptions.broker(services, node.getInfo()))
            .setIsBroker(node.getInfo().getBroker())
            .setIsController(node.getInfo().getController())
            .setHasControllerSeat(
                voters().stream().anyMatch(voter -> voter.broker() == id && hasItsDisk(voter)))
            .setDecommissioning(node.getDecommissioning())
            .setVersion(node.getInfo().getVersion())
            .setMaxProtocol(node.getInfo().getMaxProtocol())
            .setMaxFormat(node.getInfo().getMaxFormat());
    Peer peer = services.peers().get(id);
    if (peer != null || id == services.nodeId()) {
      HeartbeatOrBuilder disk =
          peer != null ? peer.heartbeat() : presence.describeDisk(Heartbeat.newBuilder());
      status
          .setDiskFreeBytes(disk.getDiskFreeBytes())
          .setDiskTotalBytes(disk.getDiskTotalBytes())
          .setDiskFull(disk.getDiskFull())
          .setDiskReserveBytes(disk.getDiskReserveBytes());
    }
    long bytesPerSecond = 0;
    for (RefillResponse response : refills) {
      RefillResponse.Refill refill =
          response.getRefillsOrDefault(id, RefillResponse.Refill.getDefaultInstance());
      status.setRefillBytes(status.getRefillBytes() + refill.getBytes());
      status.setRefillPaused(status.getRefillPaused() || refill.getPaused());
      bytesPerSecond += refill.getBytesPerSecond();
    }
    if (bytesPerSecond > 0) {
      status.setRefillSeconds((status.getRefillBytes() + bytesPerSecond - 1) / bytesPerSecond);
    }
    return status;
  }

  private Collection<ReplicaId> voters() {
    Replica controller = replicas.get(GroupId.CONTROLLER);
    return controller == null ? List.of() : controller.raft().membership().quorum().voters();
  }

  /**
   * A node that is back empty says so in its heartbeats before the metadata does, if that ever can.
   */
  private boolean hasItsDisk(ReplicaId voter) {
    return !services.metadata().isLost(voter)
        && (!services.peers().isLive(voter.broker()) || services.peers().bootOf(voter) != 0);
  }

  private RefillResponse refills() {
    Map<Integer, Long> bytes = new TreeMap<>();
    Set<Integer> paused = new TreeSet<>();
    for (Replica replica : replicas.all()) {
      Leader leader = replica.raft().leadership();
      if (leader != null && replica.machine() instanceof Partition partition) {
        for (Progress follower : leader.followers()) {
          if (!follower.isInSync() && !services.metadata().isLost(follower.replica())) {
            if (follower.isPaused()) {
              paused.add(follower.replica().broker());
            }
            bytes.merge(
                follower.replica().broker(), missingBytes(replica, partition, follower), Long::sum);
          }
        }
      }
    }
    RefillResponse.Builder response =
        RefillResponse.newBuilder()
            .setTraffic(
                services.counters().traffic(services.nowMillis() - services.peers().startedAt()))
            .addAllCertificates(services.env().certificates().get());
    bytes.forEach(
        (broker, left) ->
            response.putRefills(
                broker,
                RefillResponse.Refill.newBuilder()
                    .setBytes(left)
                    .setPaused(paused.contains(broker))
                    .setBytesPerSecond(replicas.windows().refillBytesPerSecond(broker))
                    .build()));
    return response.build();
  }

  /** Where the leader has yet to learn what a follower holds, a learner counts as empty. */
  private static long missingBytes(Replica replica, Partition partition, Progress follower) {
    if (follower.matchBytes() < 0) {
      return replica.raft().membership().learners().contains(follower.replica())
          ? partition.sizeBytes()
          : 0;
    }
    long behind = replica.raft().log().lastPosition().totalBytes() - follower.matchBytes();
    return Math.min(behind, partition.sizeBytes());
  }

  private List<Replica> only(TopicPartition wanted) {
    Topic topic = services.metadata().topic(wanted.getTopic());
    Replica replica =
        topic == null ? null : replicas.get(new GroupId(topic.id(), wanted.getPartition()));
    return replica == null ? List.of() : List.of(replica);
  }

  private void describeReplicas(
      DescribeReplicasRequest request, Reply<DescribeReplicasResponse> reply) {
    if (request.getBrokerId() != services.nodeId()) {
      calls.call(
          request.getBrokerId(),
          AdminOperations.DESCRIBE_REPLICAS,
          request,
          DESCRIBE_MILLIS,
          reply);
      return;
    }
    DescribeReplicasResponse.Builder response =
        DescribeReplicasResponse.newBuilder()
            .setDirectory(services.peers().self().getDirectory())
            .setDiskFreeBytes(services.env().disk().freeBytes())
            .setDiskTotalBytes(services.env().disk().totalBytes());
    for (Replica replica : request.hasPartition() ? only(request.getPartition()) : replicas.all()) {
      if (replica.machine() instanceof Partition partition) {
        response.addReplicas(
            ReplicaInfo.newBuilder()
                .setTopic(services.metadata().requireTopic("", replica.group().topic()).name())
                .setPartition(replica.group().partition())
                .setSizeBytes(partition.sizeBytes())
                .setStartOffset(partition.startOffset())
                .setCommittedEndOffset(partition.endOffset())
                .setLogEndOffset(replica.raft().log().lastPosition().endOffset()));
      }
    }
    reply.done(response.build());
  }
}
