package dev.quorumlog.broker.contract.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class NodeSettingsTest {
  private static final String FILE =
      "# A node\nbroker.id=2\nlog.dirs=/data/café 2\nunclean.leader.election.enable=true\n";

  @TempDir Path directory;

  @Test
  void twoSettingsAreEnoughForANodeOnItsOwn() {
    NodeSettings node = with();

    assertThat(node.listeners())
        .hasToString(
            "{KAFKA=127.0.0.1:9092, GRPC=127.0.0.1:9192, HTTP=127.0.0.1:9292, PEER=127.0.0.1:9392}");
    assertThat(node.advertised()).isEqualTo(node.listeners());
    assertThat(node.voters()).hasToString("{1=127.0.0.1:9392}");
    assertThat(node.isBroker() && node.isController()).isTrue();
  }

  @Test
  void aDedicatedControllerListensOnlyForPeersAtItsVoterAddress() {
    NodeSettings node =
        with("process.roles=controller", "controller.quorum.voters=1@127.0.0.7:7000");

    assertThat(node.listeners()).hasToString("{PEER=127.0.0.7:7000}");
  }

  @Test
  void aWildcardListenerNeedsOnlyAnAdvertisedAddress() {
    NodeSettings node =
        with(
            "listeners=PLAINTEXT://:9092, peer://[::]:9392",
            "advertised.listeners=KAFKA://One:19092",
            "allow.plaintext.listeners=true",
            "controller.quorum.voters=1@one:9392");

    assertThat(node.listeners().get(ListenerName.KAFKA)).hasToString("0.0.0.0:9092");
    assertThat(node.advertised().get(ListenerName.KAFKA)).hasToString("one:19092");
    assertThat(node.advertised().get(ListenerName.PEER)).hasToString("one:9392");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      broker.id=|broker.id is required
      node.id=2|given under two names
      log.dirs=/a,/b|must name one directory
      min.insync.replica=2|Did you mean min.insync.replicas?
      num.partitions=three|must be a whole number from 1 to 100000, not 'three'
      message.max.bytes=2147483648|to 2147483647
      listeners=KAFKA://0.0.0.0:9092|Put KAFKA://HOST:9092 in advertised.listeners
      advertised.listeners=GRPC://[::]:9192|wildcard
      advertised.listeners=GRPC://a:1,HTTP://a:1|GRPC and HTTP both use a:1
      listeners=KAFKA://127.0.0.1:9192|KAFKA and GRPC both use
      listeners=GRCP://a:1|has no protocol
      advertised.listeners=OUTSIDE://a:1|not in listeners
      listeners=localhost:9092|NAME://host:port
      listeners=KAFKA://a|needs a port
      listeners=KAFKA://a:70000|from 1 to 65535
      listeners=KAFKA://a:1,PLAINTEXT://a:2|already a KAFKA listener
      controller.quorum.voters=a:1|id@host:port
      controller.quorum.voters=1@a:1,2@a:1|listed twice
      controller.quorum.voters=2@127.0.0.1:9392|gives to node 2
      process.roles=broker|must list the controllers
      ssl.provider=x|is not supported
      delete.topic.enable=false|can only be true
      group.max.session.timeout.ms=5|(6000) is above
      """)
  void aSettingThatCannotWorkIsRefusedWithItsCause(String line, String cause) {
    assertThatThrownBy(() -> with(line))
        .isInstanceOf(InvalidSettingException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void kafkasTuningKeysAreIgnoredWithAWarning() {
    assertThat(with("zookeeper.connect=z:2181", "num.io.threads=8").warnings())
        .hasSize(2)
        .allMatch(warning -> warning.contains("no meaning here"));
  }

  @Test
  void setBeatsTheEnvironmentWhichBeatsTheFile() throws IOException {
    Path file =
        write("broker.id=1\nlog.dirs=/file\nbroker.rack=file\nlog.retention.ms=5".getBytes(UTF_8));
    var environment =
        Map.of(
            "QUORUMLOG_NODE_ID",
            "2",
            "QUORUMLOG_LOG_DIRS",
            "/env",
            "QUORUMLOG_LOG_RETENTION_HOURS",
            "1",
            "QUORUMLOG_BOOTSTRAP",
            "a:1",
            "QUORUMLOG_PORT_9092_TCP",
            "tcp://a:9092");

    NodeSettings node =
        NodeSettings.load(Optional.of(file), environment, Map.of("log.dirs", "/set"));

    assertThat(List.of(node.rack(), node.nodeId(), node.dataDirectory()))
        .containsExactly("file", 2, "/set");
    assertThat(node.cluster(Map.of()).topic(Map.of()).retentionMillis()).isEqualTo(3_600_000);
  }

  static Stream<byte[]> savedForms() {
    return Stream.of(
        FILE.getBytes(UTF_8),
        FILE.getBytes(ISO_8859_1),
        FILE.getBytes(UTF_16),
        FILE.getBytes(UTF_16LE),
        FILE.getBytes(UTF_16BE),
        ("\uFEFF" + FILE).getBytes(UTF_16LE),
        ("\uFEFF" + FILE.replace("\n", "\r\n")).getBytes(UTF_8),
        FILE.replace("\n", " \t\u00a0\n\n").replace("=", " = ").getBytes(UTF_8),
        FILE.replace("true", "TRUE").replace("broker.id", "Broker.ID").getBytes(UTF_8),
        FILE.replace("/data/café 2", "\"/data/café 2\"").getBytes(UTF_8));
  }

  @ParameterizedTest
  @MethodSource("savedForms")
  void aFileReadsTheSameHoweverItWasSaved(byte[] saved) throws IOException {
    NodeSettings node = NodeSettings.load(Optional.of(write(saved)), Map.of(), Map.of());

    assertThat(node.nodeId()).isEqualTo(2);
    assertThat(node.dataDirectory()).isEqualTo("/data/café 2");
    assertThat(node.cluster(Map.of()).topic(Map.of()).uncleanLeaderElection()).isTrue();
  }

  @Test
  void aRepeatedKeyGetsAWarning() throws IOException {
    NodeSettings node =
        NodeSettings.load(
            Optional.of(write((FILE + "broker.id=3").getBytes(UTF_8))), Map.of(), Map.of());

    assertThat(node.nodeId()).isEqualTo(3);
    assertThat(node.warnings()).singleElement().asString().contains("more than once");
  }

  @Test
  void whatLooksLikeACommentAfterAValueIsKeptAndGetsAWarning() throws IOException {
    byte[] saved = "broker.id=1\nlog.dirs=/data # the fast disk\nbroker.rack=a#1".getBytes(UTF_8);

    NodeSettings node = NodeSettings.load(Optional.of(write(saved)), Map.of(), Map.of());

    assertThat(node.dataDirectory()).isEqualTo("/data # the fast disk");
    assertThat(node.warnings()).singleElement().asString().contains("log.dirs", "comment");
  }

  @Test
  void aMissingFileIsNamed() {
    assertThatThrownBy(
            () -> NodeSettings.load(Optional.of(directory.resolve("gone")), Map.of(), Map.of()))
        .hasMessageContaining("gone: there is no such file");
  }

  private Path write(byte[] bytes) throws IOException {
    return Files.write(directory.resolve("broker.properties"), bytes);
  }

  static NodeSettings with(String... lines) {
    var typed = new TreeMap<>(Map.of("broker.id", "1", "log.dirs", "/data"));
    for (String line : lines) {
      typed.put(line.substring(0, line.indexOf('=')), line.substring(line.indexOf('=') + 1));
    }
    return TestSettings.of(typed);
  }
}
