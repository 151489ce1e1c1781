package dev.quorumlog.broker.core.node;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.env.MetadataWatcher;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.cluster.Outbox;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.cluster.Peers;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.cluster.TimeSlicer;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.controller.Controller;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.group.GroupCoordinator;
import dev.quorumlog.broker.core.host.Counters;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Health;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.Versions;
import dev.quorumlog.broker.core.partition.Checkpoints;
import dev.quorumlog.broker.core.partition.Extents;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.partition.ProducerCalls;
import dev.quorumlog.broker.core.partition.read.Reads;
import dev.quorumlog.broker.core.partition.write.Writes;
import dev.quorumlog.broker.core.quarantine.QuarantineMoves;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.broker.core.replica.StateMachine;
import dev.quorumlog.broker.core.replica.StoredReplica;
import dev.quorumlog.broker.core.replica.Table;
import dev.quorumlog.broker.core.scrub.ScrubCalls;
import dev.quorumlog.broker.core.scrub.Scrubber;
import dev.quorumlog.broker.core.share.LeaderCalls;
import dev.quorumlog.broker.core.share.ShareHost;
import dev.quorumlog.broker.core.share.ShareRows;
import dev.quorumlog.broker.core.share.WorkerCalls;
import dev.quorumlog.broker.core.transaction.TransactionCoordinator;
import dev.quorumlog.internal.Control;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.LeaderReport;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.WriteResult;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One broker or controller, as a state machine. Its owner gives it inputs and then calls {@link
 * #flush}, all on one thread; it reaches the world only through its {@link Environment}.
 */
public final class Node {
  private static final int MAX_SLICE_STEPS = 4000;
  private static final int HEAP_BYTES_PER_STEP = 128 << 10;

  private final Services services;
  private final Handlers handlers = new Handlers();
  private final Calls calls;
  private final Controller controller;
  private final Partitions partitions;
  private final Writes writes;
  private final Replicas replicas;
  private final CoordinatorRouter coordinators;
  private final TransactionCalls transactions;
  private final Presence presence;
  private final Dispatcher dispatcher;
  private final UserOffers userOffers;

  /** Loads the node's state. After that the loop never reads the store. */
  public Node(NodeSettings settings, Identity identity, StoreReader store, Environment env) {
    Timers timers = new Timers(env.clock());
    Peers peers =
        new Peers(env, timers, describe(settings, identity, env), settings.peerTimeoutMillis());
    Outbox outbox = new Outbox(env.network());
    services =
        new Services(
            env,
            timers,
            new TimeSlicer(timers, sliceSteps(env)),
            peers,
            outbox,
            new Directory(peers, outbox, timers),
            new DiskQueue(env.disk(), env.clock()),
            new ClusterMetadata(settings),
            new Health(),
            new Counters());
    calls = new Calls(peers, outbox, timers, handlers, this::metadataIndex);
    Router router = new Router(services.directory(), calls, timers, this::metadataIndex);
    controller = new Controller(services, calls, settings.diskReserveBytes());
    replicas = new Replicas(services, calls, store, this::createMachine, Checkpoints::indexIn);
    coordinators = CoordinatorRouter.ofGroups(services, replicas, router);
    transactions =
        new TransactionCalls(
            CoordinatorRouter.ofTransactions(services, replicas, router), coordinators);
    partitions = new Partitions(services, replicas, transactions);
    writes = new Writes(services, partitions);
    Founding founding =
        new Founding(
            settings, identity.clusterId(), FoundingPermit.isIn(store), services, replicas);
    presence = new Presence(settings, founding, services, replicas, controller, calls, router);
    dispatcher =
        new Dispatcher(services, handlers, router, coordinators, transactions.coordinators());

    userOffers = new UserOffers(services, router, store);
    new QuarantineMoves(services, replicas.quarantines(), calls).register(handlers);
    controller.register(handlers);
    writes.register(handlers);
    new Reads(services, partitions, router).register(handlers);
    new ProducerCalls(replicas, partitions).register(handlers);
    new Extents(services, replicas, calls).register(handlers);
    coordinators.register(handlers);
    transactions.register(handlers);
    new GroupListing(coordinators).register(handlers);
    new MetadataCalls(services, new Descriptions(services, replicas), router, presence)
        .register(handlers);
    new StatusCalls(services, replicas, calls, presence).register(handlers);
    new PartitionCalls(services, replicas, partitions, router).register(handlers);
    HoleCalls holes = new HoleCalls(services, replicas, calls);
    holes.register(handlers);
    new LossCalls(services, replicas, calls, router, holes).register(handlers);
    new RepairCalls(services, replicas).register(handlers);
    new RecoverCalls(services, replicas, calls, router).register(handlers);

    new WorkerCalls(new ShareHost(services, router), dispatcher::call).register(handlers);
    new LeaderCalls(new ShareHost(services, router), partitions, dispatcher::call)
        .register(handlers);
    new UserCalls(services, calls, router).register(handlers);
    new ScrubCalls(services, calls, new Scrubber(services, replicas, store)).register(handlers);
    handlers.requireComplete();
    replicas.assignments().open(store);
    presence.start();
  }

  /** Tells the watcher of the users and topics that this node knows, and then of each change. */
  public void watch(MetadataWatcher watcher) {
    services.metadata().watch(watcher);
  }

  public void onHeartbeat(Heartbeat heartbeat) {
    services.peers().onHeartbeat(heartbeat);
  }

  public void receive(int from, List<PeerMessage> messages) {
    for (PeerMessage message : messages) {
      if (message instanceof PeerMessage.ForReplica forReplica) {
        replicas.receive(forReplica);
      } else if (message instanceof PeerMessage.ForNode forNode) {
        receive(from, forNode.control());
      }
    }
  }

  /** The connection that carried the heartbeats of that process has ended. */
  public void linkBroken(int node, long bootId) {
    services.peers().linkBroken(node, bootId);
  }

  /** The link to a node works again, after some messages to it may have been lost. */
  public void linkReset(int node) {
    Peer peer = services.peers().get(node);
    if (peer != null) {
      services.directory().resend(peer);
      calls.linkReset(node);
      replicas.all().forEach(replica -> replica.raft().linkReset(node));
    }
  }

  /** Every write through that sequence number is on disk. */
  public void synced(long sequence) {
    services.disk().synced(sequence);
  }

  /** Does all that is due, hands over writes and messages, and returns when it is next needed. */
  public long flush() {
    long now = services.nowMillis();
    int flushed = 0;
    boolean busy = true;
    while (busy) {
      busy = services.disk().runDue() | services.timers().runDue(now);
      int more = replicas.flush(flushed, now);
      flushed += more;
      busy |= more > 0;
    }
    services.directory().flush();
    services.outbox().flush();
    services.disk().flush();
    return replicas.hasWork() ? now : Math.max(now, services.timers().nextMillis());
  }

  /** Makes a call, here or on the node that its route names. */
  public <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    dispatcher.call(operation, request, reply);
  }

  /** Makes a call on one node, which may be this one. */
  public <Q extends Message, R extends Message> void callNode(
      int node, Operation<Q, R> operation, Q request, long timeoutMillis, Reply<R> reply) {
    calls.call(node, operation, request, timeoutMillis, reply);
  }

  /** Appends to partitions that this node leads, and gives a result for each write, in order. */
  public void append(
      List<BatchWrite> batches, Acks acks, int timeoutMillis, Consumer<List<WriteResult>> then) {
    writes.append(batches, acks, timeoutMillis, then);
  }

  public void findCoordinator(String group, Reply<Broker> reply) {
    coordinators.find(group, reply);
  }

  /** Hands its leaderships over, for a bounded time, and then runs the task. */
  public void stop(Runnable handedOver) {
    presence.stop(handedOver);
  }

  /** Whether the node is registered, and its metadata has caught up since it started. */
  public boolean isReady() {
    return presence.isReady();
  }

  /** The protocols and formats that this node accepts of others. */
  public Versions versions() {
    return presence.versions();
  }

  /** Why the node must exit, if it must. */
  public @Nullable String fatal() {
    return presence.fatal();
  }

  /** The process that runs as that node, if this one can see it. */
  public @Nullable NodeInfo livePeer(int node) {
    Peer peer = services.peers().get(node);
    return peer != null && peer.isLive() ? peer.info() : null;
  }

  public Collection<Replica> replicas() {
    return replicas.all();
  }

  private void receive(int from, Control control) {
    switch (control.getMessageCase()) {
      case REPORTS -> services.directory().receive(from, control.getReports(), this::reported);
      case CALL -> calls.receive(from, control.getCall());
      case ANSWER -> calls.receive(control.getAnswer());
      case ANSWERS_LOST -> calls.abandon(from);
      case MESSAGE_NOT_SET -> {}
    }
  }

  private void reported(LeaderReport report, int from) {
    Replica replica = replicas.get(GroupId.of(report.getGroup()));
    if (replica != null && (!report.hasLeader() || report.getLeader() != from)) {
      replica.raft().resigned(from, report.getTerm());
    } else if (replica != null) {
      replica.clock().followLeader();
    }
  }

  private StateMachine createMachine(Replica replica, StoredReplica saved) {
    if (replica.group().holdsRecords()) {
      return partitions.create(replica, saved);
    }
    return new Table(replica, saved, createCoordinator(replica));
  }

  private CoordinatorRuntime createCoordinator(Replica replica) {
    if (replica.group().equals(GroupId.CONTROLLER)) {
      return controller.runOn(
          replica, new MetadataState(services.metadata(), replicas, presence, userOffers));
    }
    return switch (InternalTopic.of(replica.group().topic())) {
      case OFFSETS ->
          GroupCoordinator.create(
              new NodeGroupContext(services, coordinators.router(), transactions, replica),
              new ShareRows(new ShareHost(services, coordinators.router())));
      case TRANSACTIONS ->
          TransactionCoordinator.create(
              new NodeTransactionContext(services, coordinators, replica));
    };
  }

  private long metadataIndex() {
    Replica replica = replicas.get(GroupId.CONTROLLER);
    return replica == null ? 0 : replica.machine().appliedIndex();
  }

  /** What a slice makes stays in memory until it is written, so a small heap gets small ones. */
  private static int sliceSteps(Environment env) {
    return (int) Math.max(1, Math.min(MAX_SLICE_STEPS, env.heapBytes() / HEAP_BYTES_PER_STEP));
  }

  private static NodeInfo describe(NodeSettings settings, Identity identity, Environment env) {
    return NodeInfo.newBuilder()
        .setId(settings.nodeId())
        .setIncarnation(identity.incarnation())
        .setBroker(settings.isBroker())
        .setController(settings.isController())
        .setRack(settings.rack())
        .setPeerAddress(Objects.toString(settings.advertised().get(ListenerName.PEER), ""))
        .setGrpcAddress(Objects.toString(settings.advertised().get(ListenerName.GRPC), ""))
        .setKafkaAddress(settings.kafkaAddress())
        .putAllKafkaListeners(settings.namedKafkaAddresses())
        .setHttpAddress(Objects.toString(settings.advertised().get(ListenerName.HTTP), ""))
        .setDirectory(settings.dataDirectory())
        .setVersion(env.version())
        .setMaxProtocol(Versions.OF_THIS_RELEASE.maxProtocol())
        .setMaxFormat(Versions.OF_THIS_RELEASE.maxFormat())
        .build();
  }
}
