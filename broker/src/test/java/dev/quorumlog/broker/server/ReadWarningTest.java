package dev.quorumlog.broker.server;

import static java.nio.file.StandardOpenOption.READ;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.quorumlog.store.directory.DirectIo;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** What a node logs of its store's reads. */
class ReadWarningTest {
  private final Logger logger = (Logger) LoggerFactory.getLogger(DirectIo.class);
  private final ListAppender<ILoggingEvent> log = new ListAppender<>();
  private final ByteBuffer buffer = DirectIo.allocate(2 * DirectIo.BLOCK_BYTES);

  @TempDir Path directory;

  @BeforeEach
  void captureLog() {
    log.start();
    logger.addAppender(log);
  }

  @AfterEach
  void releaseLog() {
    logger.detachAppender(log);
  }

  @Test
  void theEndOfAFileWithinABlockIsNoFailure() throws IOException {
    Path file = Files.write(directory.resolve("table"), new byte[5000]);
    try (FileChannel channel = new DirectIo(file).open(file, READ)) {
      assertThat(DirectIo.readFully(channel, buffer, 0)).isFalse();
    }

    assertThat(buffer.position()).isEqualTo(5000);
    assertThat(log.list).noneMatch(line -> line.getMessage().contains("failed"));
  }

  @Test
  void aReadThatFailsIsLoggedWithItsCause() throws IOException {
    try (FileChannel unreadable = FileChannel.open(directory)) {
      assertThat(DirectIo.readFully(unreadable, buffer, 0)).isFalse();
    }

    assertThat(log.list)
        .anyMatch(line -> line.getFormattedMessage().startsWith("A read at byte 0 failed: "));
  }
}
