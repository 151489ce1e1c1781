package dev.quorumlog.admin.cluster;

import com.google.common.base.Joiner;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DoctorRequest;
import dev.quorumlog.v1.DoctorResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Move;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.RebalanceRequest;
import dev.quorumlog.v1.RecoverClusterRequest;
import dev.quorumlog.v1.RecoverClusterResponse;
import dev.quorumlog.v1.ScrubStatus;
import dev.quorumlog.v1.UncleanElection;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "cluster", description = "See, balance, scrub and recover the whole cluster.")
public final class ClusterCommands extends Subcommand {
  @Command(
      name = "status",
      description = "Show the controller, each node, and how many partitions are in trouble.")
  void status(
      @Option(
              names = "--wait",
              description =
                  "First wait until every bootstrap server has joined and can take a write.")
          boolean wait) {
    if (wait) {
      Readiness.await(session());
    }
    ClusterStatusResponse status = admin().clusterStatus();
    session().print(status, () -> print(status));
  }

  @Command(
      name = "doctor",
      description =
          "Find what could lose records or stop writes, and how to fix it. Exits 1 if there is any.")
  int doctor(
      @Option(
              names = "--restart",
              paramLabel = "ID",
              description = "Only ask whether writes would go on while this node restarts.")
          @Nullable Integer restart) {
    var request = DoctorRequest.newBuilder();
    if (restart != null) {
      request.setRestart(restart);
    }
    DoctorResponse report = admin().doctor(request.build());
    session().print(report, () -> print(report, restart));
    return report.getFindingsCount() == 0 ? 0 : Problems.FAILED;
  }

  @Command(
      name = "rebalance",
      description = "Even out replicas and preferred leaders across the brokers.")
  void rebalance(
      @Option(names = "--dry-run", description = "Only show the moves.") boolean dryRun,
      @Mixin Moves moves) {
    List<Move> plan =
        admin().rebalance(RebalanceRequest.newBuilder().setDryRun(dryRun).build()).getMovesList();
    var table = new Table("TOPIC", "PARTITION", "FROM", "TO");
    plan.forEach(
        move ->
            table.add(
                move.getTopic(),
                move.getPartition(),
                Table.commas(move.getFromList()),
                Table.commas(move.getToList())));
    session()
        .print(
            plan,
            () -> {
              if (!plan.isEmpty()) {
                table.printTo(terminal());
              }
            });
    if (dryRun && !plan.isEmpty()) {
      terminal().say("Nothing was moved.");
    } else {
      boolean done = plan.isEmpty() || moves.awaitArrived(session(), plan);
      terminal().say(done ? "The cluster is balanced." : "The moves have started.");
    }
  }

  @Command(
      name = "recover",
      description =
          "Override a controller majority that is gone for good, and every partition without a quorum. May discard records.")
  void recover(@Mixin OverrideOptions guard) throws IOException {
    if (!guard.isDryRun()) {
      RecoverClusterResponse plan = recover(true);
      if (plan.hasController() || plan.getElectionsCount() > 0) {
        guard.confirm(terminal(), () -> describe(plan, true));
      } else {
        report(plan, true);
        return;
      }
    }
    report(recover(guard.isDryRun()), guard.isDryRun());
  }

  private RecoverClusterResponse recover(boolean dryRun) {
    return admin().recoverCluster(RecoverClusterRequest.newBuilder().setDryRun(dryRun).build());
  }

  private void report(RecoverClusterResponse result, boolean planned) {
    session().print(result, () -> describe(result, planned).forEach(terminal()::print));
  }

  private static List<String> describe(RecoverClusterResponse result, boolean planned) {
    var lines = new ArrayList<String>();
    if (result.hasController()) {
      lines.add(
          "Node %s %s the controller alone. Voters given up: %s. The newest changes to topics and settings may be lost."
              .formatted(
                  result.getController(),
                  planned ? "would run" : "runs",
                  Table.commas(result.getLostControllersList())));
    }
    if (result.getUsersInDoubtCount() > 0) {
      lines.add(
          "Users in doubt: %s. A deletion, new password or revoked right that no reachable node knows of is undone%s. Check them with `quorumlog acl list`."
              .formatted(
                  String.join(", ", result.getUsersInDoubtList()),
                  result.getUnheardNodesCount() == 0
                      ? ""
                      : ", until one of the nodes "
                          + Table.commas(result.getUnheardNodesList())
                          + " brings it back"));
    }
    for (UncleanElection election : result.getElectionsList()) {
      lines.add(OverrideOptions.describe(election, planned));
    }
    for (var each : result.getUnrecoverableList()) {
      lines.add(
          "Partition %s of %s has no reachable broker to start on."
              .formatted(each.getPartition(), each.getTopic()));
    }
    return lines.isEmpty()
        ? List.of(
            "The controller and every partition have a quorum, so there is nothing to recover.")
        : lines;
  }

  private void print(DoctorResponse report, @Nullable Integer restart) {
    Terminal terminal = terminal();
    int count = report.getFindingsCount() + report.getOmitted();
    if (restart != null) {
      terminal.print("It is %s to restart node %s.", count == 0 ? "safe" : "not safe", restart);
    } else {
      terminal.print(count == 0 ? "No risk found." : "Risks found: " + count);
    }
    for (Finding finding : report.getFindingsList()) {
      terminal.print("");
      terminal.print(Terminal.plain(finding.getKind() + ": " + finding.getProblem()));
      terminal.print(Terminal.plain("  Fix: " + finding.getFix()));
    }
    if (report.getOmitted() > 0) {
      terminal.print("");
      terminal.print("Not shown: " + report.getOmitted());
    }
    new TreeMap<>(report.getScrubsMap())
        .forEach((id, scrub) -> terminal.say(Scrub.summary(id, scrub)));
  }

  private void print(ClusterStatusResponse status) {
    Terminal terminal = terminal();
    terminal.print("Cluster: " + status.getClusterId());
    String none = "none, so what node " + status.getAnsweredBy() + " says here is possibly stale";
    terminal.print("Controller: " + (status.hasController() ? status.getController() : none));
    terminal.print("Protocol: " + status.getProtocol() + "  Format: " + status.getFormat());
    terminal.print(
        "Topics: %s  Partitions: %s  Under-replicated: %s  Under-min-ISR: %s  Unavailable: %s  Moving: %s",
        status.getTopics(),
        status.getPartitions(),
        status.getUnderReplicated(),
        status.getUnderMinIsr(),
        status.getUnavailable(),
        status.getMoving());
    terminal.print("");
    var table =
        new Table(
            "NODE",
            "STATE",
            "ROLES",
            "GRPC",
            "KAFKA",
            "RACK",
            "VERSION",
            "REPLICAS",
            "LEADERS",
            "DISK-FREE",
            "SCRUBBED",
            "NOTES");
    for (NodeStatus node : status.getNodesList()) {
      Broker broker = node.getBroker();
      String roles =
          Joiner.on(',')
              .skipNulls()
              .join(
                  node.getIsBroker() ? "broker" : null,
                  node.getHasControllerSeat() ? "controller" : null);
      table.add(
          broker.getId(),
          broker.getLive() ? "up" : "down",
          roles,
          broker.getGrpcAddress(),
          broker.getKafkaAddress(),
          broker.getRack(),
          node.getVersion(),
          node.getReplicas(),
          node.getLeaders(),
          node.getDiskTotalBytes() == 0 ? "" : Table.size(node.getDiskFreeBytes()),
          node.hasScrub() ? Scrub.lastPass(node.getScrub()) : "",
          notes(node));
    }
    table.printTo(terminal);
  }

  private static String notes(NodeStatus node) {
    var notes = new StringJoiner("; ");
    if (node.getDiskFull()) {
      notes.add("disk full");
    }
    if (node.getDecommissioning()) {
      notes.add("decommissioning");
    }
    ScrubStatus scrub = node.getScrub();
    if (scrub.getUnrepairedEntries() > 0) {
      notes.add(scrub.getUnrepairedEntries() + " damaged entries");
    }
    if (scrub.getRepairedEntries() + scrub.getFileRepairs() > 0) {
      notes.add(scrub.getRepairedEntries() + scrub.getFileRepairs() + " repairs");
    }
    if (node.getRefillBytes() > 0) {
      notes.add(
          (node.getRefillPaused() ? "paused for want of room, " : "refilling, ")
              + Table.size(node.getRefillBytes())
              + (node.hasRefillSeconds() ? " and " + node.getRefillSeconds() + " s" : "")
              + " left");
    }
    return notes.toString();
  }
}
