package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.admin.access.UserCommands;
import dev.quorumlog.admin.command.CommandConfig;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.group.ResetOffsets;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the command says before it has talked to any cluster. */
class UsageTest {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      topic create t --partitions 3 min-insync-replicas 2|--config min.insync.replicas=2
      topic create t --min-insync-replicas 2|--config min.insync.replicas=2
      topic alter t retention.ms=5|--config retention.ms=5
      broker config num.partitions=5|--set num.partitions=5
      topic create t --partitons 3|Did you mean --partitions?
      topic create t replication-factor 3|Did you mean --replication-factor?
      topic create t --partitions three|'three' is not
      topic create t --config retention.ms|KEY=VALUE
      topic create t --replica-assignment 1:x|such as 1:2:3,2:3:1
      topic create t --replica-assignment 1:2 --partitions 2|says 2 but
      topic delete-records t --partition 0 --befor 3|Did you mean --before?
      topic alter t|Nothing to change
      topics list|Did you mean: quorumlog topic
      topic --list|Did you mean: quorumlog topic list
      topic list --zookeeper z:2181|There is no ZooKeeper
      topic list --bootstrap-server nowhere|is not HOST:PORT
      topic list --timeout 0|--timeout must be
      topic|needs a command
      broker run|give --config FILE
      produce|TOPIC
      produce t --acks 2|all, 1 or 0
      consume t --offset 3|needs --partition
      consume t --max-messages -1|0 or more
      group reset-offsets g --to-latest|--topic or --all-topics
      group reset-offsets g --all-topics --to-latest --to-earliest|exactly one of
      group reset-offsets g --all-topics --to-datetime 01/02/2026|such as 2026-03-01T14:30:00
      partition elect t 0|--preferred or --unclean
      partition reassign t 0|--replicas or --cancel
      bench produce --records 0|1 or more
      """)
  void wrongUsageExitsWithTwoAndSaysWhatWasMeant(String command, String advice) {
    assertThat(run(command.split(" "))).isEqualTo(2);
    assertThat(err.toString(UTF_8)).contains(advice);
    assertThat(err.toString(UTF_8).lines()).hasSizeBetween(1, 2);
    assertThat(out.size()).isZero();
  }

  @Test
  void aMistypedSettingStopsABrokerBeforeItStarts() {
    assertThat(run("broker", "run", "--set", "broker.id=1", "--set", "log.dris=x")).isEqualTo(1);
    assertThat(err.toString(UTF_8))
        .startsWith("INVALID_CONFIG: ")
        .contains("Did you mean log.dirs?", "log.dirs is required")
        .hasLineCount(2);
  }

  @Test
  void aRequestForTlsIsNotIgnored(@TempDir Path directory) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("client.properties"),
            "\uFEFFSecurity.Protocol=sasl_ssl\r\nbootstrap.servers=127.0.0.1:1");

    assertThat(run("topic", "list", "--command-config", file.toString())).isEqualTo(1);
    assertThat(err.toString(UTF_8)).contains("SASL needs a user");
  }

  @Test
  void clientPropertiesMayBeQuotedAsANodesMay(@TempDir Path directory) throws IOException {
    Path file =
        Files.writeString(directory.resolve("client"), "client.id=\"till 1\" \nacks='all'\n");
    var terminal = new Terminal(InputStream.nullInputStream(), out, new PrintStream(err), Map.of());

    assertThat(CommandConfig.read(file, terminal))
        .isEqualTo(Map.of("client.id", "till 1", "acks", "all"));
  }

  @Test
  void aPasswordsFileMayHaveBlankLinesButNoPaddingThatWouldJoinThePassword() throws IOException {
    assertThat(UserCommands.onlyLine(new ByteArrayInputStream("a b\r\n  \r\n".getBytes(UTF_8))))
        .isEqualTo("a b");
    assertThatThrownBy(
            () -> UserCommands.onlyLine(new ByteArrayInputStream("a \n".getBytes(UTF_8))))
        .hasMessageContaining("white space");
  }

  @Test
  void aMissingInputFileIsNamed() {
    assertThat(run("produce", "t", "--file", "not here.txt")).isEqualTo(1);
    assertThat(err.toString(UTF_8))
        .isEqualTo("not here.txt: there is no such file or directory.\n");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2026-03-01",
        "2026-03-01T00:00",
        "2026-03-01 00:00:00.000",
        "2026-03-01t00:00:00z",
        "2026-03-01T01:00:00+01:00",
        "2026-02-28T18:30:00-0530",
        "2026-03-01T02:00+02"
      })
  void aTimeWithNoZoneIsUtc(String time) {
    assertThat(ResetOffsets.parseTime(time)).isEqualTo("2026-03-01T00:00:00Z");
  }

  /** The address is unusable, so that a check that is missed cannot reach anybody's cluster. */
  private int run(String... arguments) {
    return Main.run(
        arguments, InputStream.nullInputStream(), out, err, Map.of("QUORUMLOG_BOOTSTRAP", "none"));
  }
}
