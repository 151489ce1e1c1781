package dev.quorumlog.it.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartitionInfo;

/**
 * Three broker processes of one system, each also a controller, driven through Kafka's protocol.
 */
abstract class Brokers implements AutoCloseable {
  static final List<Integer> IDS = List.of(1, 2, 3);

  final Path directory;
  final int port;
  final String heap;

  /** Null for no TLS. It holds from the next {@link #prepare}. */
  Keys keys;

  private final Map<Integer, Process> processes = new ConcurrentSkipListMap<>();
  private int topics;

  Brokers(Path directory, int port, String heap) {
    this.directory = Io.get(() -> Files.createDirectories(directory));
    this.port = port;
    this.heap = heap;
  }

  abstract String name();

  /** Writes a node's settings, and does whatever else must come before its first start. */
  abstract void prepare(int id);

  abstract ProcessBuilder command(int id);

  String address(int offset, int id) {
    return "127.0.0.1:" + (port + offset + id - 1);
  }

  String bootstrap(int offset) {
    return IDS.stream().map(id -> address(offset, id)).collect(Collectors.joining(","));
  }

  String voters() {
    return IDS.stream().map(id -> id + "@" + address(300, id)).collect(Collectors.joining(","));
  }

  Path settings(int id) {
    return directory.resolve(id + ".properties");
  }

  /** {@code forTls} is added, with the stores, if there are {@link #keys}. */
  void writeSettings(int id, List<String> lines, String... forTls) {
    List<String> all = new ArrayList<>(lines);
    if (keys != null) {
      all.addAll(keys.brokerSettings());
      all.addAll(List.of(forTls));
    }
    Io.run(() -> Files.write(settings(id), all));
  }

  /** Has the kernel write back and forget every file of these brokers. */
  void evictFromPageCache() {
    String script =
        "sync -f \"$0\"; find \"$0\" -type f -size +64k -exec dd if={} iflag=nocache count=0 \\;";
    var command = new ProcessBuilder("sh", "-c", script, directory.toString());
    Io.run(() -> command.redirectError(ProcessBuilder.Redirect.DISCARD).start().waitFor());
  }

  Process launch(ProcessBuilder command, int id) {
    ProcessBuilder.Redirect log =
        ProcessBuilder.Redirect.appendTo(directory.resolve(id + ".log").toFile());
    return Io.get(() -> command.redirectErrorStream(true).redirectOutput(log).start());
  }

  void start(int id) {
    processes.put(id, launch(command(id), id));
  }

  void signal(int id, String signal) {
    String pid = Long.toString(processes.get(id).pid());
    Io.run(
        () ->
            new ProcessBuilder("sh", "-c", "kill -s \"$0\" \"$1\"", signal, pid).start().waitFor());
  }

  ProcessHandle process(int id) {
    return processes.get(id).toHandle();
  }

  void awaitExit(int id) {
    Io.run(() -> processes.get(id).waitFor());
  }

  long cpuMillis() {
    return processes.values().stream()
        .mapToLong(process -> process.info().totalCpuDuration().orElseThrow().toMillis())
        .sum();
  }

  /** The part of {@link #cpuMillis} that quorumlog's loops have used. */
  double loopMillis() {
    return processes.values().stream()
            .flatMap(process -> Io.list(Path.of("/proc/" + process.pid() + "/task")).stream())
            .mapToLong(Brokers::loopNanos)
            .sum()
        / 1e6;
  }

  private static long loopNanos(Path thread) {
    try {
      return Files.readString(thread.resolve("comm")).startsWith("node-")
          ? Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ", 2)[0])
          : 0;
    } catch (IOException ended) {
      return 0;
    }
  }

  /** The mean resident memory of a broker. */
  double residentMegabytes() {
    return processes.values().stream()
            .flatMap(
                process ->
                    Io.get(() -> Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")))
                        .stream())
            .filter(line -> line.startsWith("VmRSS:"))
            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
            .average()
            .orElseThrow()
        / 1024;
  }

  double liveHeapMebibytes(int id) {
    String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
    String pid = Long.toString(process(id).pid());
    String histogram =
        Io.get(
            () -> {
              Process process = new ProcessBuilder(jcmd, pid, "GC.class_histogram").start();
              return new String(process.getInputStream().readAllBytes(), UTF_8).strip();
            });
    // The last line gives the totals, of objects and then of bytes.
    return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1)) / 1048576.0;
  }

  /** Makes a topic of three replicas and a minimum of two, and waits until all are in sync. */
  String createTopic(int partitions, boolean flushEachWrite) {
    String name = "bench-" + ++topics;
    Map<String, String> configs =
        flushEachWrite
            ? Map.of("min.insync.replicas", "2", "flush.messages", "1")
            : Map.of("min.insync.replicas", "2");
    try (Admin admin = admin()) {
      Futures.getUnchecked(
          admin
              .createTopics(List.of(new NewTopic(name, partitions, (short) 3).configs(configs)))
              .all());
    }
    awaitInSync(name);
    return name;
  }

  void awaitInSync(String topic) {
    try (Admin admin = admin()) {
      Patience.await(name() + " to have every replica in sync")
          .ignoreExceptions()
          .until(
              () ->
                  describe(admin, topic).stream()
                      .allMatch(one -> one.leader() != null && one.isr().size() == 3));
    }
  }

  int transactionCoordinator(String id) {
    try (Admin admin = admin()) {
      return Futures.getUnchecked(admin.describeTransactions(List.of(id)).description(id))
          .coordinatorId();
    }
  }

  int leader(String topic) {
    try (Admin admin = admin()) {
      return describe(admin, topic).get(0).leader().id();
    }
  }

  /**
   * Deletes a topic, and waits until the brokers have done with it, so that it slows no other run.
   */
  void deleteTopic(String topic) {
    try (Admin admin = admin()) {
      Futures.getUnchecked(admin.deleteTopics(List.of(topic)).all());
    }
    awaitIdle();
  }

  void awaitIdle() {
    long[] last = {Long.MIN_VALUE / 2};
    Patience.await(name() + " to go idle")
        .pollDelay(Duration.ofMillis(300))
        .pollInterval(Duration.ofMillis(300))
        .until(
            () -> {
              long before = last[0];
              last[0] = cpuMillis();
              return last[0] - before < 90;
            });
  }

  @Override
  public void close() {
    processes.values().forEach(Process::destroyForcibly);
    processes.keySet().forEach(this::awaitExit);
  }

  Admin admin() {
    Map<String, Object> settings = new HashMap<>(keys == null ? Map.of() : keys.clientSettings());
    settings.put("bootstrap.servers", bootstrap(0));
    settings.put("reconnect.backoff.max.ms", 50);
    settings.put("retry.backoff.max.ms", 100);
    return Admin.create(settings);
  }

  private static List<TopicPartitionInfo> describe(Admin admin, String topic) {
    return Futures.getUnchecked(admin.describeTopics(List.of(topic)).allTopicNames())
        .get(topic)
        .partitions();
  }
}
