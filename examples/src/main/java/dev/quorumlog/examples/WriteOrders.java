package dev.quorumlog.examples;

import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RecordMetadata;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Creates a topic and writes orders to it: the key is a customer and the value an amount. */
public final class WriteOrders {
  private WriteOrders() {}

  public static void main(String[] args) {
    if (args.length != 3 || !args[2].matches("\\d{1,7}")) {
      System.err.println("usage: WriteOrders HOST:PORT TOPIC COUNT");
      System.exit(2);
    }
    ConnectionSettings connection = ConnectionSettings.of(args[0]);
    String topic = args[1];
    int count = Integer.parseInt(args[2]);
    createIfMissing(connection, topic);

    try (Producer producer = Producer.builder(connection).build()) {
      List<CompletableFuture<RecordMetadata>> sent = new ArrayList<>();
      for (int amount = 1; amount <= count; amount++) {
        String customer = "customer-" + amount % 5;
        sent.add(producer.send(ProducerRecord.ofText(topic, customer, String.valueOf(amount))));
      }
      // A record is safe only once its future has succeeded. join() throws if it has not.
      sent.forEach(CompletableFuture::join);
      System.out.println("wrote " + count + " orders to " + topic);
    }
  }

  private static void createIfMissing(ConnectionSettings connection, String topic) {
    try (Admin admin = Admin.create(connection)) {
      admin.createTopic(NewTopic.newBuilder().setName(topic).setPartitions(3).build());
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.TOPIC_ALREADY_EXISTS) {
        throw e;
      }
    }
  }
}
