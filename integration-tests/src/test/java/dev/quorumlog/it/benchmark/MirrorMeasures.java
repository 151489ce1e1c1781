package dev.quorumlog.it.benchmark;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Copies topics from Kafka into quorumlog, with {@code quorumlog mirror} and with MirrorMaker 2.
 */
final class MirrorMeasures {
  private static final int PARTITIONS = 12;
  private static final int RECORD_BYTES = 1024;
  private static final byte[] VALUE = new byte[RECORD_BYTES];
  private static final String MIRROR_MAKER = "org.apache.kafka.connect.mirror.MirrorMaker";

  /** A slower copy is cut off, and has the rate that it had reached. */
  private static final Duration COPY_LIMIT = Duration.ofSeconds(25);

  private final Brokers kafka;
  private final QuorumlogBrokers ours;
  private final Path mirrorMakerJars;
  private final Admin source;
  private final Admin target;
  private final List<Process> started = new CopyOnWriteArrayList<>();
  private final StringBuilder table = new StringBuilder("| Measure | Value |\n|---|---|\n");

  /** Both clusters are running. */
  MirrorMeasures(Brokers kafka, QuorumlogBrokers ours, Path mirrorMakerJars) {
    this.kafka = kafka;
    this.ours = ours;
    this.mirrorMakerJars = mirrorMakerJars;
    source = Admin.create(Map.of("bootstrap.servers", kafka.bootstrap(0)));
    target = Admin.create(Map.of("bootstrap.servers", ours.bootstrap(0)));
    new Random(1).nextBytes(VALUE);
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> started.forEach(Process::destroyForcibly)));
  }

  String table() {
    return table.toString();
  }

  void measure(int megabytes, int manyPartitions) {
    int records = megabytes * 1024;
    fill("large", PARTITIONS, records);
    fill("small", PARTITIONS, records / 10);
    // The brokers of both sides warm up first, on the paths of both copiers.
    ours.deleteTopic(fill(target, ours, "warm", PARTITIONS, (short) 3, records / 4));
    mirror("small", PARTITIONS, records / 10);

    Copied small = mirror("small", PARTITIONS, records / 10);
    Copied large = mirror("large", PARTITIONS, records);
    double tuned =
        mirrorMaker("tuned", records, "b.producer.batch.size=262144", "b.producer.linger.ms=20");
    double shipped = mirrorMaker("shipped", records);
    String data = ", " + megabytes + " MiB (MiB/s)";
    add("Copy rate, quorumlog mirror" + data, large.rate());
    add("Copy rate, MirrorMaker 2 as it ships" + data, shipped);
    add("Copy rate, MirrorMaker 2 with 256 KiB batches" + data, tuned);
    add("quorumlog mirror ÷ the faster MirrorMaker 2", large.rate() / Math.max(tuned, shipped));
    add(
        "The mirror's peak resident memory, " + megabytes / 10 + " MiB of data (MiB)",
        small.megabytes());
    add("The same, " + megabytes + " MiB of data (MiB)", large.megabytes());
    add("Writers' pause in the cut-over (s)", pauseSeconds());
    fill("wide", manyPartitions, records / 10);
    add(
        "The mirror's peak resident memory, " + manyPartitions + " partitions (MiB)",
        mirror("wide", manyPartitions, records / 10).megabytes());
  }

  private record Copied(double rate, double megabytes) {}

  private Copied mirror(String topic, int partitions, int records) {
    Process mirror = start(mirrorCommand("run", "--topic", topic), "mirror");
    double rate = rate(mirror, topic, partitions, records);
    double megabytes =
        Io.get(() -> Files.readAllLines(Path.of("/proc/" + mirror.pid() + "/status"))).stream()
            .filter(line -> line.startsWith("VmHWM:"))
            .mapToDouble(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024.0)
            .sum();
    end(mirror);
    ours.deleteTopic(topic);
    return new Copied(rate, megabytes);
  }

  /** Each run has a name of its own for the source, so that it starts from the beginning. */
  private double mirrorMaker(String alias, int records, String... more) {
    String settings =
        """
        clusters=%1$s,b
        %1$s.bootstrap.servers=%2$s
        b.bootstrap.servers=%3$s
        %1$s->b.enabled=true
        %1$s->b.topics=large
        tasks.max=4
        replication.factor=3
        emit.heartbeats.enabled=false
        emit.checkpoints.enabled=false
        sync.topic.acls.enabled=false
        """
                .formatted(alias, kafka.bootstrap(0), ours.bootstrap(0))
            + String.join("\n", more);
    Path file = Io.get(() -> Files.writeString(ours.directory.resolve("mm2.properties"), settings));
    var command =
        new ProcessBuilder(
            Checkout.java().toString(),
            "-Xmx1g",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-cp",
            mirrorMakerJars + "/*",
            MIRROR_MAKER,
            file.toString(),
            "--clusters",
            "b");
    Process mirrorMaker = start(command, "mirror-maker");
    double rate = rate(mirrorMaker, alias + ".large", PARTITIONS, records);
    end(mirrorMaker);
    ours.deleteTopic(alias + ".large");
    return rate;
  }

  /** From the first records to the last, so that neither copier's start counts. */
  private double rate(Process copier, String topic, int partitions, long records) {
    Patience.await("the first records of " + topic)
        .failFast(() -> !copier.isAlive())
        .pollInterval(Duration.ofMillis(50))
        .until(() -> copied(topic, partitions) > 0);
    long first = copied(topic, partitions);
    Stopwatch watch = Stopwatch.createStarted();
    long last =
        Patience.await("the last records of " + topic)
            .failFast(() -> !copier.isAlive())
            .until(
                () -> copied(topic, partitions),
                now -> now >= records || watch.elapsed().compareTo(COPY_LIMIT) > 0);
    return (last - first) / 1024.0 / (watch.elapsed().toNanos() / 1e9);
  }

  private long copied(String topic, int partitions) {
    if (!Futures.getUnchecked(target.listTopics().names()).contains(topic)) {
      return 0;
    }
    Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
    for (int partition = 0; partition < partitions; partition++) {
      ends.put(new TopicPartition(topic, partition), OffsetSpec.latest());
    }
    return Futures.getUnchecked(target.listOffsets(ends).all()).values().stream()
        .mapToLong(end -> end.offset())
        .sum();
  }

  /** From the last acknowledgement there, through {@code mirror promote}, to the first one here. */
  private double pauseSeconds() {
    fill("live", PARTITIONS, PARTITIONS);
    Process mirror = start(mirrorCommand("run", "--topic", "live"), "mirror");
    Patience.await("the mirror follows").until(() -> copied("live", PARTITIONS) > 0);
    try (var producer = producer(kafka)) {
      Patience.throughout(
          Duration.ofSeconds(2),
          () -> IntStream.range(0, 1000).forEach(i -> send(producer, "live", i % PARTITIONS)));
    }
    Stopwatch pause = Stopwatch.createStarted();
    Process promote = start(mirrorCommand("promote", "live"), "mirror");
    if (Io.get(promote::waitFor) != 0) {
      throw new IllegalStateException("mirror promote failed; see the logs in " + ours.directory);
    }
    try (var producer = producer(ours)) {
      Futures.getUnchecked(send(producer, "live", 0));
      return pause.elapsed().toMillis() / 1000.0;
    } finally {
      end(mirror);
    }
  }

  /** The source has one replica, which spares the machine that both clusters share. */
  private void fill(String topic, int partitions, int records) {
    fill(source, kafka, topic, partitions, (short) 1, records);
  }

  private static String fill(
      Admin admin, Brokers brokers, String topic, int partitions, short replicas, int records) {
    Futures.getUnchecked(
        admin.createTopics(List.of(new NewTopic(topic, partitions, replicas))).all());
    try (var producer = producer(brokers)) {
      IntStream.range(0, records).forEach(i -> send(producer, topic, i % partitions));
    }
    return topic;
  }

  private static Future<?> send(
      KafkaProducer<byte[], byte[]> producer, String topic, int partition) {
    return producer.send(new ProducerRecord<>(topic, partition, null, VALUE));
  }

  private static KafkaProducer<byte[], byte[]> producer(Brokers brokers) {
    return new KafkaProducer<>(
        Map.of("bootstrap.servers", brokers.bootstrap(0)),
        new ByteArraySerializer(),
        new ByteArraySerializer());
  }

  private ProcessBuilder mirrorCommand(String... arguments) {
    List<String> all = new ArrayList<>(Lists.asList("mirror", arguments));
    all.addAll(List.of("--from", kafka.bootstrap(0)));
    all.addAll(List.of("--bootstrap-server", ours.bootstrap(QuorumlogBrokers.GRPC)));
    return ours.launcher(all.toArray(String[]::new));
  }

  private Process start(ProcessBuilder command, String name) {
    var log = ProcessBuilder.Redirect.appendTo(ours.directory.resolve(name + ".log").toFile());
    Process process = Io.get(() -> command.redirectErrorStream(true).redirectOutput(log).start());
    started.add(process);
    return process;
  }

  private static void end(Process process) {
    Io.run(() -> process.destroyForcibly().waitFor());
  }

  private void add(String measure, double value) {
    String row = "| %s | %s |%n".formatted(measure, Results.number(value));
    System.err.print(row);
    table.append(row);
  }
}
