package dev.quorumlog.admin.topic;

import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.SkipDamagedRequest;
import dev.quorumlog.v1.SkipDamagedResponse;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "skip-damaged",
    description = "Give up the records of which no good copy is left, so that consumers pass them.")
public final class SkipDamaged extends Subcommand implements Callable<Integer> {
  @Parameters(index = "0", paramLabel = "TOPIC", description = PartitionCommands.TOPIC)
  private String topic = "";

  @Parameters(index = "1", paramLabel = "P", description = PartitionCommands.PARTITION)
  private int partition;

  @Option(names = "--dry-run", description = "Only say which offsets would be given up.")
  private boolean dryRun;

  @Option(names = "--yes", description = "Do not ask.")
  private boolean yes;

  /** What is known of a range, for a person. */
  static String explain(DamagedRange range) {
    return switch (range.getState()) {
      case WAITING ->
          "damaged; brokers that may still have a good copy: "
              + Table.commas(range.getAwaitedBrokersList());
      case LOST, UNRECOGNIZED -> "damaged, and no good copy is left";
      case SKIPPED -> "damaged, and skipped at " + Instant.ofEpochMilli(range.getSkippedAtMs());
    };
  }

  @Override
  public Integer call() throws IOException {
    var request = SkipDamagedRequest.newBuilder().setTopic(topic).setPartition(partition);
    if (dryRun || !yes) {
      SkipDamagedResponse plan = admin().skipDamaged(request.clone().setDryRun(true).build());
      if (dryRun || plan.getRangesCount() == 0) {
        session().print(plan, () -> describe(plan, "Would skip").forEach(terminal()::print));
        return 0;
      }
      describe(plan, "Would skip").forEach(terminal()::say);
      terminal().confirm("Consumers will never get these records. Go on?");
      // More may be found while the question is open.
      request.addAllOnly(plan.getRangesList());
    }
    SkipDamagedResponse done = admin().skipDamaged(request.build());
    session().print(done, () -> describe(done, "Skipped").forEach(terminal()::print));
    return 0;
  }

  private List<String> describe(SkipDamagedResponse response, String verb) {
    if (response.getRangesCount() == 0) {
      return List.of(
          "Partition %s of %s has no known damage without a good copy."
              .formatted(partition, topic));
    }
    return response.getRangesList().stream()
        .map(
            range ->
                "%s offsets %s-%s of partition %s of %s: %s."
                    .formatted(
                        verb,
                        range.getFirstOffset(),
                        range.getLastOffset(),
                        partition,
                        topic,
                        explain(range)))
        .toList();
  }
}
