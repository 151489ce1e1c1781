package dev.quorumlog.admin.cluster;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.admin.cluster.NodeScrub.Outcome;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.ScrubStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "scrub",
    description =
        "Check all stored data now, and repair what is damaged. Exits 3 if damage is left, or else 1 if a node was not checked.")
public final class Scrub extends Subcommand implements Callable<Integer> {
  private static final int DAMAGE_LEFT = 3;
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration REPORT = Duration.ofSeconds(2);

  @Option(
      names = "--brokers",
      split = ",",
      paramLabel = "ID",
      description = "Only these nodes, with commas between. Default: all, controllers too.")
  private List<Integer> chosen = new ArrayList<>();

  @Option(
      names = "--rate",
      paramLabel = "BYTES",
      description = "What each node reads in a second. Default: scrub.bytes.per.second.")
  private @Nullable Long rate;

  private record Report(
      boolean complete, long found, long repaired, long unrepaired, List<Outcome> nodes) {}

  @Override
  public Integer call() {
    if (rate != null && rate < 1) {
      throw new WrongUsageException("--rate must be at least 1 byte a second, not " + rate + ".");
    }
    List<NodeScrub> scrubs = new ArrayList<>();
    for (Broker node : nodes()) {
      var scrub = new NodeScrub(node.getId());
      scrubs.add(scrub);
      if (node.getLive()) {
        scrub.start(admin(), rate == null ? 0 : rate);
      } else {
        scrub.fail("It is down.");
      }
    }
    follow(scrubs);
    Report report = sumUp(scrubs.stream().map(NodeScrub::outcome).toList());
    session().print(report, () -> print(report));
    if (report.unrepaired() > 0) {
      terminal().say("Some damage is not repaired. See: quorumlog cluster doctor");
      return DAMAGE_LEFT;
    }
    return report.complete() ? 0 : Problems.FAILED;
  }

  /** One line on a node's damage and its last pass, for the doctor's report. */
  static String summary(int id, ScrubStatus scrub) {
    return "Node %s: %s damaged entries found, %s repaired, %s files mended; last whole scrub: %s."
        .formatted(
            id,
            scrub.getFoundEntries(),
            scrub.getRepairedEntries(),
            scrub.getFileRepairs(),
            lastPass(scrub));
  }

  /** The age of a node's last whole pass, as one word. */
  static String lastPass(ScrubStatus scrub) {
    if (!scrub.hasLastPassAgeMs()) {
      return "unknown";
    }
    Duration age = Duration.ofMillis(scrub.getLastPassAgeMs());
    if (age.toHours() >= 2) {
      return age.toDays() >= 2 ? age.toDays() + "d-ago" : age.toHours() + "h-ago";
    }
    return age.toMinutes() >= 2 ? age.toMinutes() + "m-ago" : age.toSeconds() + "s-ago";
  }

  private List<Broker> nodes() {
    Map<Integer, Broker> known = new TreeMap<>();
    for (NodeStatus node : admin().clusterStatus().getNodesList()) {
      known.put(node.getBroker().getId(), node.getBroker());
    }
    List<Broker> nodes = new ArrayList<>();
    for (int id : chosen.isEmpty() ? known.keySet() : new TreeSet<>(chosen)) {
      Broker node = known.get(id);
      if (node == null) {
        throw new CommandFailedException(
            "BROKER_ID_NOT_REGISTERED: there is no node %s, only %s.",
            id, Table.commas(known.keySet()));
      }
      nodes.add(node);
    }
    return nodes;
  }

  private void follow(List<NodeScrub> scrubs) {
    long reportedAt = System.nanoTime();
    List<NodeScrub> busy = new ArrayList<>(scrubs);
    busy.removeIf(NodeScrub::hasEnded);
    while (!busy.isEmpty()) {
      Uninterruptibles.sleepUninterruptibly(POLL);
      busy.forEach(scrub -> scrub.poll(admin()));
      busy.removeIf(NodeScrub::hasEnded);
      if (System.nanoTime() - reportedAt >= REPORT.toNanos()) {
        reportedAt = System.nanoTime();
        busy.forEach(scrub -> terminal().say(scrub.progress()));
      }
    }
  }

  private static Report sumUp(List<Outcome> nodes) {
    return new Report(
        nodes.stream().allMatch(node -> node.failure() == null),
        nodes.stream().mapToLong(Outcome::found).sum(),
        nodes.stream().mapToLong(Outcome::repaired).sum(),
        nodes.stream().mapToLong(Outcome::unrepaired).sum(),
        nodes);
  }

  private void print(Report report) {
    var table = new Table("NODE", "CHECKED", "FOUND", "REPAIRED", "NOT-REPAIRED", "FAILURE");
    for (Outcome each : report.nodes()) {
      String checked = Table.size(each.checkedBytes());
      table.add(
          each.node(), checked, each.found(), each.repaired(), each.unrepaired(), each.failure());
    }
    table.printTo(terminal());
    String gap = report.complete() ? "" : "  Not every node was checked.";
    terminal()
        .print(
            "Found: %s  Repaired: %s  Not repaired: %s%s",
            report.found(), report.repaired(), report.unrepaired(), gap);
  }
}
