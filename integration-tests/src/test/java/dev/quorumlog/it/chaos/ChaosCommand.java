package dev.quorumlog.it.chaos;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The entry point of {@code scripts/chaos}. */
@Command(
    name = "scripts/chaos",
    description = "Strikes a local cluster with random faults, and checks what its clients saw.",
    sortOptions = false)
public final class ChaosCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--minutes", paramLabel = "M", description = "How long to run. Default: 5.")
  private double minutes = 5;

  @Option(names = "--seed", paramLabel = "S", description = "Picks the faults. Default: random.")
  private long seed = ThreadLocalRandom.current().nextInt(1_000_000);

  @Option(names = "--dedicated-controller", description = "Run the controller as a fourth node.")
  private boolean dedicatedController;

  @Option(names = "--gaps", description = "Instead, time how long writes stop when a leader fails.")
  private boolean gaps;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  private boolean help;

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new ChaosCommand()).execute(arguments));
  }

  @Override
  public Integer call() {
    if (!(minutes > 0 && minutes <= 180)) {
      throw new ParameterException(
          spec.commandLine(),
          "--minutes must be above 0 and at most 180: the history is in memory.");
    }
    if (gaps) {
      Gaps.measure(System.out);
      return 0;
    }
    var length = Duration.ofSeconds(Math.round(minutes * 60));
    Run run = new Chaos(length, seed, dedicatedController, System.err).run();
    run.problems().stream().limit(10).forEach(System.out::println);
    System.out.println(Report.verdict(run));
    System.out.println("Report: " + run.directory().resolve("report.html"));
    System.out.println("Replay: " + run.command());
    return run.problems().isEmpty() ? 0 : 1;
  }
}
