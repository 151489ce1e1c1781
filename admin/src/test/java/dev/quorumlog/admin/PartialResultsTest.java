package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.admin.backup.SideBySide;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.group.ResetOffsets;
import dev.quorumlog.admin.records.LineNumbers;
import dev.quorumlog.admin.records.Receipts;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a command says when it stops part of the way. */
class PartialResultsTest {
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final Terminal terminal =
      new Terminal(
          InputStream.nullInputStream(),
          OutputStream.nullOutputStream(),
          new PrintStream(err, true, UTF_8),
          Map.of());

  @Test
  void produceCountsEachOutcomeAndNamesTheLines() throws IOException {
    var receipts = new Receipts(new Session(terminal), false, false);
    long line = 0;
    for (char outcome : "wwnnuwnuu".toCharArray()) {
      receipts.begin(++line);
      receipts.track(
          line,
          ProducerRecord.ofText("t", "k", "v"),
          outcome == 'w'
              ? completedFuture(null)
              : failedFuture(
                  new QuorumlogException(ErrorCode.REQUEST_TIMED_OUT, "late", outcome == 'u')));
    }

    assertThat(receipts.report()).isEqualTo(1);
    assertThat(err.toString(UTF_8).lines())
        .endsWith(
            "Lines not written: 3-4,7,10-end",
            "Lines that may have been written: 5,8-9",
            "Records written: 3, not written: 3 and the rest of the input, unknown: 3.");
  }

  @Test
  void aRangeIsOneHoweverLongAndInWhateverOrderItsLinesEnd() {
    var lines = new LineNumbers();
    lines.add(5_000_000_000L);
    LongStream.rangeClosed(3, 200_000).forEach(lines::add);
    lines.add(1);

    assertThat(lines).hasToString("1,3-200000,5000000000");
  }

  @Test
  void aResetNamesThePartitionsThatItMoved() {
    var refused = Refusal.newBuilder().setCode(ErrorCode.TOPIC_AUTHORIZATION_FAILED).build();

    assertThatThrownBy(
            () ->
                ResetOffsets.requireStored(
                    List.of(new TopicPartition("a", 0), new TopicPartition("b", 0)),
                    List.of(Refusal.getDefaultInstance(), refused)))
        .hasMessageEndingWith("Offsets stored: [a-0], not stored: [b-0], unknown: [].");
  }

  @Test
  void aBackupOrRestoreSaysHowFarItCame() {
    Callable<String> failing =
        () -> {
          throw new IOException("full");
        };

    assertThatThrownBy(() -> SideBySide.run(terminal, List.of(failing)))
        .hasRootCauseMessage("full");
    assertThat(err.toString(UTF_8)).contains("Stopped unfinished, with 0 of 1 partitions done.");
  }
}
