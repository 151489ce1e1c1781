package dev.quorumlog.admin.cluster;

import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.v1.UncleanElection;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import picocli.CommandLine.Option;

/** The guard on a command that may discard records. */
public final class OverrideOptions {
  @Option(names = "--dry-run", description = "Only say who would lead and what is at risk.")
  private boolean dryRun;

  @Option(names = "--yes", description = "Do not ask.")
  private boolean yes;

  public boolean isDryRun() {
    return dryRun;
  }

  public boolean isGiven() {
    return dryRun || yes;
  }

  /** Shows the plan and asks, unless the user has said not to. */
  public void confirm(Terminal terminal, Supplier<List<String>> plan) throws IOException {
    if (!yes) {
      plan.get().forEach(terminal::say);
      terminal.confirm("This may discard acknowledged records. Go on?");
    }
  }

  /** Says what an election does, or would do, and what it puts at risk. */
  public static String describe(UncleanElection election, boolean planned) {
    String outcome =
        "Broker %s %s partition %s of %s from offset %s."
            .formatted(
                election.getLeader(),
                planned ? "would lead" : "leads",
                election.getPartition(),
                election.getTopic(),
                election.getCutOffset());
    if (election.getLossless()) {
      return outcome + " It holds every committed record.";
    }
    return outcome
        + (election.getRestartedEmpty()
            ? " No copy is reachable, so the partition starts empty."
            : "")
        + " "
        + risk(election);
  }

  public static String risk(UncleanElection election) {
    String risk = "Records from offset " + election.getAtRiskFrom() + " on are at risk.";
    if (election.getAwaitedBrokersCount() > 0) {
      risk +=
          " Brokers that could tell, once they return: "
              + Table.commas(election.getAwaitedBrokersList())
              + ".";
    }
    if (election.getWipedBrokersCount() > 0) {
      risk +=
          " Brokers whose copy went with their disk: "
              + Table.commas(election.getWipedBrokersList())
              + ".";
    }
    return risk;
  }
}
