package dev.quorumlog.broker.server;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.ImmutableList;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.metadata.Versions;
import dev.quorumlog.broker.core.node.Node;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.doctor.Probes;
import dev.quorumlog.broker.service.metrics.Timings;
import dev.quorumlog.broker.transport.descriptors.Connections;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import dev.quorumlog.broker.transport.peer.Hello;
import dev.quorumlog.broker.transport.peer.LocalPeer;
import dev.quorumlog.broker.transport.peer.PeerNetwork;
import dev.quorumlog.broker.transport.peer.PeerServer;
import dev.quorumlog.broker.transport.peer.Sockets;
import dev.quorumlog.internal.HelloRequest;
import dev.quorumlog.internal.HelloResponse;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.store.LogStore;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One life of a node: builds it with its threads and listeners, runs it, and takes it all down. */
final class NodeRun implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(NodeRun.class);

  private static final String VERSION =
      requireNonNullElse(NodeRun.class.getPackage().getImplementationVersion(), "unreleased");
  private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
  private static final int CORES = Runtime.getRuntime().availableProcessors();

  /** Only an address that neither answers nor refuses makes a start wait this long. */
  private static final int HELLO_MILLIS = 2000;

  /** A cluster of this replicated format has no node that could go back to data directory 2. */
  private static final int FORMAT_WITH_SEALED_JOURNALS = 2;

  private static final int CONTACT_MILLIS = 3000;
  private static final int HANDOVER_MILLIS = 20_000;
  private static final int DRAIN_MILLIS = 2000;

  private final NodeSettings settings;
  private final Storage storage;
  private final SecureRandom secure = new SecureRandom();
  private final SystemClock clock = new SystemClock();
  private final CompletableFuture<Ending> ending = new CompletableFuture<>();
  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final Timings timings = new Timings();
  private final LocalPeer self;
  private final Sockets peerSockets;
  private final NodeLoop<Node> loop;
  private final LoopApi api;
  private final Locks locks;
  private final Connections connections;
  private final ClientListeners listeners;
  private final ClientReads clientReads;
  private volatile Supplier<String> clusterId;
  private volatile boolean running;
  private volatile boolean stopping;
  private Runnable closeLinks = () -> {};
  private @Nullable Runnable raiseFormat;
  private boolean ready;

  NodeRun(NodeSettings settings, Storage storage) {
    this.settings = settings;
    this.storage = storage;
    connections = new Connections(settings, DescriptorBudget.ofThisProcess());
    String storedClusterId = storage.clusterId();
    clusterId = () -> storedClusterId;
    locks = new Locks(settings, () -> clusterId.get());
    closers.push(locks::close);
    self = new LocalPeer(settings.nodeId(), secure.nextLong(), () -> clusterId.get());

    Sockets nodeThread = Sockets.open("node", 1);
    closers.push(nodeThread::close);
    // With cores to spare, copying to and from peers is worth a hand-off.
    peerSockets = locks.forPeers(CORES >= 8 ? Sockets.open("peer", 2) : nodeThread);
    closers.push(peerSockets::close);
    loop = new NodeLoop<>(nodeThread.loops().next(), clock, this::fail);

    ScheduledExecutorService workers =
        Executors.newScheduledThreadPool(
            Math.max(1, Math.min(8, CORES / 2)), new DefaultThreadFactory("proxy", true));
    closers.push(workers::shutdownNow);
    Probes probes = new Probes();
    closers.push(probes::close);
    api =
        new LoopApi(
            settings.nodeId(),
            loop,
            new MemoryBudget(HEAP_BYTES / 8),
            clock,
            workers,
            probes,
            timings);
    connections.clients().limitRates(api.quotas()::mayConnect);
    listeners = new ClientListeners(settings, locks, connections);
    clientReads =
        new ClientReads(
            HEAP_BYTES / 8,
            ImmutableList.<Executor>builder().add(workers).addAll(listeners.loops()).build());
  }

  /**
   * Runs the node until {@code stop} completes or it cannot go on.
   *
   * @throws StartupException if it must not start
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The stage only completes `ending`.
  Ending run(CompletableFuture<?> stop) {
    PeerServer peers = listen();
    LogStore store = storage.open(() -> hasPeers(peers));
    clusterId = () -> store.identity().clusterId();
    try {
      start(store, peers);
    } catch (RuntimeException e) {
      return Ending.of(e);
    }
    stop.thenRun(() -> ending.complete(new Ending.Stopped()));
    Ending end = ending.join();
    return end instanceof Ending.Stopped ? handOver() : end;
  }

  /** Stops the node at once, from any thread. */
  void fail(Throwable failure) {
    loop.halt();
    if (!ending.complete(Ending.of(failure)) && stopping) {
      ending.obtrudeValue(Ending.of(failure));
    }
  }

  @Override
  public void close() {
    if (loop.isHalted()) {
      // The node can answer nobody, and the sooner its links end, the sooner others take over.
      closeLinks.run();
    }
    listeners.close();
    loop.halt();
    closeLinks.run();
    closers.forEach(Runnable::run);
  }

  /** Binds every port and checks with the voters, all before the store is touched. */
  private PeerServer listen() {
    var listenersOpen =
        CompletableFuture.runAsync(
            () -> listeners.open(locks.guard(api), timings), BrokerProcess::inBackground);
    try {
      var address = requireNonNull(settings.listeners().get(ListenerName.PEER));
      PeerServer peers =
          ClientListeners.bind(
              settings,
              ListenerName.PEER,
              () -> new PeerServer(self, address, peerSockets, connections.peers(), this::hello));
      closers.push(peers::close);
      new StartupCheck(
              settings,
              describe(Versions.OF_THIS_RELEASE).build(),
              voter -> Hello.ask(peerSockets, voter, settings.nodeId(), HELLO_MILLIS))
          .run();
      listenersOpen.join();
      return peers;
    } catch (CompletionException e) {
      throw e.getCause() instanceof StartupException refused ? refused : e;
    } finally {
      listenersOpen.exceptionally(reported -> null).join();
    }
  }

  private void start(LogStore store, PeerServer peers) {
    ThreadedDisk disk =
        new ThreadedDisk(
            store,
            Path.of(settings.dataDirectory()),
            task -> loop.work(node -> task.run()),
            clientReads,
            sequence -> loop.urgent(node -> node.synced(sequence)),
            timings.sync(),
            this::fail);
    // Last of all, so that peers see the end of this node without waiting for its disk.
    closers.addLast(disk::close);
    raiseFormat = store::raiseFormat;
    NodeEvents events = new NodeEvents(loop);
    int silenceMillis = Math.max(3000, 2 * settings.peerTimeoutMillis());
    var network = new PeerNetwork(self, peerSockets, events, HEAP_BYTES / 8, silenceMillis);
    closeLinks = network::close;
    peers.deliverTo(events, network::retryNow);
    var random = new SplittableRandom(secure.nextLong());
    var environment =
        new Environment(clock, network, disk, random, HEAP_BYTES, VERSION, locks::certificates);
    Node loaded = new Node(settings, store.identity(), store, environment);
    loaded.watch(locks.accounts());
    loaded.watch(api.quotas());
    log.info(
        "Node {} ({}) is listening on {}, with its data in {}",
        settings.nodeId(),
        VERSION,
        settings.listeners(),
        settings.dataDirectory());
    loop.start(loaded, this::flush);
    running = true;
  }

  private long flush(Node node) {
    long dueMillis = node.flush();
    if (raiseFormat != null && node.versions().minFormat() >= FORMAT_WITH_SEALED_JOURNALS) {
      BrokerProcess.inBackground(raiseFormat);
      raiseFormat = null;
    }
    String fatal = node.fatal();
    if (fatal != null) {
      loop.halt();
      ending.complete(new Ending.Refused(fatal));
    } else if (ready != (node.isReady() && !stopping)) {
      ready = !ready;
      if (ready) {
        locks.accounts().caughtUp();
      }
      listeners.setReady(ready);
      if (ready) {
        log.info("Node {} is ready, in cluster {}", settings.nodeId(), clusterId.get());
      }
    }
    return dueMillis;
  }

  private Ending handOver() {
    log.info("Node {} is handing over its leaderships", settings.nodeId());
    stopping = true;
    var handedOver = new CompletableFuture<Boolean>();
    loop.urgent(node -> node.stop(() -> handedOver.complete(true)));
    await(() -> handedOver.isDone() || loop.isHalted(), HANDOVER_MILLIS);
    api.stopForwarding();
    await(() -> !api.hasUnansweredWrites() || loop.isHalted(), DRAIN_MILLIS);
    return ending.join();
  }

  /** Whether any other node could refill this one. Those that know it call it within moments. */
  private boolean hasPeers(PeerServer peers) {
    return settings.voters().keySet().stream().anyMatch(voter -> voter != settings.nodeId())
        || await(peers.firstContact()::isDone, CONTACT_MILLIS);
  }

  private boolean await(BooleanSupplier condition, long timeoutMillis) {
    long endMillis = clock.nowMillis() + timeoutMillis;
    while (!condition.getAsBoolean() && clock.nowMillis() < endMillis) {
      Uninterruptibles.sleepUninterruptibly(5, TimeUnit.MILLISECONDS);
    }
    return condition.getAsBoolean();
  }

  private CompletableFuture<HelloResponse> hello(HelloRequest request) {
    if (!running) {
      return CompletableFuture.completedFuture(describe(Versions.OF_THIS_RELEASE).build());
    }
    var answer = new CompletableFuture<HelloResponse>();
    loop.urgent(
        node -> {
          HelloResponse.Builder response = describe(node.versions()).setReady(node.isReady());
          NodeInfo namesake = node.livePeer(request.getNodeId());
          answer.complete((namesake == null ? response : response.setNamesake(namesake)).build());
        });
    return answer;
  }

  private HelloResponse.Builder describe(Versions versions) {
    return HelloResponse.newBuilder()
        .setNodeId(settings.nodeId())
        .setRunId(self.runId())
        .setClusterId(clusterId.get())
        .setDirectory(settings.dataDirectory())
        .setVersion(VERSION)
        .setMinProtocol(versions.minProtocol())
        .setMaxProtocol(versions.maxProtocol())
        .setMinFormat(versions.minFormat())
        .setMaxFormat(versions.maxFormat())
        .setRunning(running);
  }
}
