package dev.quorumlog.it.kit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.LogGrpc;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One {@code broker run} process, with its settings file, log and data directory. */
public final class Node {
  private static final String HOST = "127.0.0.1";
  private static final int CALL_SECONDS = 45;

  final int peerPort;
  String advertisedPeerAddress;
  final List<String> jvmOptions = new ArrayList<>();
  final Map<String, String> environment = new LinkedHashMap<>();

  private final int id;
  private final Path directory;
  private final int kafkaPort;
  private final int grpcPort;
  private final int httpPort;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private volatile Process process;
  private volatile boolean paused;
  private ManagedChannel channel;
  private Machine machine;
  private Path jar = Checkout.jar();
  private List<String> wrapper = List.of();
  private boolean discarded;

  Node(int id, Path directory, Ports ports) {
    this.id = id;
    this.directory = directory;
    kafkaPort = ports.next();
    grpcPort = ports.next();
    httpPort = ports.next();
    peerPort = ports.next();
    advertisedPeerAddress = peerAddress();
    Io.run(() -> Files.createDirectories(directory));
    set("broker.id", id);
    set("log.dirs", dataDirectory());
    set(
        "listeners",
        "KAFKA://%s,GRPC://%s,HTTP://%s,PEER://%s"
            .formatted(kafkaAddress(), grpcAddress(), httpAddress(), peerAddress()));
  }

  void putOnMachine() {
    machine = new Machine(dataDirectory(), directory.resolve("machine"));
    environment.putAll(machine.environment());
  }

  /** The node's disk and clock, in a cluster that is {@link ClusterSpec#onMachines}. */
  public Machine machine() {
    return requireNonNull(machine, "The cluster is not onMachines().");
  }

  public int id() {
    return id;
  }

  public boolean isBroker() {
    return id < Cluster.FIRST_CONTROLLER;
  }

  public String kafkaAddress() {
    return HOST + ":" + kafkaPort;
  }

  public String grpcAddress() {
    return HOST + ":" + grpcPort;
  }

  public String httpAddress() {
    return HOST + ":" + httpPort;
  }

  public String peerAddress() {
    return HOST + ":" + peerPort;
  }

  public Path directory() {
    return directory;
  }

  public Path dataDirectory() {
    return directory.resolve("data");
  }

  public Path settingsFile() {
    return directory.resolve("broker.properties");
  }

  /** Takes effect at the next start. */
  public Node set(String key, Object value) {
    settings.put(key, value.toString());
    return this;
  }

  /** Chooses the build for the next start: {@link Checkout#jar} or {@link Release#jar}. */
  public Node install(Path build) {
    jar = build;
    note("install " + build);
    return this;
  }

  /** Sets {@code ulimit -n}, soft and hard, from the next start. */
  public Node limitOpenFiles(int limit) {
    wrapper = List.of("sh", "-c", "ulimit -n " + limit + " && exec \"$@\"", "sh");
    return this;
  }

  /** Starts the process and returns at once. */
  public synchronized Node launch() {
    if (isRunning() || discarded) {
      throw new IllegalStateException(this + " is already running, or its cluster has ended.");
    }
    Io.run(this::spawn);
    return this;
  }

  private void spawn() throws IOException {
    Files.write(
        settingsFile(),
        settings.entrySet().stream().map(e -> e.getKey() + "=" + e.getValue()).toList());
    // A killed JVM leaves its unpacked native libraries behind.
    Io.deleteTree(scratchDirectory());
    Files.createDirectories(scratchDirectory());
    var options = new ArrayList<>(jvmOptions);
    options.add("-Djava.io.tmpdir=" + scratchDirectory());
    var builder =
        Cli.process(jar, options, List.of("broker", "run", "--config", settingsFile().toString()))
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(Redirect.appendTo(logFile().toFile()));
    builder.command().addAll(0, wrapper);
    builder.environment().putAll(environment);
    note("start");
    process = builder.start();
  }

  /** Starts the process and waits until it listens, with or without a quorum. */
  public Node start() {
    return launch().awaitListening();
  }

  public Node awaitListening() {
    Patience.await(this + " listens")
        .until(
            () -> {
              requireRunning();
              return accepts(peerPort) && (!isBroker() || accepts(grpcPort));
            });
    return this;
  }

  public void requireRunning() {
    if (!isRunning()) {
      throw new IllegalStateException(
          this + " exited with " + process.exitValue() + ":\n" + logTail(30));
    }
  }

  private static boolean accepts(int port) {
    try {
      new Socket(HOST, port).close();
      return true;
    } catch (IOException refused) {
      return false;
    }
  }

  /** Sends SIGTERM and gives the exit code. */
  public int stop() {
    note("SIGTERM");
    process.destroy();
    return awaitExit();
  }

  /** Sends SIGKILL and waits for the process to go. Does nothing to a stopped node. */
  public Node kill() {
    if (isRunning()) {
      sendKill();
      awaitExit();
    }
    return this;
  }

  void sendKill() {
    if (isRunning()) {
      process.destroyForcibly();
      note("SIGKILL");
    }
  }

  /** Waits for the process to end and gives its exit code. */
  public int awaitExit() {
    Process ending = process;
    if (!Io.get(() -> ending.waitFor(Patience.LIMIT.toSeconds(), SECONDS))) {
      throw new AssertionError(this + " did not exit:\n" + logTail(30));
    }
    paused = false;
    closeChannel();
    return ending.exitValue();
  }

  /** Sends SIGSTOP. */
  public void pause() {
    signal("STOP");
    paused = true;
  }

  /** Sends SIGCONT. */
  public void resume() {
    signal("CONT");
    paused = false;
  }

  private void signal(String name) {
    requireRunning();
    note("SIG" + name);
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid());
    if (Io.get(() -> kill.start().waitFor()) != 0) {
      throw new IllegalStateException("Could not send SIG" + name + " to " + this);
    }
  }

  /** Kills the node if it runs, and empties its data directory. */
  public Node wipe() {
    kill();
    note("wipe");
    Io.deleteTree(dataDirectory());
    return this;
  }

  public boolean isRunning() {
    return process != null && process.isAlive();
  }

  public boolean isPaused() {
    return paused;
  }

  public long pid() {
    return process.pid();
  }

  /** The most memory that the process has had resident. Linux only. */
  public long peakResidentBytes() {
    return Io.get(() -> Files.readAllLines(Path.of("/proc/" + pid() + "/status"))).stream()
        .filter(line -> line.startsWith("VmHWM:"))
        .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
        .findFirst()
        .orElseThrow();
  }

  /** A channel to the gRPC listener, closed when the process ends. */
  public synchronized ManagedChannel channel() {
    if (channel == null) {
      channel =
          Grpc.newChannelBuilder(grpcAddress(), InsecureChannelCredentials.create())
              .maxInboundMessageSize(128 << 20)
              .build();
    }
    return channel;
  }

  private synchronized void closeChannel() {
    if (channel != null) {
      channel.shutdownNow();
      channel = null;
    }
  }

  /** A stub whose deadline starts now: take a new one for each call. */
  public LogGrpc.LogBlockingStub log() {
    return LogGrpc.newBlockingStub(channel()).withDeadlineAfter(CALL_SECONDS, SECONDS);
  }

  public AdminGrpc.AdminBlockingStub admin() {
    return AdminGrpc.newBlockingStub(channel()).withDeadlineAfter(CALL_SECONDS, SECONDS);
  }

  public GroupsGrpc.GroupsBlockingStub groups() {
    return GroupsGrpc.newBlockingStub(channel()).withDeadlineAfter(CALL_SECONDS, SECONDS);
  }

  public Path logFile() {
    return directory.resolve("broker.log");
  }

  /** All that the node has printed, over all its starts. */
  public String output() {
    return Files.exists(logFile())
        ? new String(Io.get(() -> Files.readAllBytes(logFile())), UTF_8)
        : "";
  }

  public String logTail(int lines) {
    List<String> all = output().lines().toList();
    return all.stream().skip(Math.max(0, all.size() - lines)).collect(Collectors.joining("\n"));
  }

  /** Marks in the node's log what the test did to it. */
  public void note(String action) {
    String line = "==== " + Instant.now() + " test: " + action + "\n";
    Io.run(
        () ->
            Files.writeString(
                logFile(), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND));
  }

  private Path scratchDirectory() {
    return directory.resolve("tmp");
  }

  /** Ends the process and removes every directory, which leaves the log and the settings. */
  synchronized void discard() {
    discarded = true;
    if (process != null) {
      sendKill();
      awaitExit();
    }
    closeChannel();
    Io.list(directory).stream().filter(Files::isDirectory).forEach(Io::deleteTree);
  }

  @Override
  public String toString() {
    return "node " + id;
  }
}
