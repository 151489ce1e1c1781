package dev.quorumlog.admin.records;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.QuorumlogException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/**
 * The transaction of {@code produce --atomic}. Its timeout is short, so that readers soon go on if
 * the command is killed, and is renewed for as long as the command lives.
 */
final class AtomicWrite {
  static final Duration TIMEOUT = Duration.ofSeconds(15);

  private static final Duration RENEWAL = Duration.ofSeconds(2);

  private final Producer producer;
  private final CountDownLatch ended = new CountDownLatch(1);

  AtomicWrite(Producer producer) {
    this.producer = producer;
  }

  /** Takes in a whole stream first, since readers would otherwise wait whenever it does. */
  static InputStream spool(InputStream stream) throws IOException {
    try (stream) {
      FileChannel copy =
          FileChannel.open(Files.createTempFile("quorumlog-", ".in"), READ, WRITE, DELETE_ON_CLOSE);
      stream.transferTo(Channels.newOutputStream(copy));
      return Channels.newInputStream(copy.position(0));
    }
  }

  void renewUntilEnded() {
    while (!Uninterruptibles.awaitUninterruptibly(ended, RENEWAL)) {
      try {
        producer.renewTransaction();
      } catch (QuorumlogException | IllegalStateException lost) {
        // The transaction's next record, or its commit, says why.
      }
    }
  }

  /** Commits if the whole input was acknowledged. Otherwise closing the producer aborts. */
  void end(boolean whole, Receipts receipts, Terminal terminal) {
    ended.countDown();
    if (!whole) {
      receipts.allFailed(false);
      return;
    }
    try {
      producer.commitTransaction();
    } catch (QuorumlogException e) {
      terminal.say("The commit failed: " + Problems.describe(e));
      receipts.allFailed(e.mayHaveBeenWritten());
    }
  }
}
