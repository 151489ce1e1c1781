package dev.quorumlog.it.benchmark;

import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.PartitionInfo;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;

/** Three new brokers for one of the scale measures, and the readings taken of them. */
final class ScaleCluster implements AutoCloseable {
  private static final MetadataRequest ALL_TOPICS =
      MetadataRequest.newBuilder().setAllTopics(true).build();

  private final Path out;
  private final String name;
  private final Brokers brokers;
  private final Admin admin;
  private final Thread cleanUp = new Thread(this::end);

  ScaleCluster(Path out, String name, int port, String heap) {
    this.out = out;
    this.name = name;
    Path data = Io.get(() -> Files.createTempDirectory(Files.createDirectories(out), name));
    brokers = new QuorumlogBrokers(data, port, heap);
    admin = Admin.create(connection());
    Runtime.getRuntime().addShutdownHook(cleanUp);
  }

  static double seconds(Runnable work) {
    long began = System.nanoTime();
    work.run();
    return (System.nanoTime() - began) / 1e9;
  }

  Brokers brokers() {
    return brokers;
  }

  Admin admin() {
    return admin;
  }

  ConnectionSettings connection() {
    return ConnectionSettings.of(brokers.bootstrap(QuorumlogBrokers.GRPC))
        .withTimeout(Patience.LIMIT);
  }

  /** Starts the brokers, and waits until all have registered. */
  void start() {
    Brokers.IDS.forEach(brokers::prepare);
    Brokers.IDS.forEach(brokers::start);
    Patience.await("the brokers to start")
        .ignoreException(QuorumlogException.class)
        .until(
            admin::clusterStatus, status -> status.hasController() && status.getNodesCount() == 3);
    awaitIdle();
  }

  /** Makes topics of three replicas and a minimum of two, in one request. */
  void create(List<String> topics, int partitions) {
    CreateTopicsRequest.Builder request = CreateTopicsRequest.newBuilder();
    for (String topic : topics) {
      request.addTopics(
          NewTopic.newBuilder()
              .setName(topic)
              .setPartitions(partitions)
              .setReplicationFactor(3)
              .putConfigs("min.insync.replicas", "2"));
    }
    for (CreatedTopic created : admin.createTopics(request.build()).getTopicsList()) {
      if (created.hasRefusal()) {
        throw QuorumlogException.of(created.getRefusal());
      }
    }
  }

  boolean allPartitions(Predicate<PartitionInfo> condition) {
    return admin.metadata(ALL_TOPICS).getTopicsList().stream()
        .flatMap(topic -> topic.getPartitionsList().stream())
        .allMatch(condition);
  }

  void awaitInSync() {
    Patience.await("every partition to be in sync")
        .pollInterval(Duration.ofSeconds(1))
        .until(() -> allPartitions(one -> one.hasLeader() && one.getIsrCount() == 3));
  }

  /** Waits until each partition has all its replicas in sync, and its first one leads. */
  void awaitSettled() {
    Patience.await("every partition to be in sync under its preferred leader")
        .pollInterval(Duration.ofSeconds(1))
        .until(
            () ->
                allPartitions(
                    one -> one.getIsrCount() == 3 && one.getLeader() == one.getReplicas(0)));
  }

  /** Waits until the three brokers together use under a fifth of a core. */
  void awaitIdle() {
    long[] last = {brokers.cpuMillis()};
    Patience.await("the brokers to go idle")
        .pollDelay(Duration.ofMillis(500))
        .pollInterval(Duration.ofMillis(500))
        .until(
            () -> {
              long before = last[0];
              last[0] = brokers.cpuMillis();
              return last[0] - before < 100;
            });
  }

  long cpuMillis(int id) {
    return brokers.process(id).info().totalCpuDuration().orElseThrow().toMillis();
  }

  /** What one broker's heap holds after a full collection, which this causes. */
  double liveHeapMebibytes(int id) {
    return brokers.liveHeapMebibytes(id);
  }

  /** The size of all three brokers' files. */
  long diskBytes() {
    return sizeOf(brokers.directory.toFile());
  }

  @Override
  public void close() {
    admin.close();
    Runtime.getRuntime().removeShutdownHook(cleanUp);
    end();
  }

  /** Unlike a walk, this takes a file that has just been deleted to be empty. */
  private static long sizeOf(File file) {
    File[] children = file.listFiles();
    return children == null
        ? file.length()
        : Arrays.stream(children).mapToLong(ScaleCluster::sizeOf).sum();
  }

  /** Ends the brokers and deletes their data, but keeps their logs. */
  private void end() {
    brokers.close();
    for (Path log : Io.list(brokers.directory)) {
      if (log.toString().endsWith(".log")) {
        Path kept = out.resolve(name + "-" + log.getFileName());
        Io.run(() -> Files.move(log, kept, StandardCopyOption.REPLACE_EXISTING));
      }
    }
    Io.deleteTree(brokers.directory);
  }
}
