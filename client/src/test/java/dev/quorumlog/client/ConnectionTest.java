package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.TOPIC;
import static dev.quorumlog.client.FakeCluster.failure;
import static dev.quorumlog.client.Outcomes.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import java.time.Duration;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class ConnectionTest {
  private static final DeleteTopicRequest DELETE =
      DeleteTopicRequest.newBuilder().setName(TOPIC).build();
  private static final MetadataRequest METADATA = MetadataRequest.getDefaultInstance();
  private static final Duration HOUR = Duration.ofHours(1);

  @RegisterExtension final FakeCluster cluster = new FakeCluster();

  @ParameterizedTest
  @ValueSource(
      strings = {"", "host", ":9192", "host:0", "host:99999", "a:1,", "http://a:1", "a b:1"})
  void aMalformedAddressIsRefused(String address) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ConnectionSettings.of(address))
        .withMessageContaining("is not HOST:PORT");
  }

  @Test
  void noBrokerReachableIsSaidWithoutWaitingForTheTimeout() {
    cluster.broker(1).kill();
    ConnectionSettings nobody =
        ConnectionSettings.of(cluster.broker(1).address()).withTimeout(HOUR);
    try (Admin admin = Admin.create(nobody);
        Producer producer = Producer.builder(nobody).build();
        Consumer reader = Consumer.builder(nobody).build();
        Consumer member = Consumer.builder(nobody).group("g").build()) {
      reader.assign(List.of(new TopicPartition(TOPIC, 0)));
      member.subscribe(List.of(TOPIC));

      assertThat(
              List.of(
                  assertFails(() -> admin.deleteTopic(DELETE), ErrorCode.BROKER_NOT_AVAILABLE),
                  assertFails(
                      producer.send(ProducerRecord.ofText(TOPIC, null, "x")),
                      ErrorCode.BROKER_NOT_AVAILABLE),
                  assertFails(() -> reader.poll(HOUR), ErrorCode.BROKER_NOT_AVAILABLE),
                  assertFails(() -> member.poll(HOUR), ErrorCode.BROKER_NOT_AVAILABLE)))
          .allSatisfy(each -> assertThat(each).hasMessageContaining(cluster.broker(1).address()))
          .noneMatch(QuorumlogException::mayHaveBeenWritten);
    }
  }

  @Test
  void aConsumerSaysWhenEveryBrokerHasBeenGoneForItsTimeout() {
    cluster.partition(0).add("a");
    try (Consumer consumer =
        Consumer.builder(cluster.connection().withTimeout(Duration.ofSeconds(1))).build()) {
      consumer.assign(List.of(new TopicPartition(TOPIC, 0)));
      consumer.seek(new TopicPartition(TOPIC, 0), 0);
      // A cold JVM may need more than the short timeout to connect, and polling may go on.
      Awaitility.await()
          .pollInSameThread()
          .atMost(Duration.ofMinutes(1))
          .ignoreException(QuorumlogException.class)
          .until(() -> !consumer.poll(HOUR).isEmpty());
      List.of(1, 2, 3).forEach(id -> cluster.broker(id).kill());

      assertFails(() -> consumer.poll(HOUR), ErrorCode.BROKER_NOT_AVAILABLE);
    }
  }

  @Test
  void deadAndFrozenBootstrapServersArePassedOver() {
    cluster.broker(1).freeze();
    cluster.broker(2).kill();
    try (Admin admin = Admin.create(cluster.connection())) {
      assertThat(admin.deleteTopic(DELETE).getName()).isEqualTo(TOPIC);
    }
  }

  @Test
  void aReadLeavesABrokerThatFreezesForOneThatItLearnedOf() {
    try (Admin admin =
        Admin.create(ConnectionSettings.of(cluster.broker(1).address()).withTimeout(HOUR))) {
      assertThat(admin.metadata(METADATA).getBrokerId()).isEqualTo(1);
      cluster.broker(1).freeze();

      assertThat(admin.metadata(METADATA).getBrokerId()).isNotEqualTo(1);
    }
  }

  @Test
  void aChangeIsRepeatedOnlyIfItDefinitelyDidNotHappen() {
    cluster.admin.failures.add(failure(ErrorCode.NOT_CONTROLLER, false));
    cluster.admin.failures.add(failure(ErrorCode.REQUEST_TIMED_OUT, true));
    try (Admin admin = Admin.create(cluster.connection())) {
      assertThat(assertFails(() -> admin.deleteTopic(DELETE), ErrorCode.REQUEST_TIMED_OUT))
          .hasMessage("REQUEST_TIMED_OUT: the fake says no (may have been written)");
      assertThat(cluster.admin.calls).hasValue(2);
    }
  }
}
