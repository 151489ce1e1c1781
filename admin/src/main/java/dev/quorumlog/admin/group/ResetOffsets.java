package dev.quorumlog.admin.group;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import com.google.common.primitives.Booleans;
import com.google.common.primitives.Ints;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.EndOffset;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Refusal;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.time.format.ResolverStyle;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "reset-offsets",
    description = "Show, and with --execute store, new offsets for a group that has no members.")
public final class ResetOffsets extends Subcommand implements Runnable {
  @Parameters(paramLabel = "G", description = "The group's name.")
  private String group = "";

  @Option(
      names = "--topic",
      paramLabel = "T[:P,...]",
      description = "A topic, or some of its partitions. May be repeated.")
  private List<String> topics = new ArrayList<>();

  @Option(names = "--all-topics", description = "Every topic that the group has offsets for.")
  private boolean allTopics;

  @Option(names = "--to-earliest", description = "The first record that remains.")
  private boolean toEarliest;

  @Option(names = "--to-latest", description = "The end.")
  private boolean toLatest;

  @Option(
      names = "--to-offset",
      paramLabel = "O",
      description = "This offset, or the nearest that exists.")
  private @Nullable Long toOffset;

  @Option(
      names = "--to-datetime",
      paramLabel = "ISO8601",
      description = "The first record at or after this time. With no zone it is UTC.")
  private @Nullable String toDatetime;

  @Option(
      names = "--shift-by",
      paramLabel = "N",
      description = "Move forward, or back if negative.")
  private @Nullable Long shiftBy;

  @Option(names = "--share", description = "If there is no such group yet, make it a share group.")
  private boolean share;

  @Option(names = "--execute", description = "Store the new offsets.")
  private boolean execute;

  @Option(names = "--dry-run", description = "Change nothing. This is the default.")
  private boolean dryRun;

  @Override
  public void run() {
    checkUsage();
    Long timeMillis = toDatetime == null ? null : parseTime(toDatetime).toEpochMilli();
    Optional<GroupType> type = requireNoMembers();
    boolean shares = share || type.equals(Optional.of(GroupType.GROUP_TYPE_SHARE));
    Map<TopicPartition, Long> old = Map.of();
    if (type.isPresent()) {
      old =
          shares
              ? new ShareReports(session(), group).startOffsets()
              : GroupCommands.committed(session(), group);
    }
    Map<TopicPartition, Long> planned;
    try (Consumer consumer = Consumer.builder(session().connection()).build()) {
      planned = plan(consumer, partitions(consumer, old.keySet()), old, timeMillis);
    }
    if (execute && shares) {
      var request = AlterShareOffsetsRequest.newBuilder().setGroup(group);
      planned.forEach(
          (each, offset) ->
              request
                  .addPositionsBuilder()
                  .setTopic(each.topic())
                  .setPartition(each.partition())
                  .setStartOffset(offset));
      requireStored(
          List.copyOf(planned.keySet()),
          admin().alterShareOffsets(request.build()).getResultsList());
    } else if (execute) {
      var request = CommitOffsetsRequest.newBuilder().setGroup(group);
      planned.forEach(
          (each, offset) ->
              request
                  .addOffsetsBuilder()
                  .setTopic(each.topic())
                  .setPartition(each.partition())
                  .setOffset(offset));
      requireStored(
          List.copyOf(planned.keySet()), admin().commitOffsets(request.build()).getResultsList());
    }
    print(old, planned);
  }

  /**
   * Each partition has its own result, and a second --shift-by would move the stored ones again.
   */
  public static void requireStored(List<TopicPartition> partitions, List<Refusal> results) {
    List<TopicPartition> stored = new ArrayList<>();
    List<TopicPartition> notStored = new ArrayList<>();
    List<TopicPartition> unknown = new ArrayList<>();
    Refusal cause = null;
    for (int index = 0; index < results.size(); index++) {
      Refusal result = results.get(index);
      if (result.getCode() == ErrorCode.NONE) {
        stored.add(partitions.get(index));
      } else {
        cause = result;
        (result.getMayHaveBeenWritten() ? unknown : notStored).add(partitions.get(index));
      }
    }
    if (cause != null) {
      throw new CommandFailedException(
          "%s Offsets stored: %s, not stored: %s, unknown: %s.",
          Problems.describe(QuorumlogException.of(cause)), stored, notStored, unknown);
    }
  }

  /** Reads a date, or a date and time, with or without a zone. */
  public static Instant parseTime(String text) {
    String iso = text.strip().toUpperCase(Locale.ROOT).replaceFirst(" ", "T");
    var format =
        new DateTimeFormatterBuilder()
            .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
            .parseLenient()
            .appendOffset("+HH", "Z")
            .toFormatter(Locale.ROOT)
            .withResolverStyle(ResolverStyle.STRICT);
    String withTime = iso.contains("T") ? iso : iso + "T00:00";
    try {
      return OffsetDateTime.parse(
              withTime.matches(".*T.*[Z+-].*") ? withTime : withTime + "Z", format)
          .toInstant();
    } catch (DateTimeParseException e) {
      throw new WrongUsageException(
          "--to-datetime takes a time such as 2026-03-01T14:30:00 or 2026-03-01T14:30:00+01:00, not '"
              + text
              + "'.");
    }
  }

  private void checkUsage() {
    if (allTopics == !topics.isEmpty()) {
      throw new WrongUsageException("Give either --topic or --all-topics.");
    }
    if (Booleans.countTrue(
            toEarliest, toLatest, toOffset != null, toDatetime != null, shiftBy != null)
        != 1) {
      throw new WrongUsageException(
          "Give exactly one of --to-earliest, --to-latest, --to-offset, --to-datetime and --shift-by.");
    }
    if (execute && dryRun) {
      throw new WrongUsageException("Give --execute or --dry-run, not both.");
    }
  }

  /** Gives the group's type, if it exists. */
  private Optional<GroupType> requireNoMembers() {
    DescribeGroupResponse described;
    try {
      var request = DescribeGroupRequest.newBuilder().setGroup(group).build();
      described = admin().describeGroup(request);
    } catch (QuorumlogException e) {
      // Offsets may be set before a group's first run.
      if (e.code() == ErrorCode.GROUP_ID_NOT_FOUND && !allTopics) {
        return Optional.empty();
      }
      throw e;
    }
    int members = described.getMembersCount();
    if (members > 0) {
      throw new QuorumlogException(
          ErrorCode.NON_EMPTY_GROUP,
          "group " + group + " has active members (" + members + "). Stop its consumers first",
          false);
    }
    return Optional.of(described.getType());
  }

  private Set<TopicPartition> partitions(Consumer consumer, Set<TopicPartition> committed) {
    var chosen = new TreeSet<TopicPartition>();
    for (String choice :
        allTopics ? committed.stream().map(TopicPartition::topic).distinct().toList() : topics) {
      List<String> parts = Splitter.on(':').limit(2).splitToList(choice);
      List<TopicPartition> all = consumer.partitionsFor(parts.get(0));
      if (parts.size() == 1) {
        chosen.addAll(all);
        continue;
      }
      for (String text : Splitter.on(',').trimResults().split(parts.get(1))) {
        Integer number = Ints.tryParse(text);
        if (number == null) {
          throw new WrongUsageException(
              "--topic takes a name, or a name and partitions such as orders:0,1, not '"
                  + choice
                  + "'.");
        }
        Problems.requirePartition(parts.get(0), number, all.size());
        chosen.add(all.get(number));
      }
    }
    return chosen;
  }

  private Map<TopicPartition, Long> plan(
      Consumer consumer,
      Set<TopicPartition> partitions,
      Map<TopicPartition, Long> old,
      @Nullable Long timeMillis) {
    Map<TopicPartition, Long> starts = consumer.beginningOffsets(partitions);
    Map<TopicPartition, EndOffset> ends = consumer.endOffsets(partitions);
    Map<TopicPartition, Long> atTime =
        timeMillis == null
            ? Map.of()
            : consumer.offsetsForTimes(Maps.asMap(partitions, each -> Math.max(0, timeMillis)));
    var planned = new TreeMap<TopicPartition, Long>();
    for (TopicPartition partition : partitions) {
      long start = requireNonNull(starts.get(partition));
      EndOffset end = requireNonNull(ends.get(partition));
      long wanted;
      if (toOffset != null) {
        wanted = toOffset;
      } else if (shiftBy != null) {
        // A partition with no commit has had nothing read from it.
        wanted = LongMath.saturatedAdd(old.getOrDefault(partition, start), shiftBy);
      } else {
        wanted = toEarliest ? start : atTime.getOrDefault(partition, end.offset());
      }
      if (end.isLowerBound() && wanted >= end.offset() && !toEarliest) {
        throw new QuorumlogException(
            ErrorCode.LEADER_NOT_AVAILABLE,
            partition + " has no leader, so its end is not known. Try again when it has one",
            false);
      }
      long offset = Math.max(start, Math.min(end.offset(), wanted));
      if (offset != wanted) {
        terminal()
            .say(
                "Warning: %s runs from offset %s to %s, so %s becomes %s.",
                partition, start, end.offset(), wanted, offset);
      }
      planned.put(partition, offset);
    }
    return planned;
  }

  private record Change(String topic, int partition, @Nullable Long oldOffset, long newOffset) {}

  private void print(Map<TopicPartition, Long> old, Map<TopicPartition, Long> planned) {
    var table = new Table("GROUP", "TOPIC", "PARTITION", "OLD-OFFSET", "NEW-OFFSET");
    var changes = new ArrayList<Change>();
    planned.forEach(
        (each, offset) -> {
          table.add(group, each.topic(), each.partition(), old.get(each), offset);
          changes.add(new Change(each.topic(), each.partition(), old.get(each), offset));
        });
    session().print(changes, table);
    terminal()
        .say(
            execute
                ? "The new offsets are stored."
                : "Nothing was changed. Add --execute to store the new offsets.");
  }
}
