package dev.quorumlog.broker.contract.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecuritySettingsTest {
  private static final String MAP = "listener.security.protocol.map=";
  private static final String KEYS = "ssl.keystore.location=k&ssl.truststore.location=t&";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      listeners=KAFKA://10.0.0.1:1|KAFKA://10.0.0.1:1 would be open to the network without authentication
      listeners=GRPC://host:1|allow.plaintext.listeners=true
      listeners=HTTP://:1&advertised.listeners=HTTP://h:1|Put HTTP:SASL_SSL in
      controller.quorum.voters=1@host:1|Put PEER:SSL in
      listeners=KAFKA://h:1&MAP=KAFKA:SASL_PLAINTEXT|without TLS
      KEYS&listeners=KAFKA://h:1&MAP=KAFKA:SSL|without authentication
      KEYS&listeners=PEER://h:1&MAP=PEER:SSL&peer.tls.stage=dial|PEER://h:1 would be open to the network
      MAP=KAFKA:SASL_SSL|Set ssl.keystore.location
      ssl.keystore.location=k&MAP=PEER:SSL|Set ssl.truststore.location
      MAP=GRCP:SASL_SSL|the name must be
      MAP=KAFKA:TLS|NAME:PROTOCOL
      MAP=PEER:SASL_SSL|write PEER:SSL
      MAP=KAFKA:SASL_SSL,PLAINTEXT:PLAINTEXT|already has another protocol
      super.users=admin|write User:NAME
      super.users=User:a,User:b|with semicolons
      sasl.enabled.mechanisms=GSSAPI|Kerberos (GSSAPI), which is not supported
      ssl.keystore.locaton=k|Did you mean ssl.keystore.location?
      ssl.keystore.location=k&ssl.client.auth=required&MAP=KAFKA:SSL|signs the clients' certificates
      ssl.peer.subject.pattern=(|not a regular expression
      authorizer.class.name=com.example.Ranger|names a Java plug-in
      ssl.principal.mapping.rules=RULE:^CN=(.*)$/$2/|a group that its pattern does not have
      ssl.principal.mapping.rules=RULE:^CN=(.*)$|write RULE:PATTERN/NAME/
      MAP=KAFKA:SASL_PLAINTEXT&sasl.enabled.mechanisms=OAUTHBEARER&sasl.oauthbearer.jwks.endpoint.url=file:/k|expected.issuer and sasl.oauthbearer.expected.audience
      MAP=KAFKA:SASL_PLAINTEXT&sasl.enabled.mechanisms=OAUTHBEARER&sasl.oauthbearer.jwks.endpoint.url=http://id.example/k&sasl.oauthbearer.expected.issuer=i&sasl.oauthbearer.expected.audience=a|only on loopback
      listener.name.kafak.ssl.client.auth=required|a listener that does not exist
      listener.name.kafka.plain.ssl.client.auth=required|for the whole listener
      listener.name.kafka.super.users=User:a|the same for all listeners
      """)
  void aLockThatWouldNotHoldIsRefusedWithItsCause(String lines, String cause) {
    assertThatThrownBy(() -> with(lines.replace("MAP=", MAP).replace("KEYS&", KEYS)))
        .isInstanceOf(InvalidSettingException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void theNetworkMayReachListenersThatAreLockedOrAllowedToBeOpen() {
    String network = "listeners=KAFKA://h:1,PEER://h:2&";

    assertThat(with(network + KEYS + MAP + "kafka:sasl_ssl, PEER:SSL").security().checksRights())
        .isTrue();
    assertThat(with(network + "allow.plaintext.listeners=TRUE").security().checksRights())
        .isFalse();
  }

  @Test
  void kafkasUsualMapLocksNothingAndIsTaken() {
    NodeSettings node =
        with(
            MAP
                + "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,INTERNAL:PLAINTEXT");

    assertThat(node.security().protocol(ListenerName.KAFKA)).isEqualTo(Protocol.PLAINTEXT);
    assertThat(node.warnings()).isEmpty();
  }

  @Test
  void aLockThatIsOnlyHalfShutGetsAWarning() {
    assertThat(with("super.users=User:a").warnings())
        .singleElement()
        .asString()
        .contains("Anybody may do anything");
    assertThat(with("super.users=User:a&" + MAP + "KAFKA:SASL_PLAINTEXT").warnings())
        .singleElement()
        .asString()
        .contains("PEER is PLAINTEXT");
  }

  @Test
  void usersAreReadAsKafkaWritesThem() {
    NodeSettings node =
        with(
            "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=\"x\" user_Ann=\"a \\\"b\\\"; c\" user_bob='d' user_eve = e;");

    assertThat(node.security().passwords())
        .containsExactly(
            Map.entry("Ann", "a \"b\"; c"), Map.entry("bob", "d"), Map.entry("eve", "e"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sasl.jaas.config=M required user_a=\"hunter2",
        "sasl.jaas.config=hunter2",
        "sasl.jaas.config=M required password=\"hunter2\";",
        "ssl.key.password=hunter2&SSL.KEY.PASSWORD=hunter3",
        "listener.name.kafka.ssl.key.password=hunter2&listener.name.KAFKA.ssl.key.password=hunter3",
        "ssl.keystore.key=hunter2",
        "ssl.key.pasword=hunter2"
      })
  void noErrorRepeatsASecret(String lines) {
    assertThatThrownBy(() -> with(lines))
        .isInstanceOf(InvalidSettingException.class)
        .hasMessageNotContaining("hunter");
  }

  @Test
  void secretsStayOutOfTheClustersSettings() {
    NodeSettings node =
        with("ssl.keystore.password=hunter2&sasl.jaas.config=M required user_a=hunter2;");

    assertThat(
            node.cluster(Map.of()).describe()
                + " "
                + node.security().listener(ListenerName.PEER).keys()
                + node.warnings())
        .doesNotContain("hunter2");
    assertThatThrownBy(() -> SettingChecks.cluster(Map.of("ssl.key.password", "hunter2")))
        .hasMessageContaining("node's settings file")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void filesWithSecretsThatAnybodyCanReadGetAWarning(@TempDir Path directory) throws IOException {
    Path keys = Files.createFile(directory.resolve("keys"));
    Path file =
        Files.write(
            directory.resolve("settings"),
            List.of(
                "broker.id=1",
                "log.dirs=d",
                MAP + "HTTP:SSL",
                "ssl.key.password=p",
                "ssl.keystore.location=" + keys));
    for (String mode : List.of("rw-r-----", "rw-r--r--")) {
      Files.setPosixFilePermissions(keys, PosixFilePermissions.fromString(mode));
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString(mode));

      assertThat(NodeSettings.load(Optional.of(file), Map.of(), Map.of()).warnings())
          .hasSize(mode.endsWith("r--") ? 2 : 0)
          .allMatch(warning -> warning.contains("chmod o-r"));
    }
  }

  private static NodeSettings with(String lines) {
    return TestSettings.of(
        Splitter.on('&')
            .withKeyValueSeparator(Splitter.on('=').limit(2))
            .split("broker.id=1&log.dirs=d&" + lines));
  }
}
