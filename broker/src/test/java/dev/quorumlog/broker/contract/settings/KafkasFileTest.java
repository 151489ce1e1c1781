package dev.quorumlog.broker.contract.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.quorumlog.broker.contract.settings.ListenerSettings.ClientAuth;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files as they are written for Kafka. */
class KafkasFileTest {
  private static final ListenerName INSIDE = new ListenerName("INSIDE");
  private static final ListenerName OUTSIDE = new ListenerName("OUTSIDE");
  private static final String SITE =
      """
      node.id=1
      log.dirs=data
      controller.quorum.voters=1@one:7093,2@two:7093
      listeners=INSIDE://one:7092,outside://:7094,QUORUM://:7093
      advertised.listeners=OUTSIDE://one.example:443
      controller.listener.names=QUORUM
      inter.broker.listener.name=INSIDE
      listener.security.protocol.map=INSIDE:SSL,OUTSIDE:SASL_SSL,QUORUM:SSL
      ssl.keystore.location=node.jks
      ssl.truststore.location=trust.jks
      ssl.client.auth=required
      """;
  private static final String PROVIDERS =
      """
      config.providers=env,file,dir
      config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
      config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
      config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
      """;

  @TempDir Path directory;

  @Test
  void theControllersListenerIsForPeersAndOursFollowTheFirst() throws IOException {
    NodeSettings node = load(SITE);

    assertThat(node.advertised())
        .hasToString(
            "{INSIDE=one:7092, OUTSIDE=one.example:443, GRPC=127.0.0.1:7192, HTTP=127.0.0.1:7292, PEER=one:7093}");
    assertThat(node.namedKafkaAddresses())
        .hasToString("{INSIDE=one:7092, OUTSIDE=one.example:443}");
    assertThat(node.security().listeners())
        .map(listener -> listener.protocol() + " " + listener.clientAuth())
        .containsExactly(
            "SSL REQUIRED", "SASL_SSL NONE", "SSL REQUIRED", "SSL REQUIRED", "SSL REQUIRED");
  }

  @Test
  void aBrokerWithNoControllerListenerMeetsItsPeersOnTheInterBrokerHost() throws IOException {
    NodeSettings node =
        load(
            SITE
                + "node.id=3\nprocess.roles=broker\nlisteners=OUTSIDE://:7094,INSIDE://three:7092");

    assertThat(node.advertised().get(ListenerName.PEER)).hasToString("three:7394");
    assertThat(node.security().protocol(ListenerName.PEER)).isEqualTo(Protocol.SSL);
  }

  @Test
  void aListenersOwnSettingsGoOverTheNodesAndReachNoOther() throws IOException {
    SecuritySettings security =
        load(SITE
                + """
                listener.name.outside.ssl.keystore.location=public.jks
                listener.name.outside.ssl.client.auth=requested
                listener.name.outside.sasl.enabled.mechanisms=PLAIN
                listener.name.outside.plain.sasl.jaas.config=PlainLoginModule required user_a="b";
                listener.name.outside.scram-sha-512.sasl.jaas.config=ScramLoginModule\u00a0required;
                listener.name.quorum.ssl.truststore.location=nodes.jks
                """)
            .security();

    assertThat(security.listener(OUTSIDE).keys().file()).isEqualTo("public.jks");
    assertThat(security.listener(OUTSIDE).clientAuth()).isEqualTo(ClientAuth.REQUESTED);
    assertThat(security.listener(OUTSIDE).mechanisms()).containsExactly("PLAIN");
    assertThat(security.listener(OUTSIDE).passwords()).containsOnlyKeys("a");
    assertThat(security.listener(INSIDE).keys().file()).isEqualTo("node.jks");
    assertThat(security.listener(INSIDE).passwords()).isEmpty();
    assertThat(security.listener(ListenerName.PEER).trust().file()).isEqualTo("nodes.jks");
  }

  @Test
  void everyProblemIsReportedAtOnceWithItsLine() {
    InvalidSettingException refused =
        refusal(
            SITE
                + """
                # A comment is not continued \\
                create.topic.policy.class.name=com.example.Policy
                metric.reporters=com.example.Reporter
                sasl.enabled.mechanisms=PLAIN,\\
                    GSSAPI
                num.partitions=six
                log.dirs=/a,/b
                listener.name.outside.ssl.engine.factory.class=com.example.Engine
                node.id=one
                """);

    assertThat(refused.problems())
        .satisfiesExactly(
            line -> assertThat(line).contains(":13: create.topic.policy", "Java plug-in"),
            line -> assertThat(line).contains(":15: ", "Kerberos"),
            line -> assertThat(line).contains(":17: num.partitions must be"),
            line -> assertThat(line).contains(":18: log.dirs must name one directory"),
            line -> assertThat(line).contains(":19: ", "Java plug-in"),
            line -> assertThat(line).contains(":20: node.id must be"));
    assertThat(refused.warnings()).anyMatch(line -> line.matches(".*:14: .*Java plug-in.*"));
  }

  @Test
  void providersFillInValuesAsTheyAre() throws IOException {
    Path secrets = Files.writeString(directory.resolve("secrets"), "Key=from $1 file\nkey=other");
    Files.writeString(directory.resolve("trust"), "from directory\n");

    ListenerSettings inside =
        load(SITE
                + PROVIDERS
                + "ssl.keystore.password=${env:PASSWORD}\n"
                + "ssl.key.password=<${file:%s:Key}>\n".formatted(secrets)
                + "ssl.truststore.password=${dir:%s:trust}\n".formatted(directory))
            .security()
            .listener(INSIDE);

    assertThat(inside.keys().password()).isEqualTo("'hunter2'");
    assertThat(inside.keys().keyPassword()).isEqualTo("<from $1 file>");
    assertThat(inside.trust().password()).isEqualTo("from directory");
  }

  @Test
  void whatAProviderLacksOrMayNotGiveIsRefusedAndNoMessageRepeatsWhatItGave() {
    InvalidSettingException refused =
        refusal(
            SITE
                + PROVIDERS
                + """
                config.providers.file.param.allowed.paths=/etc/kafka
                ssl.keystore.password=${env:UNSET}
                ssl.key.password=${file:/etc/kafka/../passwd:root}
                ssl.truststore.password=${dir:/etc/kafka:../passwd}
                num.partitions=${env:PASSWORD}
                """);

    assertThat(refused.problems())
        .satisfiesExactly(
            line -> assertThat(line).contains("Set that environment variable"),
            line -> assertThat(line).contains("outside /etc/kafka"),
            line -> assertThat(line).contains("outside /etc/kafka"),
            line -> assertThat(line).contains("num.partitions must be").doesNotContain("hunter"));
  }

  private InvalidSettingException refusal(String text) {
    return catchThrowableOfType(InvalidSettingException.class, () -> load(text));
  }

  private NodeSettings load(String text) throws IOException {
    return NodeSettings.load(
        Optional.of(Files.writeString(directory.resolve("server.properties"), text)),
        Map.of("PASSWORD", "'hunter2'"),
        Map.of());
  }
}
