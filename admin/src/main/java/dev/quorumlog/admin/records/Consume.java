package dev.quorumlog.admin.records;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.Interruption;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.EndOffset;
import dev.quorumlog.client.MissedOffsets;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "consume",
    description = "Print one value a line or, with --json, one whole record a line.")
public final class Consume extends Subcommand implements Callable<Integer> {
  private static final Duration POLL = Duration.ofMillis(200);

  /** A killed command holds up its group's next run for this long. */
  private static final Duration SESSION = Duration.ofSeconds(10);

  @Parameters(paramLabel = "TOPIC", description = "The topic to read.")
  private String topic = "";

  @Option(
      names = "--from-beginning",
      description =
          "Start at the first record, unless the group has an offset. Default: at the end.")
  private boolean fromBeginning;

  @Option(names = "--partition", paramLabel = "P", description = "Read only this partition.")
  private @Nullable Integer partition;

  @Option(names = "--offset", paramLabel = "O", description = "Start here. Needs --partition.")
  private @Nullable Long offset;

  @Option(
      names = "--group",
      paramLabel = "G",
      description = "Go on from this group's offsets, and commit what is printed.")
  private @Nullable String group;

  @Option(
      names = "--share",
      paramLabel = "G",
      description =
          "Work in this share group: each record goes to one worker, and is accepted once printed.")
  private @Nullable String share;

  @Option(names = "--max-messages", paramLabel = "N", description = "Stop after this many records.")
  private long maxMessages = Long.MAX_VALUE;

  @Option(
      names = "--until-end",
      description =
          "Stop at the end that the topic has now or, with --share, when no work is left.")
  private boolean untilEnd;

  @Option(
      names = "--uncommitted",
      description = "Also print the records of open and aborted transactions.")
  private boolean uncommitted;

  private @Nullable Consumer reader;
  private long printed;

  @Override
  public Integer call() throws IOException {
    checkUsage();
    if (share != null) {
      new ShareReading(session(), share, topic, fromBeginning).run(maxMessages, untilEnd);
      return 0;
    }
    // The consumer closes first, so that a signal waits for it to leave its group.
    try (var interruption = new Interruption();
        Consumer consumer = build()) {
      reader = consumer;
      List<TopicPartition> partitions = partitions(consumer);
      Map<TopicPartition, Long> ends = untilEnd ? ends(consumer, partitions) : Map.of();
      var commits = new Commits(consumer, terminal());
      start(consumer, partitions, commits);
      read(consumer, ends, commits, interruption);
      commits.requireAllStored();
    }
    if (printed == 0 && untilEnd && !fromBeginning && offset == null && group == null) {
      terminal().say("Reading starts at the end unless you add --from-beginning.");
    }
    return 0;
  }

  /** Writes a value's bytes. A null one shows as it does in Kafka's console consumer. */
  static void writeValue(@Nullable ByteString value, OutputStream out) throws IOException {
    (value == null ? ByteString.copyFromUtf8("null") : value).writeTo(out);
  }

  static void write(ConsumerRecord record, boolean asJson, OutputStream out) throws IOException {
    if (asJson) {
      out.write(RecordJson.line(record));
    } else {
      writeValue(record.value(), out);
      out.write('\n');
    }
  }

  private void checkUsage() {
    if (share != null
        && (share.isEmpty() || group != null || partition != null || offset != null)) {
      throw new WrongUsageException(
          "--share takes a group's name, and no --group, --partition or --offset.");
    }
    WrongUsageException.requireRange("--max-messages", maxMessages, 0, Long.MAX_VALUE);
    if (offset != null) {
      WrongUsageException.requireRange("--offset", offset, 0, Long.MAX_VALUE);
      if (partition == null) {
        throw new WrongUsageException(
            "--offset needs --partition, since each partition has its own offsets.");
      }
      if (fromBeginning) {
        throw new WrongUsageException("Give --offset or --from-beginning, not both.");
      }
    }
  }

  private Consumer build() {
    var builder =
        Consumer.builder(session().connection())
            .autoCommit(false)
            .isolation(uncommitted ? Isolation.READ_UNCOMMITTED : Isolation.READ_COMMITTED)
            .maxPollRecords(5000)
            .onMissed(this::missed)
            .onTruncation(this::truncated);
    if (group != null) {
      builder.group(group).sessionTimeout(SESSION);
    }
    OffsetReset reset = group != null && !fromBeginning ? OffsetReset.LATEST : OffsetReset.EARLIEST;
    return builder.autoOffsetReset(offset != null ? OffsetReset.NONE : reset).build();
  }

  private void truncated(TopicPartition where, long from) {
    terminal()
        .say(
            "Warning: an unclean election discarded the records of %s from offset %s.",
            where, from);
  }

  /** Goes on at the first record that is left, also where a new group would start at the end. */
  private void missed(MissedOffsets missed) {
    terminal()
        .say(
            "Warning: offsets %s to %s of %s were deleted before they were read.",
            missed.firstOffset(), missed.endOffset() - 1, missed.partition());
    Objects.requireNonNull(reader).seek(missed.partition(), missed.endOffset());
  }

  private List<TopicPartition> partitions(Consumer consumer) {
    List<TopicPartition> all = consumer.partitionsFor(topic);
    if (partition == null) {
      return all;
    }
    Problems.requirePartition(topic, partition, all.size());
    return List.of(all.get(partition));
  }

  private Map<TopicPartition, Long> ends(Consumer consumer, List<TopicPartition> partitions) {
    Map<TopicPartition, EndOffset> ends = consumer.endOffsets(partitions);
    ends.forEach(this::checkEnd);
    return new HashMap<>(Maps.transformValues(ends, EndOffset::offset));
  }

  private void checkEnd(TopicPartition where, EndOffset end) {
    if (end.isLowerBound()) {
      terminal()
          .say(
              "Warning: %s has no leader, and may hold committed records past offset %s.",
              where, end.offset());
    }
    if (offset != null && offset > end.offset()) {
      throw new QuorumlogException(
          end.isLowerBound() ? ErrorCode.OFFSET_NOT_AVAILABLE : ErrorCode.OFFSET_OUT_OF_RANGE,
          "offset %s is past the end of %s, which is %s".formatted(offset, where, end.offset()),
          false);
    }
  }

  private void start(Consumer consumer, List<TopicPartition> partitions, Commits commits) {
    if (group != null && partition == null) {
      consumer.subscribe(List.of(topic), commits);
      return;
    }
    consumer.assign(partitions);
    commits.onAssigned(Set.copyOf(partitions));
    if (offset != null) {
      consumer.seek(partitions.get(0), offset);
    } else if (group == null && !fromBeginning) {
      consumer.seekToEnd(partitions);
    }
  }

  private void read(
      Consumer consumer, Map<TopicPartition, Long> ends, Commits commits, Interruption interruption)
      throws IOException {
    long progressAt = System.nanoTime();
    Map<TopicPartition, Position> positions = Map.of();
    while (printed < maxMessages && !interruption.hasCome()) {
      if (untilEnd && commits.hasAssignment() && pauseFinished(consumer, ends)) {
        if (group != null) {
          commits.store(List.of(), List.of());
        }
        return;
      }
      List<ConsumerRecord> records = consumer.poll(POLL);
      List<ConsumerRecord> shown = print(records, ends);
      if (group != null) {
        commits.store(records, shown);
      } else if (partition == null && !untilEnd) {
        followNewPartitions(consumer);
      }
      // A long run of aborted records moves the positions and gives no record.
      Map<TopicPartition, Position> before = positions;
      positions = consumer.positions();
      if (!positions.equals(before) || !commits.hasAssignment()) {
        progressAt = System.nanoTime();
      } else if (untilEnd && System.nanoTime() - progressAt > session().timeout().toNanos()) {
        throw new QuorumlogException(
            ErrorCode.REQUEST_TIMED_OUT,
            "no record came for %s s, and the end is not reached. See: quorumlog topic describe %s"
                .formatted(session().timeout().toSeconds(), topic),
            false);
      }
    }
  }

  /** Stops fetching the partitions that have reached their ends, and says whether all have. */
  private static boolean pauseFinished(Consumer consumer, Map<TopicPartition, Long> ends) {
    Set<TopicPartition> assigned = consumer.assignment();
    List<TopicPartition> finished =
        assigned.stream()
            .filter(each -> consumer.position(each) >= ends.getOrDefault(each, 0L))
            .toList();
    consumer.pause(finished);
    return finished.size() == assigned.size();
  }

  private void followNewPartitions(Consumer consumer) {
    List<TopicPartition> all = consumer.partitionsFor(topic);
    if (all.size() > consumer.assignment().size()) {
      consumer.assign(all);
    }
  }

  /** Returns those that it printed, once they have left this process. */
  private List<ConsumerRecord> print(List<ConsumerRecord> records, Map<TopicPartition, Long> ends)
      throws IOException {
    OutputStream out = terminal().out();
    List<ConsumerRecord> shown = new ArrayList<>();
    for (ConsumerRecord record : records) {
      if (printed == maxMessages
          || (untilEnd && record.offset() >= ends.getOrDefault(record.topicPartition(), 0L))) {
        continue;
      }
      write(record, session().wantsJson(), out);
      printed++;
      shown.add(record);
    }
    out.flush();
    return shown;
  }
}
