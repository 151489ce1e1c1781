package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static dev.quorumlog.it.security.LockedCluster.SECRET_GROUP;
import static dev.quorumlog.it.security.LockedCluster.SECRET_TOPIC;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Ports;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A locked cluster as its operator and the Java client meet it, and then each of its listeners. */
class LockedClusterIT {

  @AutoClose private static LockedCluster cluster;

  @BeforeAll
  static void startCluster() throws IOException {
    cluster = new LockedCluster();
  }

  @Nested
  class Grpc extends GrpcChecks {
    Grpc() {
      super(cluster);
    }
  }

  @Nested
  class Kafka extends KafkaChecks {
    Kafka() {
      super(cluster);
    }
  }

  @Nested
  class Http extends HttpChecks {
    Http() {
      super(cluster);
    }
  }

  @Nested
  class Rules extends RuleChecks {
    Rules() {
      super(cluster);
    }
  }

  @Nested
  class SignIns extends SignInChecks {
    SignIns() {
      super(cluster);
    }
  }

  @Test
  void aUserSeesAndDoesOnlyWhatItWasGranted() {
    cluster.admin("topic create shop.orders");
    cluster.addUser("shop", "--read --write --topic-prefix shop. --group-prefix shop.");

    cluster.cli().stdin("one").run(cluster.command("shop", "produce shop.orders")).succeeded();
    assertThat(
            cluster
                .as("shop", "consume shop.orders --group shop.g --from-beginning --until-end")
                .succeeded()
                .lines())
        .containsExactly("one");
    assertThat(cluster.as("shop", "topic list").succeeded().lines()).containsExactly("shop.orders");
    assertThat(cluster.as("shop", "group list").succeeded().out())
        .contains("shop.g")
        .doesNotContain(SECRET_GROUP);
    assertThat(cluster.as("shop", "group describe shop.g").succeeded().out())
        .contains("shop.orders");
    assertThat(
            cluster
                .cli()
                .stdin("x")
                .run(cluster.command("shop", "produce shop.new"))
                .exitedWith(1)
                .err())
        .contains("TOPIC_AUTHORIZATION_FAILED", "does not exist");
    assertThat(
            cluster.as("shop", "consume shop.orders --group other --until-end").exitedWith(1).err())
        .contains("GROUP_AUTHORIZATION_FAILED");
    assertThat(
            cluster
                .as("shop", "topic describe " + SECRET_TOPIC)
                .exitedWith(1)
                .err()
                .replace(SECRET_TOPIC, "missing"))
        .isEqualTo(cluster.as("shop", "topic describe missing").err());
    assertThat(cluster.admin("topic list")).doesNotContain("shop.new");
    assertThat(cluster.admin("acl list shop").lines()).hasSize(4);
  }

  @Test
  void mistakesAboutUsersAndRightsAreRefusedWithTheirCause() {
    Map.of(
            "user create nobody --generate",
            "--replace",
            "user create admin --generate",
            "sasl.jaas.config",
            "user create a/b --generate",
            "letters, digits",
            "user create ANONYMOUS --generate",
            "cannot have a password",
            "user create empty",
            "one line",
            "user delete missing",
            "stores no user",
            "acl revoke neighbour --read --topic secret",
            "was not granted",
            "acl grant nobody --write --group g",
            "Only topics",
            "acl grant nobody --read --topic *",
            "no wildcards")
        .forEach(
            (command, cause) ->
                assertThat(cluster.as("admin", command).exitedWith(1).err())
                    .as(command)
                    .contains(cause));
    assertThat(cluster.as("admin", "acl grant typo --read --topic t").succeeded().err())
        .contains("has no password yet");
  }

  /** The timeout is longer than the test's patience, so an error that is waited out fails it. */
  @Test
  void aWrongPasswordOrCertificateFailsAtOnce() {
    Properties untrusting = cluster.adminProperties();
    untrusting.remove("ssl.truststore.location");
    Map.of(
            cluster.properties("nobody", "wrong", "PLAIN"),
            "SASL_AUTHENTICATION_FAILED",
            untrusting,
            "SSL_HANDSHAKE_FAILED",
            new Properties(),
            "whether they need TLS")
        .forEach(
            (properties, error) -> {
              for (String command :
                  List.of(
                      "topic list",
                      "produce t",
                      "consume t",
                      "consume t --group g",
                      "cluster status")) {
                Result result =
                    cluster
                        .cli()
                        .stdin("x")
                        .run(
                            (command
                                    + " --timeout 1000 --command-config "
                                    + cluster.save(properties))
                                .split(" "));
                assertThat(result.exitedWith(1).err()).as(command).contains(error);
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"JKS", "PKCS12"})
  void aClientTrustsAnAuthorityInAKeyStore(String type) throws Exception {
    KeyStore store = KeyStore.getInstance(type);
    store.load(null, null);
    store.setCertificateEntry(
        "ca",
        CertificateFactory.getInstance("X.509")
            .generateCertificate(
                new ByteArrayInputStream(Files.readAllBytes(cluster.authority()))));
    Path file = cluster.home.resolve(type);
    try (OutputStream out = Files.newOutputStream(file)) {
      store.store(out, "trusted".toCharArray());
    }
    Properties keys = cluster.adminProperties();
    keys.putAll(
        Map.of(
            "ssl.truststore.type",
            type,
            "ssl.truststore.location",
            file.toString(),
            "ssl.truststore.password",
            "trusted"));

    assertThat(
            cluster
                .cli()
                .run("topic", "list", "--command-config", cluster.save(keys).toString())
                .succeeded()
                .lines())
        .contains(SECRET_TOPIC);
  }

  @Test
  void theJavaClientReportsARevokedRightAndADeletedUser() {
    cluster.admin("topic create client");
    cluster.addUser("client", "--read --write --topic client");
    try (Producer producer = Producer.builder(cluster.connection("client")).build();
        Consumer consumer =
            Consumer.builder(cluster.connection("client"))
                .autoOffsetReset(OffsetReset.EARLIEST)
                .build()) {
      ProducerRecord record = ProducerRecord.ofText("client", null, "x");
      consumer.assign(List.of(new TopicPartition("client", 0)));
      producer.send(record).join();
      assertThat(consumer.poll(Patience.LIMIT)).hasSize(1);

      cluster.admin("acl revoke client --read --topic client");
      producer.send(record).join();
      assertThatThrownBy(() -> consumer.poll(Patience.LIMIT))
          .hasMessageContaining("TOPIC_AUTHORIZATION_FAILED");

      cluster.admin("user delete client");
      assertThatThrownBy(() -> producer.send(record).join())
          .hasMessageContaining("SASL_AUTHENTICATION_FAILED");
    }
  }

  @Test
  void aBrokerChecksUsersAfterARestartAndWithNoControllerAndANewOneJoins() {
    cluster.addUser("lasting", "--read --topic " + SECRET_TOPIC);
    cluster.script("down").succeeded();
    try {
      cluster.script("start 1").succeeded();
      Patience.await("broker 1 to load its users")
          .until(() -> cluster.as("lasting", "topic list").lines().equals(List.of(SECRET_TOPIC)));
      assertThat(cluster.as("nobody", "topic list").succeeded().lines()).isEmpty();
    } finally {
      cluster.script("up").succeeded();
    }

    assertThat(cluster.script("add").succeeded().out()).isEqualTo("3\n");
    assertThat(
            cluster
                .as(
                    "lasting",
                    "consume "
                        + SECRET_TOPIC
                        + " --from-beginning --until-end --bootstrap-server 127.0.0.1:"
                        + cluster.grpcPort(3))
                .succeeded()
                .lines())
        .containsExactly("secret-record");
    assertThat(cluster.script("status").succeeded().lines())
        .filteredOn(line -> line.contains(" running "))
        .hasSize(3);
  }

  @Test
  void aNodeOfAnotherClusterIsRefusedThoughItHasTheSameCertificate() throws Exception {
    try (var ports = Ports.reserve()) {
      String peer = "127.0.0.1:" + ports.next();
      List<String> run =
          List.of(
              "broker",
              "run",
              "--config",
              cluster.directory.resolve("1/broker.properties").toString(),
              "--set",
              "broker.id=9",
              "--set",
              "process.roles=controller",
              "--set",
              "log.dirs=" + cluster.home.resolve("stranger"),
              "--set",
              "listeners=PEER://" + peer,
              "--set");
      cluster
          .cli()
          .run(
              "cluster",
              "init",
              "--set",
              "broker.id=9",
              "--set",
              "log.dirs=" + cluster.home.resolve("stranger"))
          .succeeded();
      Path log = cluster.home.resolve("stranger.log");
      Process founder =
          Cli.process(
                  List.of("-Xmx128m"),
                  Stream.concat(run.stream(), Stream.of("controller.quorum.voters=9@" + peer))
                      .toList())
              .redirectError(log.toFile())
              .start();
      try {
        Patience.await("a cluster of its own")
            .until(() -> Files.readString(log).contains("is ready"));
      } finally {
        founder.destroyForcibly().waitFor();
      }

      Result joined =
          cluster
              .cli()
              .fork(
                  Stream.concat(
                          run.stream(),
                          Stream.of(
                              "controller.quorum.voters=1@127.0.0.1:%d,2@127.0.0.1:%d,9@%s"
                                  .formatted(cluster.peerPort(1), cluster.peerPort(2), peer)))
                      .toArray(String[]::new));

      assertThat(joined.exitedWith(1).err()).contains("belongs to cluster");
    }
    assertThat(cluster.admin("cluster status --json")).doesNotContain("\"id\":9");
  }

  @Test
  void passwordsStayInTheFilesThatOnlyTheOwnerCanRead() throws IOException {
    Path backup = cluster.home.resolve("backup");
    cluster
        .cli()
        .run(
            ("topic list --command-config "
                    + cluster.save(cluster.properties(PASSWORD, PASSWORD, "PLAIN")))
                .split(" "))
        .exitedWith(1);
    String shown =
        Stream.of(
                "broker config",
                "cluster status --json",
                "user list --json",
                "topic describe",
                "backup create " + backup)
            .map(cluster::admin)
            .collect(Collectors.joining());
    List<String> secrets = new ArrayList<>(List.of(PASSWORD));
    Pattern.compile("(?:password=|user_admin=\")(\\w+)")
        .matcher(Files.readString(cluster.directory.resolve("cluster.properties")))
        .results()
        .forEach(found -> secrets.add(found.group(1)));

    assertThat(secrets).hasSize(3).noneMatch(shown::contains);
    try (Stream<Path> files = Stream.concat(Files.walk(backup), Files.walk(cluster.directory))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (file.toString().matches(".*\\.(properties|p12)")) {
          assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
              .as("%s", file)
              .isEqualTo("rw-------");
        } else {
          assertThat(secrets).as("%s", file).noneMatch(contentOf(file)::contains);
        }
      }
    }
  }

  private static String contentOf(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(8 << 20), ISO_8859_1);
    } catch (NoSuchFileException deletedByTheStore) {
      return "";
    }
  }
}
