package dev.quorumlog.examples;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.OffsetReset;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Prints some records as a member of a group, committing each after it is printed. The next run
 * goes on from there; after a crash, at most one record is printed again.
 */
public final class ReadInGroup {
  private ReadInGroup() {}

  public static void main(String[] args) {
    if (args.length != 4 || !args[3].matches("\\d{1,9}")) {
      System.err.println("usage: ReadInGroup HOST:PORT TOPIC GROUP COUNT");
      System.exit(2);
    }
    try (Consumer consumer =
        Consumer.builder(ConnectionSettings.of(args[0]))
            .group(args[2])
            .autoOffsetReset(OffsetReset.EARLIEST)
            .autoCommit(false)
            .maxPollRecords(1)
            .build()) {
      consumer.subscribe(List.of(args[1]));
      int left = Integer.parseInt(args[3]);
      while (left > 0) {
        for (ConsumerRecord record : consumer.poll(Duration.ofSeconds(1))) {
          ByteString value = record.value();
          String text = value == null ? "(null)" : value.toStringUtf8();
          System.out.println(record.partition() + "\t" + record.offset() + "\t" + text);
          consumer.commit(Map.of(record.topicPartition(), record.nextPosition()));
          left--;
        }
      }
    }
  }
}
