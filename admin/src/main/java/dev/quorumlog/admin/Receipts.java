package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.protobuf.ByteString;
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

/** Counts and reports how each line of {@code produce} ended. Called from two threads. */
final class Receipts {
  private static final int MAX_REPORTS_OF_AN_ERROR = 1;
  private static final int MAX_REPORTS_OF_BAD_LINES = 10;

  private final Session session;
  private final boolean printOffsets;
  private final Map<ErrorCode, Long> failures = new EnumMap<>(ErrorCode.class);
  private long acknowledged;
  private long uncertain;
  private @Nullable IOException outputFailure;

  Receipts(Session session, boolean printOffsets) {
    this.session = session;
    this.printOffsets = printOffsets;
  }

  void track(long line, ProducerRecord record, CompletableFuture<RecordMetadata> outcome) {
    ByteString value = printOffsets ? record.value() : null;
    outcome.whenComplete(
        (written, failure) -> {
          if (failure == null) {
            acknowledged(written, value);
          } else if (Problems.unwrap(failure) instanceof QuorumlogException refusal) {
            failed(line, refusal);
          } else {
            failed(
                line,
                new QuorumlogException(ErrorCode.UNKNOWN_SERVER_ERROR, failure.toString(), true));
          }
        });
  }

  void unreadable(long line, ErrorCode code, String reason) {
    failed(line, new QuorumlogException(code, reason, false));
  }

  /** Whether the topic has gone, or the reader of the offsets has. */
  synchronized boolean isHopeless() {
    return outputFailure != null || failures.containsKey(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  }

  /** Sums up, and returns the exit code. */
  synchronized int report(boolean unanswered) throws IOException {
    long failed = failures.values().stream().mapToLong(Long::longValue).sum();
    Terminal terminal = session.terminal();
    if (failed > 0) {
      terminal.say(
          "%s of %s records were not acknowledged: %s."
              .formatted(
                  failed,
                  failed + acknowledged,
                  uncertain == 0
                      ? "none of them was written"
                      : uncertain + " of them may have been written"));
    } else if (unanswered) {
      terminal.say("Records sent with --acks 0, so with no acknowledgement: " + acknowledged);
    } else {
      terminal.say("Records acknowledged: " + acknowledged);
    }
    if (outputFailure != null) {
      throw outputFailure;
    }
    if (session.wantsJson() && !printOffsets) {
      var summary = new JsonObject();
      summary.addProperty(unanswered ? "sent" : "acknowledged", acknowledged);
      summary.addProperty("not_written", failed - uncertain);
      summary.addProperty("may_have_been_written", uncertain);
      terminal.print(summary.toString());
    }
    return failed == 0 ? 0 : Problems.FAILED;
  }

  private synchronized void acknowledged(RecordMetadata written, @Nullable ByteString value) {
    acknowledged++;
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
    if (failure.mayHaveBeenWritten()) {
      uncertain++;
    }
    boolean ofThisLine =
        failure.code() == ErrorCode.INVALID_RECORD || failure.code() == ErrorCode.MESSAGE_TOO_LARGE;
    if (failures.merge(failure.code(), 1L, Long::sum)
        <= (ofThisLine ? MAX_REPORTS_OF_BAD_LINES : MAX_REPORTS_OF_AN_ERROR)) {
      session.terminal().say("Line " + line + ": " + Problems.describe(failure));
    }
  }
}
