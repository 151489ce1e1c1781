package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.it.kafka.Installed;
import dev.quorumlog.it.kafka.KafkaTools;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.security.KafkaSocket.Api;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import javax.net.ssl.SSLContext;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeConsumerGroupsOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every API that the Kafka listener advertises, and Kafka's clients, over SASL_SSL. */
abstract class KafkaChecks {

  private static final List<String> MECHANISMS = List.of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512");

  /** These tell of nothing but the brokers, list only what the caller may see, or always refuse. */
  private static final Set<ApiKeys> NEED_NO_RIGHT =
      Set.of(
          ApiKeys.API_VERSIONS,
          ApiKeys.DESCRIBE_CLUSTER,
          ApiKeys.LIST_CONFIG_RESOURCES,
          ApiKeys.LIST_GROUPS,
          ApiKeys.LIST_TRANSACTIONS,
          ApiKeys.STREAMS_GROUP_HEARTBEAT);

  private final LockedCluster cluster;
  private final SSLContext tls;

  KafkaChecks(LockedCluster cluster) {
    this.cluster = cluster;
    tls = cluster.tls();
  }

  @Test
  void withNoSignInOrAWrongOneEachRequestEndsTheConnection() throws Exception {
    KafkaSamples samples = samples();
    for (Api api : advertised()) {
      Struct request = samples.request(api.key(), api.newest());
      try (KafkaSocket stranger = connect();
          KafkaSocket guesser = connect()) {
        if (api.key() != ApiKeys.API_VERSIONS) {
          assertThat(stranger.ask(api.key(), api.newest(), request))
              .as("%s", api)
              .isEqualTo(KafkaSocket.CLOSED);
        }
        assertThat(guesser.signIn("admin", "wrong")).contains("errorCode=58");
        assertThat(guesser.ask(api.key(), api.newest(), request))
            .as("%s", api)
            .isEqualTo(KafkaSocket.CLOSED);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"nobody", "neighbour"})
  void withTooFewRightsEachVersionOfEachRequestIsRefused(String user) throws Exception {
    KafkaSamples samples = samples();
    List<String> notRefused = new ArrayList<>();
    try (KafkaSocket socket = connect()) {
      assertThat(socket.signIn(user, PASSWORD)).contains("errorCode=0");
      for (Api api : advertised()) {
        for (short version = api.oldest(); version <= api.newest(); version++) {
          String answer = socket.ask(api.key(), version, samples.request(api.key(), version));
          boolean open =
              NEED_NO_RIGHT.contains(api.key())
                  || (api.key() == ApiKeys.INIT_PRODUCER_ID && user.equals("neighbour"));
          // These versions have no error code, and clients take an empty list as the refusal.
          open |=
              api.key() == ApiKeys.DESCRIBE_LOG_DIRS
                  && version < 3
                  && answer.contains("results=[]");
          if (open
              ? answer.contains("secret-")
              : !answer.matches("(?s).*[eE]rrorCode=(29|30|31|53)\\b.*")) {
            notRefused.add("v" + version + " " + answer);
          }
        }
      }
    }
    assertThat(notRefused).isEmpty();
    assertThat(cluster.admin("consume " + SECRET_TOPIC + " --from-beginning --until-end"))
        .isEqualTo("secret-record\n");
  }

  @Test
  void beforeASignInFramesAreFewAndSmall() throws Exception {
    try (KafkaSocket large = connect();
        KafkaSocket chatty = connect();
        KafkaSocket kerberos = connect()) {
      assertThat(large.send(1 << 20, new byte[4])).isNull();
      List<String> answers = new ArrayList<>();
      for (int count = 0; count < 9; count++) {
        answers.add(chatty.ask(new ApiVersionsRequestData(), 0));
      }
      assertThat(answers.indexOf(KafkaSocket.CLOSED)).isEqualTo(8);
      assertThat(kerberos.ask(new SaslHandshakeRequestData().setMechanism("GSSAPI"), 1))
          .contains("errorCode=33", "SCRAM-SHA-512");
    }
  }

  @Test
  void anOldClientsBareTokenSignsInUntilItsPasswordIsReplaced() throws Exception {
    cluster.addUser("veteran");
    byte[] token = ("\0veteran\0" + PASSWORD).getBytes(UTF_8);
    try (KafkaSocket socket = connect()) {
      socket.ask(new SaslHandshakeRequestData().setMechanism("PLAIN"), 0);
      assertThat(socket.send(token.length, token).remaining()).isZero();
      assertThat(socket.ask(new MetadataRequestData(), 1)).contains("brokers");

      cluster.admin("user create veteran --replace --generate");

      assertThat(socket.ask(new MetadataRequestData(), 1)).isEqualTo(KafkaSocket.CLOSED);
    }
  }

  @Test
  void theJavaClientWritesAndReadsWithEachMechanism() throws Exception {
    cluster.addUser("java", "--admin --topic java", "--read --group java");
    for (String mechanism : MECHANISMS) {
      try (var producer =
          new KafkaProducer<>(
              client("java", PASSWORD, mechanism),
              new StringSerializer(),
              new StringSerializer())) {
        producer.send(new ProducerRecord<>("java", mechanism)).get();
        assertThatThrownBy(() -> producer.send(new ProducerRecord<>(SECRET_TOPIC, "x")).get())
            .hasCauseInstanceOf(TopicAuthorizationException.class);
      }
      try (Admin admin = Admin.create(client("java", "wrong", mechanism))) {
        assertThatThrownBy(() -> admin.listTopics().names().get())
            .hasCauseInstanceOf(SaslAuthenticationException.class);
      }
    }
    Properties settings = client("java", PASSWORD, "SCRAM-SHA-512");
    settings.putAll(Map.of("group.id", "java", "auto.offset.reset", "earliest"));
    List<String> read = new ArrayList<>();
    try (var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of("java"));
      Patience.await("three records")
          .until(
              () -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> read.add(record.value()));
                return read.size() >= 3;
              });
      consumer.commitSync();
      assertThat(consumer.listTopics()).containsOnlyKeys("java");
    }
    assertThat(read).isEqualTo(MECHANISMS);
    try (Admin admin = Admin.create(client("java", PASSWORD, "PLAIN"))) {
      var options = new DescribeConsumerGroupsOptions().includeAuthorizedOperations(true);
      assertThat(
              admin
                  .describeConsumerGroups(List.of("java"), options)
                  .all()
                  .get()
                  .get("java")
                  .authorizedOperations())
          .contains(AclOperation.READ)
          .doesNotContain(AclOperation.DELETE);
    }
  }

  @Test
  void kcatWritesAndReadsWithEachMechanism() throws Exception {
    Installed.orSkip("the test of kcat over SASL_SSL");
    cluster.admin("topic create kcat");
    cluster.addUser("kcat", "--read --write --topic kcat --group kcat");
    for (String mechanism : MECHANISMS) {
      Path line = Files.writeString(cluster.home.resolve("line"), mechanism);
      kcat(mechanism, PASSWORD, "-P -t kcat " + line).succeeded();
      assertThat(kcat(mechanism, "wrong", "-P -t kcat " + line).exitedWith(1).err())
          .contains("password is wrong");
    }

    assertThat(
            kcat("SCRAM-SHA-512", PASSWORD, "-G kcat -X auto.offset.reset=earliest -c 3 kcat")
                .succeeded()
                .lines())
        .isEqualTo(MECHANISMS);
    assertThat(kcat("PLAIN", PASSWORD, "-C -e -t " + SECRET_TOPIC).exitedWith(1).err())
        .contains("Topic authorization failed");
  }

  @Test
  void kafkasToolsTakeTheAdministratorsFileAsItIs() throws Exception {
    Installed.orSkip("the test of Kafka's tools over SASL_SSL");
    try (var tools = new KafkaTools("127.0.0.1:" + cluster.kafkaPort(1))) {
      assertThat(
              tools.run(
                  "TopicCommand",
                  "--list --command-config " + cluster.directory.resolve("client.properties")))
          .contains(SECRET_TOPIC);
    }
  }

  private Result kcat(String mechanism, String password, String arguments) {
    return cluster.shell.run(
        "kcat -b 127.0.0.1:%d -X security.protocol=SASL_SSL -X ssl.ca.location=%s -X sasl.mechanism=%s -X sasl.username=kcat -X sasl.password=%s %s"
            .formatted(cluster.kafkaPort(1), cluster.authority(), mechanism, password, arguments)
            .split(" "));
  }

  private Properties client(String user, String password, String mechanism) {
    Properties properties = cluster.properties(user, password, mechanism);
    properties.put("bootstrap.servers", "127.0.0.1:" + cluster.kafkaPort(1));
    return properties;
  }

  private KafkaSocket connect() throws IOException {
    return new KafkaSocket(tls, cluster.kafkaPort(1));
  }

  private KafkaSamples samples() throws Exception {
    Properties properties = cluster.adminProperties();
    properties.put("bootstrap.servers", "127.0.0.1:" + cluster.kafkaPort(1));
    try (Admin admin = Admin.create(properties)) {
      return new KafkaSamples(
          admin
              .describeTopics(List.of(SECRET_TOPIC))
              .allTopicNames()
              .get()
              .get(SECRET_TOPIC)
              .topicId(),
          Map.of());
    }
  }

  private List<Api> advertised() throws IOException {
    try (KafkaSocket socket = connect()) {
      socket.signIn("nobody", PASSWORD);
      List<Api> apis = socket.advertised();
      assertThat(apis).hasSizeGreaterThan(30);
      return apis;
    }
  }
}
