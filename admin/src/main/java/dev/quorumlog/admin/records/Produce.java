package dev.quorumlog.admin.records;

import static com.google.common.base.Preconditions.checkArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Range;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Interruption;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.records.LineReader.Line;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "produce",
    description = "Send one record a line. Exits 0 only if every record was acknowledged.")
public final class Produce extends Subcommand implements Callable<Integer> {
  /** The largest record that any topic takes, in Base64, and some room for the rest of its JSON. */
  private static final int MAX_LINE_BYTES = 88 << 20;

  /** After Ctrl-C, how long sent records may still be answered. */
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(3);

  /** And then how long the lines of a file that were not sent may take to count. */
  private static final Duration COUNT_REST = Duration.ofSeconds(1);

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

  @Option(
      names = "--atomic",
      description = "Write the whole input in one transaction, or nothing if any line fails.")
  private boolean atomic;

  @Option(
      names = "--transactional-id",
      paramLabel = "ID",
      description = "For --atomic. Default: quorumlog-produce- and a random suffix.")
  private @Nullable String transactionalId;

  @Mixin private ProducerOptions options = new ProducerOptions();

  private final Set<Doubt> voiced = EnumSet.noneOf(Doubt.class);

  @Override
  public Integer call() throws IOException {
    checkUsage();
    var receipts = new Receipts(session(), printOffsets, options.acks() == Acks.ACKS_NONE);
    try (InputStream in = open();
        Producer producer = connect();
        var interruption = new Interruption()) {
      var transaction = new AtomicWrite(producer);
      if (atomic) {
        inBackground(transaction::renewUntilEnded);
      }
      // On a thread of its own, since nothing wakes a read from a terminal or a pipe.
      CompletableFuture<Void> fed =
          CompletableFuture.runAsync(
              () -> feed(new LineReader(in, MAX_LINE_BYTES), producer, receipts, interruption),
              Produce::inBackground);
      try {
        CompletableFuture.anyOf(fed, interruption.signal()).join();
      } catch (CompletionException e) {
        terminal().say(Problems.describe(e));
      }
      if (atomic) {
        transaction.end(!interruption.hasCome() && receipts.isWhole(), receipts, terminal());
      }
      producer.close(LAST_ANSWERS);
      fed.exceptionally(thrown -> null)
          .completeOnTimeout(null, COUNT_REST.toMillis(), TimeUnit.MILLISECONDS)
          .join();
      return receipts.report();
    }
  }

  private InputStream open() throws IOException {
    InputStream in = file == null || isStandardInput() ? terminal().in() : Problems.open(file);
    return atomic && !isRegularFile() ? AtomicWrite.spool(in) : in;
  }

  private Producer connect() {
    Producer.Builder builder = Producer.builder(session().connection());
    if (atomic) {
      builder
          .transactionalId(
              transactionalId == null ? "quorumlog-produce-" + UUID.randomUUID() : transactionalId)
          .transactionTimeout(AtomicWrite.TIMEOUT);
    }
    return options.build(builder);
  }

  private boolean isRegularFile() {
    return file != null && !isStandardInput() && Files.isRegularFile(file);
  }

  private boolean isStandardInput() {
    return String.valueOf(file).equals("-");
  }

  private static void inBackground(Runnable task) {
    var thread = new Thread(task, "produce");
    thread.setDaemon(true);
    thread.start();
  }

  /** Sends lines until they end or the command must stop, and waits for their outcomes. */
  private void feed(
      LineReader lines, Producer producer, Receipts receipts, Interruption interruption) {
    int partitionCount = partitionCount(producer);
    // The rest of a file can be counted. The rest of a stream may never come.
    boolean countsRest = isRegularFile();
    try {
      for (Line line = lines.next(); line != null; line = lines.next()) {
        if (!receipts.begin(line.number())) {
          return;
        }
        if (format == Format.JSON && line.bytes().filter(Produce::isBlank).isPresent()) {
          receipts.skip();
        } else if (interruption.hasCome() || receipts.isHopeless()) {
          receipts.notSent(line.number());
        } else {
          send(line, producer, partitionCount, receipts);
        }
        boolean stopped = interruption.hasCome() || receipts.isHopeless();
        if (atomic ? stopped || receipts.hasFailed() : stopped && !countsRest) {
          return;
        }
      }
      receipts.endOfInput();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      producer.flush();
    }
  }

  private void checkUsage() {
    if (atomic && options.acks() != Acks.ACKS_ALL) {
      throw new WrongUsageException("--atomic needs --acks all.");
    }
    if (atomic && printOffsets) {
      throw new WrongUsageException(
          "--print-offsets does not go with --atomic, where no record counts until the last does.");
    }
    if (transactionalId != null && (!atomic || transactionalId.isEmpty())) {
      throw new WrongUsageException("--transactional-id needs --atomic, and cannot be empty.");
    }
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
      if (atomic) {
        producer.beginTransaction();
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
    if (isBlank(bytes)) {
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
    try {
      receipts.track(line.number(), record, producer.send(record));
    } catch (IllegalStateException closedByInterruption) {
      receipts.notSent(line.number());
    }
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
      terminal().say("Warning: " + text);
    }
  }

  private ProducerRecord split(ByteString line) {
    if (keySeparator == null) {
      return ProducerRecord.of(topic, null, line);
    }
    byte[] separator = (keySeparator.equals("\\t") ? "\t" : keySeparator).getBytes(UTF_8);
    int at = Bytes.indexOf(line.toByteArray(), separator);
    checkArgument(at >= 0, "it has no key separator '%s'", keySeparator);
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
