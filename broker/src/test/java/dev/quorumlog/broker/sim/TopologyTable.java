package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.sim.Tally.Counts;
import dev.quorumlog.broker.sim.Topology.Size;
import dev.quorumlog.broker.sim.Topology.Work;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** Sets the work of topologies side by side, each count divided by what it has to grow with. */
final class TopologyTable {
  private final List<Work> columns = new ArrayList<>();
  private final List<Long> heapBytes = new ArrayList<>();
  private final StringBuilder text = new StringBuilder();

  private TopologyTable() {}

  static String of(List<Size> sizes) {
    TopologyTable table = new TopologyTable();
    sizes.forEach(table::run);
    return table.toMarkdown();
  }

  private void run(Size size) {
    System.err.printf("Running %d brokers with %d topics%n", size.brokers(), size.topics());
    long before = liveHeapBytes();
    Topology topology = new Topology(size);
    columns.add(topology.run());
    heapBytes.add(liveHeapBytes() - before);
    Reference.reachabilityFence(topology);
  }

  private String toMarkdown() {
    line("Brokers × topics", work -> work.size().brokers() + " × " + whole(work.size().topics()));
    text.append("|---".repeat(columns.size() + 1)).append("|\n");
    row(
        "**Idle:** heartbeats a second, for each node and peer",
        work -> work.idle().heartbeats() / (pairs(work) * Topology.IDLE_SECONDS));
    row(
        "bytes in a heartbeat",
        work -> (double) work.idle().heartbeatBytes() / work.idle().heartbeats());
    row(
        "other messages, reports and disk writes",
        work -> work.idle().messages() + work.idle().reports() + work.idle().diskWrites());
    row("**A write:** messages", work -> work.write().messages() / topics(work));
    row("entries and rows stored", work -> work.write().changes() / topics(work));
    row(
        "**Creating all:** messages for each topic",
        work -> work.creation().messages() / topics(work));
    row(
        "bytes for each topic and node",
        work -> work.creation().bytes() / topics(work) / nodes(work));
    row(
        "**One more topic:** messages for each node",
        work -> work.oneTopic().messages() / nodes(work));
    row("bytes for each node", work -> work.oneTopic().bytes() / nodes(work));
    row("disk writes for each node", work -> work.oneTopic().diskWrites() / nodes(work));
    row("**A broker is killed:** replicas that it held", Work::held);
    row("simulated ms until every node knows all new leaders", Work::failoverMillis);
    forEachHeld(Work::failover);
    row("**It returns:** bytes for each topic", work -> work.comeback().bytes() / topics(work));
    forEachHeld(Work::comeback);
    row(
        "**The controller is killed:** messages for each node",
        work -> work.controllerFailover().messages() / nodes(work));
    row("bytes for each node", work -> work.controllerFailover().bytes() / nodes(work));
    row("**Heap** of a node and its simulated disk (MiB)", work -> heap(work) / (1 << 20));
    return text.toString();
  }

  private void forEachHeld(Function<Work, Counts> event) {
    row(
        "messages for each of those replicas",
        work -> (double) event.apply(work).messages() / work.held());
    row(
        "entries and rows stored for each",
        work -> (double) event.apply(work).changes() / work.held());
    row(
        "reports for each, to each node",
        work -> event.apply(work).reports() / nodes(work) / work.held());
  }

  private void row(String name, ToDoubleFunction<Work> figure) {
    line(
        name,
        work -> {
          double value = figure.applyAsDouble(work);
          return value == 0 || value >= 50
              ? whole(value)
              : String.format(Locale.ROOT, "%.1f", value);
        });
  }

  private void line(String name, Function<Work, String> cell) {
    text.append("| ").append(name);
    columns.forEach(work -> text.append(" | ").append(cell.apply(work)));
    text.append(" |\n");
  }

  private double heap(Work work) {
    return heapBytes.get(columns.indexOf(work)) / nodes(work);
  }

  private static double topics(Work work) {
    return work.size().topics();
  }

  private static double nodes(Work work) {
    return work.size().nodes();
  }

  private static double pairs(Work work) {
    return nodes(work) * (nodes(work) - 1);
  }

  private static String whole(double value) {
    return String.format(Locale.ROOT, "%,.0f", value);
  }

  private static long liveHeapBytes() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
