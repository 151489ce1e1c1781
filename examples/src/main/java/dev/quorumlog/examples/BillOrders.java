package dev.quorumlog.examples;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import java.time.Duration;
import java.util.List;

/**
 * Writes one invoice for each order, however often it is killed: the invoices and the group's place
 * among the orders are committed in one transaction. It ends when it has caught up.
 */
public final class BillOrders {
  private BillOrders() {}

  public static void main(String[] args) {
    if (args.length != 3) {
      System.err.println("usage: BillOrders HOST:PORT ORDERS INVOICES");
      System.exit(2);
    }
    ConnectionSettings cluster = ConnectionSettings.of(args[0]);
    String name = "billing-" + args[2];
    try (Producer producer = Producer.builder(cluster).transactionalId(name).build();
        Consumer consumer =
            Consumer.builder(cluster)
                .group(name)
                .groupInstanceId(name)
                .autoOffsetReset(OffsetReset.EARLIEST)
                .autoCommit(false)
                .build()) {
      // Ends what a killed run left open, so that the consumer need not wait for its timeout.
      producer.initTransactions();
      consumer.subscribe(List.of(args[1]));
      while (true) {
        List<ConsumerRecord> orders = consumer.poll(Duration.ofMillis(200));
        if (!orders.isEmpty()) {
          bill(orders, args[2], consumer, producer);
        } else if (hasCaughtUp(consumer)) {
          return;
        }
      }
    }
  }

  private static void bill(
      List<ConsumerRecord> orders, String invoices, Consumer consumer, Producer producer) {
    // This throws, and so ends the program, once another process has taken the id.
    producer.beginTransaction();
    try {
      for (ConsumerRecord order : orders) {
        ByteString amount = order.value();
        String invoice = "due: " + (amount == null ? "0" : amount.toStringUtf8());
        // No need to look at the future: if a record fails, so does the commit.
        var unused =
            producer.send(
                ProducerRecord.of(invoices, order.key(), ByteString.copyFromUtf8(invoice)));
      }
      producer.sendOffsetsToTransaction(consumer);
      producer.commitTransaction();
    } catch (QuorumlogException e) {
      System.err.println("Trying again: " + e.getMessage());
      producer.abortTransaction();
      consumer.seekToCommitted();
    }
  }

  private static boolean hasCaughtUp(Consumer consumer) {
    return !consumer.assignment().isEmpty()
        && consumer.endOffsets(consumer.assignment()).entrySet().stream()
            .allMatch(end -> consumer.position(end.getKey()) >= end.getValue().offset());
  }
}
