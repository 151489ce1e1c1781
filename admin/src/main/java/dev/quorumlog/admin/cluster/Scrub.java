package dev.quorumlog.admin.cluster;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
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
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "scrub",
    description =
        "Check all stored data now, and repair what is damaged. Exits 3 if damage is left, or else 1 if a node was not checked.")
public final class Scrub implements Callable<Integer> {
  private static final int DAMAGE_LEFT = 3;
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration REPORT = Duration.ofSeconds(2);

  private final Session session;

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

  private final List<NodeScrub> scrubs = new ArrayList<>();

  public Scrub(Session session) {
    this.session = session;
  }

  @Override
  public Integer call() {
    if (rate != null && rate < 1) {
      throw new WrongUsageException("--rate must be at least 1 byte a second, not " + rate + ".");
    }
    for (Broker node : nodes()) {
      var scrub = new NodeScrub(node.getId());
      scrubs.add(scrub);
      if (node.getLive()) {
        scrub.start(session.admin(), rate == null ? 0 : rate);
      } else {
        scrub.fail("It is down.");
      }
    }
    follow();
    session.print(this::toJson, this::print);
    if (total(NodeScrub::unrepaired) > 0) {
      session.terminal().say("Some damage is not repaired. See: quorumlog cluster doctor");
      return DAMAGE_LEFT;
    }
    return isComplete() ? 0 : Problems.FAILED;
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
    for (NodeStatus node : session.admin().clusterStatus().getNodesList()) {
      known.put(node.getBroker().getId(), node.getBroker());
    }
    List<Broker> nodes = new ArrayList<>();
    for (int id : chosen.isEmpty() ? known.keySet() : new TreeSet<>(chosen)) {
      Broker node = known.get(id);
      if (node == null) {
        throw new CommandFailedException(
            "BROKER_ID_NOT_REGISTERED: there is no node %s, only %s."
                .formatted(id, Table.commas(known.keySet())));
      }
      nodes.add(node);
    }
    return nodes;
  }

  private void follow() {
    long reportedAt = System.nanoTime();
    List<NodeScrub> busy = new ArrayList<>(scrubs);
    busy.removeIf(NodeScrub::hasEnded);
    while (!busy.isEmpty()) {
      Uninterruptibles.sleepUninterruptibly(POLL);
      busy.forEach(scrub -> scrub.poll(session.admin()));
      busy.removeIf(NodeScrub::hasEnded);
      if (System.nanoTime() - reportedAt >= REPORT.toNanos()) {
        reportedAt = System.nanoTime();
        busy.forEach(scrub -> session.terminal().say(scrub.progress()));
      }
    }
  }

  private void print() {
    var table = new Table("NODE", "CHECKED", "FOUND", "REPAIRED", "NOT-REPAIRED", "FAILURE");
    for (NodeScrub scrub : scrubs) {
      table.add(
          scrub.id(),
          Table.size(scrub.checkedBytes()),
          scrub.found(),
          scrub.repaired(),
          scrub.unrepaired(),
          scrub.failure());
    }
    table.printTo(session.terminal());
    session
        .terminal()
        .print(
            "Found: %s  Repaired: %s  Not repaired: %s%s"
                .formatted(
                    total(NodeScrub::found),
                    total(NodeScrub::repaired),
                    total(NodeScrub::unrepaired),
                    isComplete() ? "" : "  Not every node was checked."));
  }

  private JsonObject toJson() {
    var nodes = new JsonArray();
    scrubs.forEach(scrub -> nodes.add(scrub.toJson()));
    var json = new JsonObject();
    json.addProperty("complete", isComplete());
    json.addProperty("found", total(NodeScrub::found));
    json.addProperty("repaired", total(NodeScrub::repaired));
    json.addProperty("unrepaired", total(NodeScrub::unrepaired));
    json.add("nodes", nodes);
    return json;
  }

  private boolean isComplete() {
    return scrubs.stream().allMatch(scrub -> scrub.failure() == null);
  }

  private long total(ToLongFunction<NodeScrub> count) {
    return scrubs.stream().mapToLong(count).sum();
  }
}
