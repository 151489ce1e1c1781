package dev.quorumlog.it.rest;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import dev.quorumlog.it.groups.Subscriber;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.SubscribeRequest;
import io.grpc.Context;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One log of committed, aborted and open transactions, read by every protocol. */
class IsolationIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("group.initial.rebalance.delay.ms", 0));

  private static final TopicPartition LOG = new TopicPartition("mixed", 0);

  private final Cluster cluster = CLUSTERS.shared();

  /** What the readers are to wait for. */
  private int count;

  @Test
  void noProtocolShowsAnAbortedRecordUnlessAsked() throws Exception {
    cluster.createTopic(LOG.topic(), 1, 1);
    Map<String, Object> settings = Map.of("bootstrap.servers", cluster.kafkaBootstrap());
    try (Admin admin = Admin.create(settings);
        var producer =
            new KafkaProducer<>(
                Map.of("bootstrap.servers", cluster.kafkaBootstrap(), "transactional.id", "ann"),
                new StringSerializer(),
                new StringSerializer())) {
      producer.initTransactions();
      write(producer, "1");
      producer.commitTransaction();
      write(producer, "2");
      producer.abortTransaction();
      write(producer, "3");
      producer.commitTransaction();
      write(producer, "4");

      assertAllRead(Isolation.READ_COMMITTED, "1", "3");
      assertAllRead(Isolation.READ_UNCOMMITTED, "1", "2", "3", "4");

      ProducerState holder =
          admin.describeProducers(List.of(LOG)).partitionResult(LOG).get().activeProducers().get(0);
      assertThat(holder.currentTransactionStartOffset()).hasValue(6);
      admin
          .abortTransaction(
              new AbortTransactionSpec(LOG, holder.producerId(), (short) holder.producerEpoch(), 0))
          .all()
          .get();
    }

    cluster
        .cli()
        .run(
            "group",
            "reset-offsets",
            "after3",
            "--topic",
            LOG.topic(),
            "--to-offset",
            "5",
            "--execute")
        .succeeded();
    assertThat(cluster.cli().run("group", "describe", "after3").succeeded().out())
        .as("committed, end and lag")
        .containsPattern(" 5 +8 +0 ");
  }

  private static void write(KafkaProducer<String, String> producer, String value) throws Exception {
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(LOG.topic(), value)).get();
  }

  private void assertAllRead(Isolation isolation, String... values) {
    count = values.length;
    Map<String, Function<Isolation, List<String>>> readers =
        Map.of(
            "Kafka", this::byKafka,
            "Fetch", this::byFetch,
            "Tail", this::byTail,
            "Subscribe", this::bySubscribe,
            "REST", this::byRest,
            "consume", this::byCommand);
    readers.forEach(
        (name, reader) -> assertThat(reader.apply(isolation)).as(name).containsExactly(values));
  }

  private List<String> byKafka(Isolation isolation) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", cluster.kafkaBootstrap(),
            "isolation.level", level(isolation),
            "fetch.max.wait.ms", 10);
    try (var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.assign(List.of(LOG));
      consumer.seek(LOG, 0);
      assertThat(consumer.endOffsets(List.of(LOG)))
          .containsEntry(LOG, isolation == Isolation.READ_COMMITTED ? 6L : 7L);
      return gather(
          values -> consumer.poll(Duration.ofMillis(50)).forEach(one -> values.add(one.value())));
    }
  }

  private List<String> byFetch(Isolation isolation) {
    FetchResponse answer = cluster.anyBroker().log().fetch(fetch(isolation));
    assertThat(answer.getStableOffset()).isEqualTo(6);
    return valuesOf(answer.getRecordsList());
  }

  private List<String> byTail(Isolation isolation) {
    try (var context = Context.current().withCancellation()) {
      Context outer = context.attach();
      Iterator<FetchResponse> tail = cluster.anyBroker().log().tail(fetch(isolation));
      context.detach(outer);
      return valuesOf(tail.next().getRecordsList());
    }
  }

  private List<String> bySubscribe(Isolation isolation) {
    var start =
        SubscribeRequest.Start.newBuilder()
            .setGroup("subscribe-" + isolation)
            .addTopics(LOG.topic())
            .setAutoOffsetReset("earliest")
            .setIsolation(isolation);
    try (var subscriber = new Subscriber(cluster.anyBroker(), start, false)) {
      subscriber.awaitValues(count);
      return valuesOf(
          subscriber.pages.stream().flatMap(page -> page.getRecordsList().stream()).toList());
    }
  }

  private List<String> byRest(Isolation isolation) {
    String asked =
        isolation == Isolation.READ_COMMITTED ? "" : ",'isolation.level':'read_uncommitted'";
    JsonElement made =
        new Curl("http://" + cluster.node(1).httpAddress())
            .post(
                "/consumers/rest-" + isolation,
                "{'format':'json','auto.offset.reset':'earliest'" + asked + "}")
            .json();
    Curl instance = new Curl(made.getAsJsonObject().get("base_uri").getAsString());
    instance.post("/subscription", "{'topics':['mixed']}").isEmpty();
    return gather(
        values ->
            instance
                .get("/records")
                .json()
                .getAsJsonArray()
                .forEach(one -> values.add(one.getAsJsonObject().get("value").getAsString())));
  }

  /** Through the Java consumer. */
  private List<String> byCommand(Isolation isolation) {
    return cluster
        .cli()
        .run(
            "consume",
            LOG.topic(),
            "--from-beginning",
            "--until-end",
            isolation == Isolation.READ_COMMITTED ? "--partition=0" : "--uncommitted")
        .succeeded()
        .lines();
  }

  private List<String> gather(Consumer<List<String>> poll) {
    List<String> values = new ArrayList<>();
    Patience.await(count + " records")
        .until(
            () -> {
              poll.accept(values);
              return values.size() >= count;
            });
    return values;
  }

  private static FetchRequest fetch(Isolation isolation) {
    return FetchRequest.newBuilder().setTopic(LOG.topic()).setIsolation(isolation).build();
  }

  private static String level(Isolation isolation) {
    return isolation.name().toLowerCase(Locale.ROOT);
  }

  private static List<String> valuesOf(List<PlainRecord> records) {
    return records.stream().map(record -> record.getValue().toStringUtf8()).toList();
  }
}
