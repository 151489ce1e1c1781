package dev.quorumlog.admin.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RecordMetadata;
import dev.quorumlog.v1.ErrorCode;
import java.io.IOException;
import java.io.OutputStream;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Counts and reports how each line of {@code produce} ended. Thread-safe. */
public final class Receipts {
  private static final int MAX_REPORTS_OF_AN_ERROR = 1;
  private static final int MAX_REPORTS_OF_BAD_LINES = 10;

  private final Session session;
  private final boolean printOffsets;
  private final Map<ErrorCode, Long> failures = new EnumMap<>(ErrorCode.class);
  private final boolean unanswered;
  private final LineNumbers notWritten = new LineNumbers();
  private final LineNumbers unknown = new LineNumbers();
  private long acknowledged;
  private long lastLine;

  /** The last line has been taken, but its outcome is not being followed yet. */
  private boolean sending;

  private boolean readAll;
  private boolean reported;

  /** Set if a transaction was not seen to commit: whether it may have. */
  private @Nullable Boolean mayHaveCommitted;

  private @Nullable IOException outputFailure;

  /** {@code unanswered} says that the broker acknowledges nothing, as with acks 0. */
  public Receipts(Session session, boolean printOffsets, boolean unanswered) {
    this.unanswered = unanswered;
    this.session = session;
    this.printOffsets = printOffsets;
  }

  /** Takes the next line, or returns false if the report has been made without it. */
  public synchronized boolean begin(long line) {
    lastLine = line;
    sending = true;
    return !reported;
  }

  /** The line holds no record. */
  synchronized void skip() {
    sending = false;
  }

  /** The command had stopped sending when it came to this line. */
  synchronized void notSent(long line) {
    sending = false;
    notWritten.add(line);
  }

  synchronized void endOfInput() {
    readAll = true;
  }

  public synchronized void track(
      long line, ProducerRecord record, CompletableFuture<RecordMetadata> outcome) {
    sending = false;
    ByteString value = printOffsets ? record.value() : null;
    outcome.whenComplete(
        (written, failure) -> {
          if (failure == null) {
            acknowledged(line, written, value);
          } else if (Problems.unwrap(failure) instanceof QuorumlogException refusal) {
            failed(line, refusal);
          } else {
            failed(
                line,
                new QuorumlogException(ErrorCode.UNKNOWN_SERVER_ERROR, failure.toString(), true));
          }
        });
  }

  synchronized void unreadable(long line, ErrorCode code, String reason) {
    sending = false;
    failed(line, new QuorumlogException(code, reason, false));
  }

  /** Whether the topic has gone, or the reader of the offsets has. */
  synchronized boolean isHopeless() {
    return outputFailure != null || failures.containsKey(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }

  synchronized boolean hasFailed() {
    return !failures.isEmpty();
  }

  /** Whether the input has been read to its end, with no line refused or passed over. */
  synchronized boolean isWhole() {
    return readAll && !hasFailed() && notWritten.count() == 0;
  }

  /** The lines were one transaction, which was not seen to commit. */
  synchronized void allFailed(boolean mayHaveBeenWritten) {
    mayHaveCommitted = mayHaveBeenWritten;
  }

  /** Sums up, once the producer is closed, and returns the exit code. */
  public synchronized int report() throws IOException {
    reported = true;
    if (mayHaveCommitted != null) {
      return reportAllFailed(mayHaveCommitted);
    }
    if (sending) {
      unknown.add(lastLine);
    }
    String unwritten = notWritten.toString();
    if (!readAll) {
      unwritten += (unwritten.isEmpty() ? "" : ",") + (lastLine + 1) + "-end";
    }
    Terminal terminal = session.terminal();
    if (!unwritten.isEmpty()) {
      terminal.say("Lines not written: " + unwritten);
    }
    if (unknown.count() > 0) {
      terminal.say("Lines that may have been written: " + unknown);
    }
    terminal.say(
        "Records written: %s, not written: %s%s, unknown: %s%s.",
        unanswered ? 0 : acknowledged,
        notWritten.count(),
        readAll ? "" : " and the rest of the input",
        unknown.count(),
        unanswered ? " (--acks 0 gets no acknowledgement)" : "");
    if (outputFailure != null) {
      throw outputFailure;
    }
    if (session.wantsJson() && !printOffsets) {
      printSummary(
          acknowledged, notWritten.count(), unknown.count(), unwritten, unknown.toString());
    }
    return failures.isEmpty() && unwritten.isEmpty() ? 0 : Problems.FAILED;
  }

  private int reportAllFailed(boolean inDoubt) {
    session
        .terminal()
        .say(
            inDoubt
                ? "Either all of the input was written or none. Look in the topic before you send it again."
                : "Nothing was written.");
    if (session.wantsJson() && inDoubt) {
      printSummary(0, 0, acknowledged, "", "1-end");
    } else if (session.wantsJson()) {
      printSummary(0, lastLine, 0, "1-end", "");
    }
    return Problems.FAILED;
  }

  private void printSummary(
      long done, long refused, long uncertain, String refusedLines, String uncertainLines) {
    var summary = new JsonObject();
    summary.addProperty(unanswered ? "sent" : "acknowledged", done);
    summary.addProperty("not_written", refused);
    summary.addProperty("may_have_been_written", uncertain);
    summary.addProperty("not_written_lines", refusedLines);
    summary.addProperty("may_have_been_written_lines", uncertainLines);
    session.terminal().print(summary.toString());
  }

  private synchronized void acknowledged(
      long line, RecordMetadata written, @Nullable ByteString value) {
    acknowledged++;
    if (unanswered) {
      unknown.add(line);
    }
    if (!printOffsets || outputFailure != null) {
      return;
    }
    OutputStream out = session.terminal().out();
    try {
      if (session.wantsJson()) {
        var receipt = new JsonObject();
        receipt.addProperty("partition", written.partition());
        receipt.addProperty("offset", written.offset());
        RecordJson.putBytes(receipt, "value", value);
        out.write(receipt.toString().getBytes(UTF_8));
      } else {
        out.write((written.partition() + "\t" + written.offset() + "\t").getBytes(UTF_8));
        Consume.writeValue(value, out);
      }
      out.write('\n');
      out.flush();
    } catch (IOException e) {
      outputFailure = e;
    }
  }

  private synchronized void failed(long line, QuorumlogException failure) {
    (failure.mayHaveBeenWritten() ? unknown : notWritten).add(line);
    boolean ofThisLine =
        failure.code() == ErrorCode.INVALID_RECORD || failure.code() == ErrorCode.MESSAGE_TOO_LARGE;
    if (failures.merge(failure.code(), 1L, Long::sum)
        <= (ofThisLine ? MAX_REPORTS_OF_BAD_LINES : MAX_REPORTS_OF_AN_ERROR)) {
      session.terminal().say("Line " + line + ": " + Problems.describe(failure));
    }
  }
}
