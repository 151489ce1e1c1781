package dev.quorumlog.examples;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.EndOffset;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.TopicPartition;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeSet;

/**
 * Adds up each customer's orders, counting every order exactly once however often it is killed.
 *
 * <p>The totals and the positions that they include are saved in one atomic step, so neither can be
 * ahead of the other, and nothing is committed to the cluster. Here that step is renaming a file;
 * with a database it is one transaction.
 */
public final class ExactlyOnceTotals {
  private static final String TOTAL = "total.";

  private final Path file;
  private final Properties state = new Properties();

  private ExactlyOnceTotals(Path file) throws IOException {
    this.file = file;
    if (Files.exists(file)) {
      try (InputStream in = Files.newInputStream(file)) {
        state.load(in);
      }
    }
  }

  public static void main(String[] args) throws IOException {
    if (args.length != 3) {
      System.err.println("usage: ExactlyOnceTotals HOST:PORT TOPIC STATE_FILE");
      System.exit(2);
    }
    ExactlyOnceTotals totals = new ExactlyOnceTotals(Path.of(args[2]).toAbsolutePath());
    // With NONE, records that are gone stop the program instead of being skipped in silence.
    try (Consumer consumer =
        Consumer.builder(ConnectionSettings.of(args[0]))
            .autoOffsetReset(OffsetReset.NONE)
            .build()) {
      totals.catchUp(consumer, args[1]);
    }
    totals.print();
  }

  /** Reads up to the end that the topic has now. */
  private void catchUp(Consumer consumer, String topic) throws IOException {
    List<TopicPartition> partitions = consumer.partitionsFor(topic);
    consumer.assign(partitions);
    partitions.forEach(partition -> restore(consumer, partition));
    Map<TopicPartition, EndOffset> ends = consumer.endOffsets(partitions);
    while (ends.entrySet().stream()
        .anyMatch(end -> consumer.position(end.getKey()) < end.getValue().offset())) {
      List<ConsumerRecord> records = consumer.poll(Duration.ofSeconds(1));
      if (!records.isEmpty()) {
        records.forEach(this::add);
        save();
      }
    }
  }

  private void restore(Consumer consumer, TopicPartition partition) {
    String offset = state.getProperty("offset." + partition);
    if (offset == null) {
      consumer.seekToBeginning(List.of(partition));
    } else {
      int epoch = Integer.parseInt(state.getProperty("epoch." + partition));
      consumer.seek(partition, new Position(Long.parseLong(offset), epoch, ""));
    }
  }

  private void add(ConsumerRecord order) {
    ByteString customer = order.key();
    ByteString amount = order.value();
    if (customer != null && amount != null) {
      String name = TOTAL + customer.toStringUtf8();
      long total =
          Long.parseLong(state.getProperty(name, "0")) + Long.parseLong(amount.toStringUtf8());
      state.setProperty(name, String.valueOf(total));
    }
    Position next = order.nextPosition();
    state.setProperty("offset." + order.topicPartition(), String.valueOf(next.offset()));
    state.setProperty("epoch." + order.topicPartition(), String.valueOf(next.leaderEpoch()));
  }

  /** Losing the rename in a power cut is harmless: the totals and positions go back together. */
  private void save() throws IOException {
    Path next = file.resolveSibling(file.getFileName() + ".next");
    try (FileChannel channel = FileChannel.open(next, CREATE, WRITE, TRUNCATE_EXISTING)) {
      state.store(Channels.newOutputStream(channel), null);
      channel.force(true);
    }
    Files.move(next, file, ATOMIC_MOVE);
  }

  private void print() {
    for (String name : new TreeSet<>(state.stringPropertyNames())) {
      if (name.startsWith(TOTAL)) {
        System.out.println(name.substring(TOTAL.length()) + "\t" + state.getProperty(name));
      }
    }
  }
}
