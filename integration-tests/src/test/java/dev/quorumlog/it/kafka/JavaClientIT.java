package dev.quorumlog.it.kafka;

import static dev.quorumlog.it.kafka.JavaClients.POLL;
import static dev.quorumlog.it.kafka.JavaClients.admin;
import static dev.quorumlog.it.kafka.JavaClients.consumer;
import static dev.quorumlog.it.kafka.JavaClients.numbers;
import static dev.quorumlog.it.kafka.JavaClients.poll;
import static dev.quorumlog.it.kafka.JavaClients.producer;
import static dev.quorumlog.it.kafka.JavaClients.readAll;
import static dev.quorumlog.it.kafka.JavaClients.values;
import static dev.quorumlog.it.kafka.JavaClients.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Futures;
import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ProduceRequest;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.NotEnoughReplicasException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;
import org.springframework.kafka.listener.MessageListener;

/** Kafka's Java client and Spring Kafka. Tests that kill brokers come last. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(300)
class JavaClientIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @ParameterizedTest
  @CsvSource({"none, all", "gzip, all", "snappy, 1", "lz4, 1", "zstd, all"})
  void recordsReadBackFromATopicThatTheProducerCreated(String codec, String acks) {
    write(cluster, codec, 0, 2000, "compression.type=" + codec, "acks=" + acks, "batch.size=2000");

    try (var consumer = consumer(cluster, "isolation.level=read_committed")) {
      consumer.assign(List.of(new TopicPartition(codec, 0)));
      assertThat(values(poll(consumer, 2000))).isEqualTo(numbers(0, 2000));
    }
  }

  @Test
  void recordsReadBackTheSameThroughTheOtherListener() throws Exception {
    cluster.createTopic("listeners", 1, 3, "retention.ms=-1");
    PlainRecord.Builder full =
        PlainRecord.newBuilder()
            .setKey(ByteString.copyFromUtf8("ключ"))
            .setValue(ByteString.EMPTY)
            .setTimestamp(1234);
    full.addHeadersBuilder().setKey("h").setValue(ByteString.copyFromUtf8("x"));
    full.addHeadersBuilder().setKey("h");
    PlainRecord.Builder nulls = PlainRecord.newBuilder().setTimestamp(99).setOffset(1);
    List<org.apache.kafka.common.header.Header> headers =
        List.of(new RecordHeader("h", "x".getBytes(UTF_8)), new RecordHeader("h", null));

    try (var producer = producer(cluster, "compression.type=lz4")) {
      producer.send(new ProducerRecord<>("listeners", 0, 1234L, "ключ", "", headers));
      producer.send(new ProducerRecord<>("listeners", 0, 99L, null, null, List.of())).get();
    }
    var throughGrpc =
        cluster.anyBroker().log().fetch(FetchRequest.newBuilder().setTopic("listeners").build());
    assertThat(throughGrpc.getRecordsList()).containsExactly(full.build(), nulls.build());

    cluster
        .anyBroker()
        .log()
        .produce(
            ProduceRequest.newBuilder()
                .setTopic("listeners")
                .addRecords(full)
                .addRecords(nulls)
                .build());
    assertThat(readAll(cluster, "listeners").subList(2, 4))
        .map(
            record ->
                Arrays.asList(
                    record.key(),
                    record.value(),
                    record.timestamp(),
                    List.of(record.headers().toArray())))
        .containsExactly(
            Arrays.asList("ключ", "", 1234L, headers), Arrays.asList(null, null, 99L, List.of()));
  }

  @Test
  void anOffsetCommittedWithEpochZeroIsResumed() {
    cluster.createTopic("epoch0", 1, 3);
    write(cluster, "epoch0", 0, 100);
    TopicPartition partition = new TopicPartition("epoch0", 0);
    try (var committer = consumer(cluster, "group.id=epoch0")) {
      committer.commitSync(Map.of(partition, new OffsetAndMetadata(50, Optional.of(0), "")));
    }

    try (var consumer = consumer(cluster, "group.id=epoch0")) {
      consumer.assign(List.of(partition));
      assertThat(values(poll(consumer, 50))).isEqualTo(numbers(50, 100));
    }
  }

  @Test
  void aTopicCanCarryTheLeadersTimeAndLargeRecords() throws Exception {
    cluster.createTopic(
        "stamped", 1, 3, "message.timestamp.type=LogAppendTime", "max.message.bytes=20000000");
    String large = "x".repeat(10_000_000);
    try (var producer = producer(cluster, "max.request.size=20000000")) {
      long stamp =
          producer.send(new ProducerRecord<>("stamped", 0, 5L, "k", large)).get().timestamp();

      var record = readAll(cluster, "stamped").get(0);
      assertThat(record.timestampType()).isEqualTo(TimestampType.LOG_APPEND_TIME);
      assertThat(record.timestamp()).isEqualTo(stamp).isGreaterThan(5);
      assertThat(record.value().equals(large)).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"RangeAssignor", "CooperativeStickyAssignor"})
  void aGroupSharesPartitionsAndGoesOnFromItsCommits(String assignor) throws Exception {
    cluster.createTopic(assignor, 4, 3);
    write(cluster, assignor, 0, 10);
    String[] settings = {
      "group.id=" + assignor,
      "partition.assignment.strategy=org.apache.kafka.clients.consumer." + assignor
    };
    try (var second = consumer(cluster, settings);
        Admin admin = admin(cluster)) {
      try (var first = consumer(cluster, settings)) {
        first.subscribe(List.of(assignor));
        assertThat(values(poll(first, 10))).isEqualTo(numbers(0, 10));
        first.commitSync();
        second.subscribe(List.of(assignor));
        Patience.await("two partitions each")
            .until(
                () -> {
                  assertThat(first.poll(POLL).count() + second.poll(POLL).count()).isZero();
                  return first.assignment().size() == 2 && second.assignment().size() == 2;
                });
        assertThat(
                admin.describeConsumerGroups(List.of(assignor)).all().get().get(assignor).members())
            .hasSize(2);
        assertThat(admin.listGroups().all().get()).map(GroupListing::groupId).contains(assignor);
      }
      write(cluster, assignor, 10, 20);
      assertThat(values(poll(second, 10))).isEqualTo(numbers(10, 20));
    }
  }

  @Test
  void anAdminClientManagesATopic() throws Exception {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, "managed");
    TopicPartition first = new TopicPartition("managed", 0);
    try (Admin admin = admin(cluster)) {
      var created =
          admin.createTopics(
              List.of(
                  new NewTopic("managed", 1, (short) 3)
                      .configs(Map.of("segment.bytes", "2000000"))));
      assertThat(created.config("managed").get().get("min.insync.replicas").value()).isEqualTo("2");
      admin.createPartitions(Map.of("managed", NewPartitions.increaseTo(2))).all().get();
      AlterConfigOp change =
          new AlterConfigOp(new ConfigEntry("retention.ms", "-1"), AlterConfigOp.OpType.SET);
      admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
      write(cluster, "managed", 0, 10);
      admin.deleteRecords(Map.of(first, RecordsToDelete.beforeOffset(4))).all().get();

      assertThat(
              admin
                  .listOffsets(Map.of(first, OffsetSpec.earliest()))
                  .all()
                  .get()
                  .get(first)
                  .offset())
          .isEqualTo(4);
      Patience.await("the changes to show")
          .untilAsserted(
              () -> {
                assertThat(
                        admin
                            .describeConfigs(List.of(resource))
                            .all()
                            .get()
                            .get(resource)
                            .get("retention.ms")
                            .value())
                    .isEqualTo("-1");
                assertThat(
                        admin
                            .describeTopics(List.of("managed"))
                            .allTopicNames()
                            .get()
                            .get("managed")
                            .partitions())
                    .hasSize(2);
              });
      assertThat(admin.describeCluster().nodes().get()).hasSize(3);
      assertThat(admin.describeLogDirs(List.of(1)).allDescriptions().get().get(1).values())
          .singleElement()
          .satisfies(directory -> assertThat(directory.replicaInfos()).containsKey(first));
      admin.deleteTopics(List.of("managed")).all().get();
      Patience.await("the topic to go")
          .until(() -> !admin.listTopics().names().get().contains("managed"));
    }
  }

  @Test
  void springSendsAndListens() {
    cluster.createTopic("spring", 1, 3);
    var producers =
        new DefaultKafkaProducerFactory<>(
            JavaClients.settings(cluster), new StringSerializer(), new StringSerializer());
    var consumers =
        new DefaultKafkaConsumerFactory<>(
            JavaClients.settings(cluster, "group.id=spring", "auto.offset.reset=earliest"),
            new StringDeserializer(),
            new StringDeserializer());
    List<String> heard = new CopyOnWriteArrayList<>();
    ContainerProperties properties = new ContainerProperties("spring");
    properties.setMessageListener(
        (MessageListener<String, String>) record -> heard.add(record.value()));
    var container = new KafkaMessageListenerContainer<>(consumers, properties);
    container.start();
    try {
      KafkaTemplate<String, String> template = new KafkaTemplate<>(producers);
      numbers(0, 20).forEach(number -> template.send("spring", number));

      Patience.await("the listener").until(() -> heard.size() >= 20);
      assertThat(heard).isEqualTo(numbers(0, 20));
    } finally {
      container.stop();
      producers.destroy();
    }
  }

  @Test
  void transactionsCommitAndAbortWithTheirOffsetsAndANewProducerFencesTheOld() {
    cluster.createTopic("ledger", 1, 3);
    var partition = new TopicPartition("ledger", 0);
    try (var old = producer(cluster, "transactional.id=payer");
        var successor = producer(cluster, "transactional.id=payer");
        var consumer = consumer(cluster, "group.id=payers", "isolation.level=read_committed")) {
      old.initTransactions();
      for (int round = 0; round < 4; round++) {
        old.beginTransaction();
        Futures.getUnchecked(old.send(new ProducerRecord<>("ledger", "" + round)));
        old.sendOffsetsToTransaction(
            Map.of(partition, new OffsetAndMetadata(round)), consumer.groupMetadata());
        if (round == 1) {
          old.abortTransaction();
        } else if (round < 3) {
          old.commitTransaction();
        }
      }
      successor.initTransactions();
      assertThatThrownBy(old::commitTransaction).isInstanceOf(ProducerFencedException.class);
      successor.beginTransaction();
      Futures.getUnchecked(successor.send(new ProducerRecord<>("ledger", "4")));
      successor.commitTransaction();

      assertThat(consumer.committed(Set.of(partition)).get(partition).offset()).isEqualTo(2);
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      assertThat(values(poll(consumer, 3))).containsExactly("0", "2", "4");
    }
  }

  @Test
  void badInputIsRefusedAndDisturbsNobodyElse() throws Exception {
    cluster.createTopic("bombed", 1, 3);
    Node leader = cluster.leader("bombed", 0);
    SimpleRecord[] megabytes =
        Collections.nCopies(70, new SimpleRecord(new byte[1 << 20])).toArray(SimpleRecord[]::new);
    ByteBuffer bomb =
        MemoryRecords.withRecords(
                org.apache.kafka.common.compress.Compression.zstd().build(), megabytes)
            .buffer();

    try (Wire good = new Wire(leader.kafkaAddress());
        Wire bad = new Wire(leader.kafkaAddress())) {
      assertThat(good.ask(RecordScript.produce("bombed", Uuid.ZERO_UUID, 0, bomb), 9).toString())
          .contains("errorCode=" + Errors.MESSAGE_TOO_LARGE.code() + ",");
      assertThat(bad.isClosedBy("GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8))).isTrue();
      assertThat(good.ask(RecordScript.offsets("bombed", 0, -1), 7).toString())
          .contains("errorCode=0,", "offset=0,");
    }
    Patience.await("the log line")
        .untilAsserted(() -> assertThat(leader.output()).containsOnlyOnce("it sent HTTP"));
  }

  @Test
  @Order(Integer.MAX_VALUE - 1)
  void aLeaderKilledInMidStreamLosesAndDoublesNothing() {
    cluster.createTopic("failover", 1, 3);
    Node leader = cluster.leader("failover", 0);
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    try (var producer = producer(cluster, "batch.size=200", "linger.ms=0");
        var consumer = consumer(cluster, "group.id=failover")) {
      consumer.subscribe(List.of("failover"));
      producer.send(new ProducerRecord<>("failover", "0"));
      List<ConsumerRecord<String, String>> read = poll(consumer, 1);
      numbers(1, 20_000)
          .forEach(number -> sent.add(producer.send(new ProducerRecord<>("failover", number))));
      Futures.getUnchecked(sent.get(2000));
      leader.kill();
      numbers(20_000, 21_000)
          .forEach(number -> sent.add(producer.send(new ProducerRecord<>("failover", number))));

      sent.forEach(Futures::getUnchecked);
      read.addAll(poll(consumer, sent.size()));
      consumer.commitSync();
      assertThat(values(read)).isEqualTo(numbers(0, 21_000));
    }
    try (Admin admin = admin(cluster)) {
      assertThat(Futures.getUnchecked(admin.listGroups().all()))
          .map(GroupListing::groupId)
          .contains("failover");
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void withNoQuorumWritesAreRefusedAndReadsGoOn() {
    cluster.createTopic("minority", "1:2:3");
    try (var running = consumer(cluster, "auto.offset.reset=none")) {
      write(cluster, "minority", 0, 10);
      running.assign(List.of(new TopicPartition("minority", 0)));
      running.seek(new TopicPartition("minority", 0), 0);
      poll(running, 10);
      write(cluster, "minority", 10, 20);
      awaitCommitted(cluster.node(3), "minority", 20);

      cluster.kill(1, 2);

      Patience.await("a refusal")
          .untilAsserted(
              () ->
                  assertThatThrownBy(() -> write(cluster, "minority", 20, 21, "retries=2"))
                      .hasCauseInstanceOf(NotEnoughReplicasException.class));
      try (var fresh = consumer(cluster, "auto.offset.reset=earliest")) {
        var partition = List.of(new TopicPartition("minority", 0));
        fresh.assign(partition);
        assertThat(values(poll(fresh, 20))).isEqualTo(numbers(0, 20));
        // A survivor cannot know the end, so the client keeps asking.
        assertThatThrownBy(() -> fresh.endOffsets(partition, Duration.ofSeconds(1)))
            .isInstanceOf(org.apache.kafka.common.errors.TimeoutException.class);
      }
      assertThat(poll(running, 1).get(0).offset()).isEqualTo(10);
    }
  }

  static void awaitCommitted(Node node, String topic, long end) {
    DescribeReplicasRequest request =
        DescribeReplicasRequest.newBuilder().setBrokerId(node.id()).build();
    Patience.await(node + " to know what is committed")
        .until(
            () ->
                node.admin().describeReplicas(request).getReplicasList().stream()
                    .anyMatch(
                        replica ->
                            replica.getTopic().equals(topic)
                                && replica.getCommittedEndOffset() == end));
  }
}
