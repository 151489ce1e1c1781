package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;

/** One broker's answers to a script, without what differs between any two clusters. */
final class Transcript implements AutoCloseable {
  private static final Pattern INCIDENTAL =
      Pattern.compile(
          "(errorMessage|batchIndexErrorMessage|clusterId|memberId|leader|logDir|documentation)=('.*?'|null)(?=, \\w+=|\\))"
              + "|\\b(topicId|port|leaderEpoch|producerId|totalBytes|usableBytes)=[\\w-]+"
              + "|buffer=[\\w.]+\\[.*?]");
  private static final Pattern ERROR = Pattern.compile("[eE]rrorCode=(-?\\d+)");

  private final Map<String, String> answers = new LinkedHashMap<>();
  private final String address;
  private Wire wire;

  Transcript(String address) throws IOException {
    this.address = address;
    wire = new Wire(address);
  }

  Map<String, String> answers() {
    return answers;
  }

  /** Notes the whole answer. */
  void whole(String step, ApiMessage request, int version) {
    note(step, scrub(ask(request, version)));
  }

  /** Notes the answer's error codes alone. */
  void codes(String step, ApiMessage request, int version) {
    note(step, errors(ask(request, version)).toString());
  }

  /** Notes whether raw bytes get the connection closed. */
  void raw(String step, byte[] bytes) {
    try (Wire other = new Wire(address)) {
      note(step, other.isClosedBy(bytes) ? "closed" : "answered");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Asks over a new connection, which is then closed. */
  void askAside(ApiMessage request, int version) {
    try (Wire other = new Wire(address)) {
      other.ask(request, version);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void note(String step, String result) {
    assertThat(answers.put(step, result)).as("an earlier step named " + step).isNull();
  }

  /** Asks until the answer has no error, for changes that take effect in the background. */
  void awaitSuccess(ApiMessage request, int version) {
    Patience.await("success of " + request)
        .until(() -> errors(ask(request, version)).stream().allMatch("NONE"::equals));
  }

  void awaitText(ApiMessage request, int version, String text) {
    Patience.await(text).until(() -> ask(request, version).toString().contains(text));
  }

  /** The answer, or "closed". */
  Object ask(ApiMessage request, int version) {
    try {
      return wire.ask(request, version);
    } catch (EOFException | SocketException e) {
      Io.run(wire::close);
      wire = Io.get(() -> new Wire(address));
      return "closed";
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String scrub(Object answer) {
    return INCIDENTAL.matcher(answer.toString()).replaceAll("_").replaceAll("\\w+\\(", "(");
  }

  private static List<String> errors(Object answer) {
    if (answer instanceof String closed) {
      return List.of(closed);
    }
    return ERROR
        .matcher(answer.toString())
        .results()
        .map(code -> Errors.forCode(Short.parseShort(code.group(1))).name())
        .toList();
  }

  @Override
  public void close() throws IOException {
    wire.close();
  }
}
