package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Range;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.LineReader.Line;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "produce",
    description = "Send one record a line. Exits 0 only if every record was acknowledged.")
final class Produce implements Callable<Integer> {
  /** The largest record that any topic takes, in Base64, and some room for the rest of its JSON. */
  private static final int MAX_LINE_BYTES = 88 << 20;

  enum Format {
    LINES,
    JSON
  }

  /** As seconds these are the years 2001 to 2286, and as milliseconds all lie in early 1970. */
  private static final Range<Long> LIKELY_SECONDS = Range.closed(1_000_000_000L, 9_999_999_999L);

  /** Input that is taken as it stands, but may not be what was meant. */
  private enum Doubt {
    BLANK_LINE,
    SECONDS,
    PARTITION
  }

  private final Session session;

  @Parameters(
      paramLabel = "TOPIC",
      description = "Created if missing, where auto.create.topics.enable is on.")
  private String topic = "";

  @Option(
      names = "--partition",
      paramLabel = "P",
      description = "Default: by the key's hash, as in Kafka.")
  private @Nullable Integer partition;

  @Option(
      names = "--key-separator",
      paramLabel = "S",
      description = "What comes before the first S in a line is the key. \\t means a tab.")
  private @Nullable String keySeparator;

  @Option(names = "--file", paramLabel = "F", description = "Default: standard input.")
  private @Nullable Path file;

  @Option(
      names = "--input-format",
      paramLabel = "lines|json",
      description = "json reads what consume --json prints. Default: lines.")
  private Format format = Format.LINES;

  @Option(
      names = "--print-offsets",
      description = "Print partition, offset and value as each record is acknowledged.")
  private boolean printOffsets;

  @Mixin private ProducerOptions options = new ProducerOptions();

  private final Set<Doubt> voiced = EnumSet.noneOf(Doubt.class);

  Produce(Session session) {
    this.session = session;
  }

  @Override
  public Integer call() throws IOException {
    checkUsage();
    boolean unanswered = options.acks() == Acks.ACKS_NONE;
    var receipts = new Receipts(session, printOffsets);
    try (InputStream in =
            file == null || file.toString().equals("-")
                ? session.terminal().in()
                : Problems.open(file);
        Producer producer = options.build(Producer.builder(session.connection()))) {
      int partitionCount = partitionCount(producer);
      var lines = new LineReader(in, MAX_LINE_BYTES);
      for (Line line = lines.next(); line != null; line = lines.next()) {
        send(line, producer, partitionCount, receipts);
        if (receipts.isHopeless()) {
          session
              .terminal()
              .say("Stopped after line " + line.number() + ". Any later lines were not sent.");
          break;
        }
      }
    }
    return receipts.report(unanswered);
  }

  private void checkUsage() {
    if (partition != null) {
      WrongUsageException.requireRange("--partition", partition, 0, Long.MAX_VALUE);
    }
    if (keySeparator != null && keySeparator.isEmpty()) {
      throw new WrongUsageException("--key-separator cannot be empty.");
    }
    if (keySeparator != null && format == Format.JSON) {
      throw new WrongUsageException(
          "--key-separator does not go with --input-format json, whose lines have a \"key\".");
    }
  }

  /** Finds out at once, and not after a first line is typed, whether anything can be sent. */
  private int partitionCount(Producer producer) {
    try {
      int count = producer.partitionCount(topic);
      if (partition != null) {
        Problems.requirePartition(topic, partition, count);
      }
      return count;
    } catch (QuorumlogException e) {
      throw new CommandFailedException(Problems.describe(e) + " No record was sent.");
    }
  }

  private void send(Line line, Producer producer, int partitionCount, Receipts receipts) {
    if (line.bytes().isEmpty()) {
      receipts.unreadable(
          line.number(),
          ErrorCode.MESSAGE_TOO_LARGE,
          "it is longer than " + MAX_LINE_BYTES + " bytes");
      return;
    }
    ByteString bytes = line.bytes().get();
    boolean blank = isBlank(bytes);
    if (blank && format == Format.JSON) {
      return;
    }
    ProducerRecord record;
    try {
      record =
          place(
              format == Format.JSON ? RecordJson.parse(topic, bytes) : split(bytes),
              partitionCount);
    } catch (IllegalArgumentException e) {
      receipts.unreadable(line.number(), ErrorCode.INVALID_RECORD, String.valueOf(e.getMessage()));
      return;
    }
    if (blank) {
      warnOnce(
          Doubt.BLANK_LINE,
          "line %s is blank. Every blank line is sent as a record.".formatted(line.number()));
    }
    Long timestamp = record.timestamp();
    if (timestamp != null && LIKELY_SECONDS.contains(timestamp)) {
      warnOnce(
          Doubt.SECONDS,
          "the timestamp on line %s looks like seconds. It is taken as milliseconds, so in 1970."
              .formatted(line.number()));
    }
    receipts.track(line.number(), record, producer.send(record));
  }

  private static boolean isBlank(ByteString line) {
    for (int i = 0; i < line.size(); i++) {
      if (!Character.isWhitespace(line.byteAt(i))) {
        return false;
      }
    }
    return true;
  }

  private void warnOnce(Doubt doubt, String text) {
    if (voiced.add(doubt)) {
      session.terminal().say("Warning: " + text);
    }
  }

  private ProducerRecord split(ByteString line) {
    if (keySeparator == null) {
      return ProducerRecord.of(topic, null, line);
    }
    byte[] separator = (keySeparator.equals("\\t") ? "\t" : keySeparator).getBytes(UTF_8);
    int at = Bytes.indexOf(line.toByteArray(), separator);
    if (at < 0) {
      throw new IllegalArgumentException("it has no key separator '" + keySeparator + "'");
    }
    return ProducerRecord.of(topic, line.substring(0, at), line.substring(at + separator.length));
  }

  private ProducerRecord place(ProducerRecord record, int partitionCount) {
    if (partition != null) {
      return record.withPartition(partition);
    }
    Integer named = record.partition();
    if (named == null || named < partitionCount) {
      return record;
    }
    warnOnce(
        Doubt.PARTITION,
        "the input names partitions that %s does not have, such as %s. Those records go where their keys send them."
            .formatted(topic, named));
    return new ProducerRecord(
        topic, null, record.timestamp(), record.key(), record.value(), record.headers());
  }
}
