package dev.quorumlog.broker.sim;

import java.io.PrintStream;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** The program behind {@code scripts/simulate}. It exits with 1 if any seed fails. */
public final class Simulate {
  private static final int PROGRESS_SEEDS = 250;
  private static final int SHOWN_PER_RULE = 8;

  private final PrintStream out = System.out;
  private final Set<Hazard> without = EnumSet.noneOf(Hazard.class);
  private Trace.Detail detail = Trace.Detail.STORY;
  private Long single;
  private List<Topology.Size> topologies = List.of();
  private long first = 1;
  private long count = 100;
  private long maxFailures = Long.MAX_VALUE;

  private Simulate() {}

  public static void main(String[] args) {
    Simulate simulate = new Simulate();
    try {
      simulate.parse(new ArrayDeque<>(List.of(args)));
    } catch (IllegalArgumentException e) {
      System.err.println("simulate: " + e.getMessage() + ". Try --help.");
      System.exit(2);
    }
    NodeLogs.silence();
    if (!simulate.topologies.isEmpty()) {
      simulate.out.print(TopologyTable.of(simulate.topologies));
      return;
    }
    System.exit((simulate.single != null ? simulate.replay() : simulate.runMany()) ? 0 : 1);
  }

  private void parse(Deque<String> args) {
    while (!args.isEmpty()) {
      String flag = args.remove();
      switch (flag) {
        case "--seed" -> single = number(flag, args);
        case "--seeds" -> count = number(flag, args);
        case "--from" -> first = number(flag, args);
        case "--max-failures" -> maxFailures = number(flag, args);
        case "--topologies" ->
            topologies =
                Arrays.stream(value(flag, args).split(",", -1)).map(Topology.Size::parse).toList();
        case "--verbose" -> detail = Trace.Detail.EVERYTHING;
        case "--quiet" -> detail = Trace.Detail.NOTHING;
        case "--without" -> {
          for (String name : value(flag, args).split(",", -1)) {
            without.add(hazard(name));
          }
        }
        default -> throw new IllegalArgumentException("unknown option " + flag);
      }
    }
  }

  private static Hazard hazard(String name) {
    return Arrays.stream(Hazard.values())
        .filter(hazard -> hazard.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "'" + name + "' is none of " + Arrays.toString(Hazard.values())));
  }

  private static long number(String flag, Deque<String> args) {
    String value = value(flag, args);
    if (!value.matches("\\d{1,18}")) {
      throw new IllegalArgumentException(flag + " needs a whole number, not '" + value + "'");
    }
    return Long.parseLong(value);
  }

  private static String value(String flag, Deque<String> args) {
    if (args.isEmpty()) {
      throw new IllegalArgumentException(flag + " needs a value");
    }
    return args.remove();
  }

  private boolean replay() {
    Simulation simulation = new Simulation(single, without, detail, out);
    SimCluster cluster = simulation.cluster();
    if (detail != Trace.Detail.NOTHING) {
      NodeLogs.copyTo(cluster.trace);
    }
    try {
      simulation.run();
      out.printf("Seed %d passed, with trace hash %016x.%n", single, cluster.trace.hash());
      return true;
    } catch (Violation e) {
      out.printf("Seed %d failed at %d ms: %s%n", single, cluster.nowMillis(), e.getMessage());
      if (e.getCause() != null) {
        e.getCause().printStackTrace(out);
      }
      return false;
    }
  }

  private boolean runMany() {
    Map<String, Integer> failuresByRule = new TreeMap<>();
    Coverage coverage = new Coverage();
    long startedNanos = System.nanoTime();
    long failures = 0;
    long seed = first;
    for (; seed < first + count && failures < maxFailures; seed++) {
      Simulation simulation = new Simulation(seed, without, Trace.Detail.NOTHING, out);
      try {
        simulation.run();
      } catch (Violation e) {
        failures++;
        if (failuresByRule.merge(e.rule(), 1, Integer::sum) <= SHOWN_PER_RULE) {
          out.printf("Seed %d failed: %s%n", seed, e.getMessage());
        }
      }
      coverage.add(simulation.cluster());
      if ((seed - first + 1) % PROGRESS_SEEDS == 0) {
        out.printf("Through seed %d, with %d failed.%n", seed, failures);
      }
    }
    failuresByRule.forEach((rule, times) -> out.printf("%6d broke: %s%n", times, rule));
    out.printf(
        "%d of %d seeds passed in %d s. %s%n",
        seed - first - failures,
        seed - first,
        TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startedNanos),
        coverage);
    return failures == 0;
  }
}
