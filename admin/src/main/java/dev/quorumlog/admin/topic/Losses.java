package dev.quorumlog.admin.topic;

import com.google.protobuf.Message;
import dev.quorumlog.admin.cluster.OverrideOptions;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.records.RecordJson;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.records.Header;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListLossesResponse;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import dev.quorumlog.v1.TornTransaction;
import dev.quorumlog.v1.UncleanElection;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "losses",
    description =
        "List each range of offsets that an unclean election or damage took, as FIRST-LAST.")
public final class Losses extends Subcommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "TOPIC", description = PartitionCommands.TOPIC)
  private String topic = "";

  @Parameters(index = "1", paramLabel = "P", description = PartitionCommands.PARTITION)
  private int partition;

  @Option(
      names = "--export",
      paramLabel = "FILE",
      description = "Write the discarded records there, as consume --json would.")
  private @Nullable Path export;

  @Option(
      names = "--uncommitted",
      description = "Also export the records of transactions that were still open.")
  private boolean uncommitted;

  private long abortedRecords;
  private long undecidedRecords;

  /** Ranges that the export could not read. */
  private final List<String> unreadable = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    var request = ListLossesRequest.newBuilder().setTopic(topic).setPartition(partition);
    var listed = admin().listLosses(request.build());
    terminal().warnIfStale(listed.getPossiblyStale());
    List<LossReport> reports = listed.getReportsList();
    List<Message> items = new ArrayList<>(reports);
    if (listed.getDamagedCount() > 0) {
      items.add(ListLossesResponse.newBuilder().addAllDamaged(listed.getDamagedList()).build());
    }
    session()
        .print(
            items,
            () -> {
              reports.forEach(this::print);
              listed.getDamagedList().forEach(this::print);
            });
    if (listed.getDamageUnknown()) {
      terminal().say("No replica answered, so damaged records cannot be listed.");
    }
    if (reports.isEmpty() && !listed.getPossiblyStale()) {
      terminal().say("This partition has had no unclean election.");
    }
    return export == null
        ? 0
        : export(
            reports.stream().flatMap(report -> report.getRangesList().stream()).toList(), export);
  }

  private void print(LossReport report) {
    Terminal terminal = terminal();
    UncleanElection election = report.getElection();
    terminal.say(
        "Generation %s, %s: broker %s took over at offset %s.",
        election.getGeneration(),
        Instant.ofEpochMilli(election.getTimeMs()),
        election.getLeader(),
        election.getCutOffset());
    for (LostRange range : report.getRangesList()) {
      terminal.print(range.getFirstOffset() + "-" + range.getLastOffset());
      terminal.say(
          "  Records: %s, %s; %s.",
          range.getLastOffset() - range.getFirstOffset() + 1,
          range.getCommitted() ? "committed" : "not known to be committed",
          range.hasBrokerId()
              ? "kept by broker " + range.getBrokerId()
              : "not kept, as they were over quarantine.max.bytes");
    }
    if (!election.getLossless()
        && election.getAwaitedBrokersCount() + election.getWipedBrokersCount() > 0) {
      terminal.say("  " + OverrideOptions.risk(election));
    } else if (report.getRangesCount() == 0) {
      terminal.say("  No record was discarded.");
    }
    report.getTornTransactionsList().forEach(this::print);
    if (report.getMoreTorn()) {
      terminal.say("  It tore more transactions than the report has room for.");
    }
    if (report.getRewoundGroupsCount() > 0) {
      terminal.say(
          "  Groups moved back to the cut: "
              + String.join(", ", report.getRewoundGroupsList())
              + ".");
    }
  }

  private void print(TornTransaction torn) {
    String owner =
        torn.getTransactionalId().isEmpty()
            ? ""
            : " of " + Terminal.plain(torn.getTransactionalId());
    if (torn.getOnlyMarker()) {
      terminal()
          .say(
              "  A transaction%s (producer %s) lost only its commit marker, at offset %s. It is committed again, or aborted here if its coordinator has forgotten it.",
              owner, torn.getProducerId(), torn.getFirstOffset());
      return;
    }
    terminal()
        .say(
            "  Torn transaction%s (producer %s), %s: its records between offsets %s and %s are lost.",
            owner,
            torn.getProducerId(),
            torn.getCommitted() ? "committed" : "still open here",
            torn.getFirstOffset(),
            torn.getLastOffset());
  }

  private void print(DamagedRange range) {
    terminal().print(range.getFirstOffset() + "-" + range.getLastOffset());
    terminal().say("  These records are " + SkipDamaged.explain(range) + ".");
  }

  /** A failure leaves an earlier export as it was: that may be the records' last copy. */
  private int export(List<LostRange> ranges, Path file) throws IOException {
    if (Files.isDirectory(file) || !Files.isDirectory(file.toAbsolutePath().resolveSibling("."))) {
      throw new CommandFailedException(
          "Cannot write " + file + ": it must name a file in a directory that exists.");
    }
    long count = 0;
    try (var export = new ExportFile(file)) {
      for (LostRange range : ranges) {
        count += range.hasBrokerId() ? copy(range, export.out()) : 0;
      }
      export.finish();
    } catch (QuorumlogException | CommandFailedException e) {
      throw new CommandFailedException(Problems.describe(e) + " The export was not made.");
    }
    terminal().say("Records written to " + file + ": " + count);
    if (abortedRecords > 0) {
      terminal().say("Left out, as their transactions were aborted: %s", abortedRecords);
    }
    if (undecidedRecords > 0) {
      terminal()
          .say(
              "Left out, as their transactions were still open: %s. --uncommitted exports them too.",
              undecidedRecords);
    }
    if (!unreadable.isEmpty()) {
      throw new CommandFailedException(
          "The export is incomplete: these offsets are damaged in every quarantine that can be reached: "
              + String.join(", ", unreadable)
              + ".");
    }
    if (!ranges.stream().allMatch(LostRange::hasBrokerId)) {
      throw new CommandFailedException(
          "The export is incomplete: some records were over quarantine.max.bytes and were not kept.");
    }
    return 0;
  }

  private long copy(LostRange range, OutputStream out) throws IOException {
    long count = 0;
    long next = range.getFirstOffset();
    var request =
        ReadLossesRequest.newBuilder()
            .setTopic(topic)
            .setPartition(partition)
            .setPassDamage(true)
            .setIsolation(uncommitted ? Isolation.READ_UNCOMMITTED : Isolation.READ_COMMITTED);
    while (next <= range.getLastOffset()) {
      request.setRange(range.toBuilder().setFirstOffset(next));
      ReadLossesResponse page = admin().readLosses(request.build());
      if (page.getNextOffset() <= next) {
        throw new CommandFailedException(
            "Broker %s gave nothing from offset %s of its quarantine.", range.getBrokerId(), next);
      }
      if (page.hasDamaged()) {
        unreadable.add(
            page.getDamaged().getFirstOffset() + "-" + page.getDamaged().getLastOffset());
      }
      for (PlainRecord record : page.getRecordsList()) {
        List<Header> headers =
            record.getHeadersList().stream()
                .map(
                    header ->
                        new Header(header.getKey(), header.hasValue() ? header.getValue() : null))
                .toList();
        out.write(
            RecordJson.line(
                new ConsumerRecord(
                    topic,
                    partition,
                    record.getOffset(),
                    record.getTimestamp(),
                    record.hasKey() ? record.getKey() : null,
                    record.hasValue() ? record.getValue() : null,
                    headers,
                    Position.NO_EPOCH)));
      }
      abortedRecords += page.getAbortedRecords();
      undecidedRecords += page.getUndecidedRecords();
      count += page.getRecordsCount();
      next = page.getNextOffset();
    }
    return count;
  }
}
