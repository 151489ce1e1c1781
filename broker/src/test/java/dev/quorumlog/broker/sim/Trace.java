package dev.quorumlog.broker.sim;

import com.google.common.collect.Iterables;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Call;
import dev.quorumlog.internal.Control;
import dev.quorumlog.raft.RaftMessage;
import java.io.PrintStream;
import java.util.Locale;
import java.util.function.Supplier;

/** What happened in a run: always as a hash, and on request as text. */
final class Trace {
  /** How much is printed. */
  enum Detail {
    NOTHING,
    /** Faults, operators' commands, elections and changes of membership. */
    STORY,
    /** Also every message, call and sync. */
    EVERYTHING
  }

  private final EventQueue time;
  private final Detail detail;
  private final PrintStream out;
  private long hash;

  Trace(EventQueue time, Detail detail, PrintStream out) {
    this.time = time;
    this.detail = detail;
    this.out = out;
  }

  long hash() {
    return hash;
  }

  /** Folds a number that is the same in every JVM, and the time, into the hash. */
  void mix(long value) {
    hash = Long.rotateLeft((hash ^ value) * 0x9E3779B97F4A7C15L, 29) + time.nowMicros();
  }

  void story(Supplier<String> line) {
    if (detail != Detail.NOTHING) {
      print(line.get());
    }
  }

  void detail(Supplier<String> line) {
    if (detail == Detail.EVERYTHING) {
      print("  " + line.get());
    }
  }

  /** A message on one line. */
  static String text(Message message) {
    String text = TextFormat.printer().emittingSingleLine(true).printToString(message).strip();
    return "{" + (text.length() > 700 ? text.substring(0, 700) + "..." : text) + "}";
  }

  static String text(PeerMessage message) {
    if (message instanceof PeerMessage.ForReplica sent) {
      return sent.group() + " " + sent.from() + ">" + sent.to() + " " + text(sent.message());
    }
    Control control = ((PeerMessage.ForNode) message).control();
    for (Operation<?, ?> operation : Iterables.concat(PeerOperations.ALL, Operations.ALL)) {
      if (operation.name().equals(control.getCall().getOperation())) {
        Call call = control.getCall();
        return "call "
            + call.getId()
            + " "
            + operation
            + text(operation.parseRequest(call.getRequest()));
      }
    }
    return text(control);
  }

  private static String text(RaftMessage message) {
    if (message instanceof RaftMessage.Append append) {
      return "Append[term=%d, after=%d@%d, entries=%d, commit=%d, round=%d]"
          .formatted(
              append.term(),
              append.previousIndex(),
              append.previousTerm(),
              append.entries().size(),
              append.commitIndex(),
              append.round());
    }
    if (message instanceof RaftMessage.SnapshotPart part) {
      return "SnapshotPart[term=%d, transfer=%d, part=%d, entries=%d, rows=%d, base=%s]"
          .formatted(
              part.term(),
              part.transferId(),
              part.sequence(),
              part.entries().size(),
              part.rows().size(),
              part.base() == null ? "-" : part.base().index());
    }
    return message.toString();
  }

  private void print(String line) {
    out.printf(Locale.ROOT, "%10.4f %s%n", time.nowMicros() / 1e6, line);
  }
}
