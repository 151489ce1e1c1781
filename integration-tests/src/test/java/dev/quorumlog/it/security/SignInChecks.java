package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kafka.Installed;
import dev.quorumlog.it.kafka.KafkaTools;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.LogGrpc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

/** Tokens, signing in again, and passwords that change while they are in use. */
abstract class SignInChecks {
  private final LockedCluster cluster;

  SignInChecks(LockedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void ourCommandsSignInWithTheTokenInAFile() throws IOException {
    cluster.admin("topic create tokens");
    cluster.admin("acl grant svc/orders --read --write --topic tokens");
    Path file = Files.writeString(cluster.home.resolve("token"), Issuer.token("svc/orders", 3600));
    Properties keys = fromFile(file);

    cluster
        .cli()
        .stdin("x")
        .run("produce", "tokens", "--command-config", cluster.save(keys).toString())
        .succeeded();
    String consume =
        "consume tokens --from-beginning --until-end --command-config " + cluster.save(keys);
    assertThat(cluster.cli().run(consume.split(" ")).succeeded().lines()).containsExactly("x");

    Files.writeString(file, Issuer.token("svc/orders", -5));
    assertThat(cluster.cli().run(consume.split(" ")).exitedWith(1).err()).contains("Expired");
  }

  @Test
  void kafkasToolsTakeTheSameFile() throws Exception {
    Installed.orSkip("the test of Kafka's client with a token");
    cluster.admin("acl allow lister describe --topic " + SECRET_TOPIC);
    Path file = Files.writeString(cluster.home.resolve("lister"), Issuer.token("lister", 3600));
    try (var tools = new KafkaTools("127.0.0.1:" + cluster.kafkaPort(1))) {
      assertThat(
              tools
                  .run("TopicCommand", "--list --command-config " + cluster.save(fromFile(file)))
                  .lines())
          .containsExactly(SECRET_TOPIC);
    }
  }

  @Test
  void aKafkaConnectionRefusesBadTokensAndKeepsItsUser() throws IOException {
    for (String token : Issuer.badTokens()) {
      try (KafkaSocket socket = connect()) {
        assertThat(socket.showToken(token)).contains("errorCode=58", "token is refused");
        assertThat(socket.ask(new MetadataRequestData(), 1)).isEqualTo(KafkaSocket.CLOSED);
      }
    }
    try (KafkaSocket socket = connect()) {
      assertThat(socket.showToken(Issuer.token("nobody", 3600))).contains("errorCode=0");
      assertThat(socket.showToken(Issuer.token("admin", 3600))).contains("cannot change its user");
      assertThat(socket.ask(new MetadataRequestData(), 1)).isEqualTo(KafkaSocket.CLOSED);
    }
  }

  @Test
  @Slow
  void aConnectionOrAStreamEndsWithItsTokenUnlessItSignsInAgain() throws IOException {
    String brief = Issuer.token("admin", 8);
    var tail =
        LogGrpc.newBlockingStub(cluster.channel(cluster.grpcPort(1), "Bearer " + brief))
            .tail(FetchRequest.newBuilder().setTopic(SECRET_TOPIC).build());
    try (KafkaSocket lazy = connect();
        KafkaSocket renewed = connect()) {
      assertThat(renewed.showToken(brief)).containsPattern("sessionLifetimeMs=[1-9]\\d{0,3}\\)");
      assertThat(lazy.showToken(brief)).contains("errorCode=0");
      assertThat(renewed.showToken(Issuer.token("admin", 3600))).contains("errorCode=0");

      assertThatThrownBy(() -> tail.forEachRemaining(page -> {}))
          .hasMessageContainingAll("UNAVAILABLE", "has expired");
      Patience.await("the end of the session")
          .until(() -> lazy.ask(new MetadataRequestData(), 1).equals(KafkaSocket.CLOSED));
      assertThat(renewed.ask(new MetadataRequestData(), 1)).contains("brokers");
    }
  }

  @Test
  @Slow
  void ourClientsOutliveTheirFirstToken() throws IOException {
    cluster.admin("topic create fresh");
    String first = Issuer.token("admin", 8);
    Path file = Files.writeString(cluster.home.resolve("fresh"), first);
    var connection = cluster.connection("admin").withSecurity(fromFile(file));
    List<ConsumerRecord> read = new ArrayList<>();
    try (Producer producer = Producer.builder(connection).build();
        Consumer consumer =
            Consumer.builder(connection).autoOffsetReset(OffsetReset.EARLIEST).build();
        KafkaSocket clock = connect()) {
      clock.showToken(first);
      consumer.assign(List.of(new TopicPartition("fresh", 0)));
      producer.send(ProducerRecord.ofText("fresh", null, "x")).join();
      Files.writeString(file, Issuer.token("admin", 3600) + "\n");
      int written = 1;
      for (int afterwards = 0; afterwards < 20; written++) {
        producer.send(ProducerRecord.ofText("fresh", null, "x")).join();
        consumer.poll(Duration.ofMillis(20)).forEach(read::add);
        afterwards +=
            afterwards > 0 || clock.ask(new MetadataRequestData(), 1).equals(KafkaSocket.CLOSED)
                ? 1
                : 0;
      }
      while (read.size() < written) {
        assertThat(read.addAll(consumer.poll(Patience.LIMIT))).isTrue();
      }
      assertThat(read).hasSize(written);
    }
  }

  /** Kafka's client has to sign in again every two seconds here, each time by SCRAM. */
  @Test
  @Slow
  void aPasswordIsReplacedUnderLoadWithNoFailedWrite() throws Exception {
    cluster.admin("topic create rotated");
    cluster.addUser("rotor", "--read --write --topic rotated");
    var oldWriter = new Writer(PASSWORD);
    oldWriter.keepsWriting();

    String next = cluster.admin("user create rotor --replace --generate --keep-old 1h").strip();
    var newWriter = new Writer(next);
    oldWriter.keepsWriting();
    assertThat(cluster.admin("user list")).containsPattern("rotor .*\\d{4}-");
    assertThat(cluster.as("admin", "user create rotor --replace --generate --keep-old 1h").err())
        .contains("has two passwords");
    int written = oldWriter.stop();
    cluster.admin("user retire rotor");
    newWriter.keepsWriting();
    written += newWriter.stop();

    assertThat(cluster.admin("consume rotated --from-beginning --until-end").lines())
        .hasSize(written);
    assertThat(cluster.as("rotor", "topic list").exitedWith(1).err()).contains("password is wrong");
  }

  /** Writes through both protocols until it is stopped, or a write fails. */
  private final class Writer {
    private final AtomicBoolean stopped = new AtomicBoolean();
    private final CompletableFuture<Integer> written;

    Writer(String password) {
      Properties keys = cluster.properties("rotor", password, "SCRAM-SHA-256");
      written =
          CompletableFuture.supplyAsync(() -> writeWith(keys), work -> new Thread(work).start());
    }

    private int writeWith(Properties keys) {
      int count = 0;
      try (var kafkas = kafkaProducer(keys);
          Producer ours =
              Producer.builder(cluster.connection("admin").withSecurity(keys)).build()) {
        for (; !stopped.get() || count == 0; count += 2) {
          write(kafkas, "rotated");
          ours.send(ProducerRecord.ofText("rotated", null, "x")).join();
        }
        assertThat(
                kafkas.metrics().entrySet().stream()
                    .filter(
                        metric ->
                            metric.getKey().name().equals("successful-reauthentication-total"))
                    .mapToDouble(metric -> (Double) metric.getValue().metricValue())
                    .sum())
            .isPositive();
      }
      return count;
    }

    void keepsWriting() {
      Patience.throughout(Duration.ofSeconds(6), () -> assertThat(written).isNotDone());
    }

    int stop() {
      stopped.set(true);
      return written.join();
    }
  }

  private Properties fromFile(Path token) {
    String url = "file:" + token;
    System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", url);
    Properties keys = cluster.adminProperties();
    String oauth = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLogin";
    keys.put("sasl.mechanism", "OAUTHBEARER");
    keys.put("sasl.oauthbearer.token.endpoint.url", url);
    keys.put("sasl.jaas.config", oauth + "Module required;");
    keys.put("sasl.login.callback.handler.class", oauth + "CallbackHandler");
    return keys;
  }

  private KafkaProducer<String, String> kafkaProducer(Properties keys) {
    var all = (Properties) keys.clone();
    all.put("bootstrap.servers", "127.0.0.1:" + cluster.kafkaPort(1));
    return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
  }

  private static void write(KafkaProducer<String, String> producer, String topic) {
    Futures.getUnchecked(
        producer.send(new org.apache.kafka.clients.producer.ProducerRecord<>(topic, "x")));
  }

  private KafkaSocket connect() throws IOException {
    return new KafkaSocket(cluster.tls(), cluster.kafkaPort(1));
  }
}
