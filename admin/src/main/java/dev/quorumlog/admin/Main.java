package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.admin.access.AclCommands;
import dev.quorumlog.admin.access.QuotaCommands;
import dev.quorumlog.admin.access.UserCommands;
import dev.quorumlog.admin.backup.BackupCommands;
import dev.quorumlog.admin.bench.Bench;
import dev.quorumlog.admin.cluster.BrokerCommands;
import dev.quorumlog.admin.cluster.ClusterCommands;
import dev.quorumlog.admin.cluster.Scrub;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.group.GroupCommands;
import dev.quorumlog.admin.group.ResetOffsets;
import dev.quorumlog.admin.local.LocalCommands;
import dev.quorumlog.admin.mirror.MirrorCommands;
import dev.quorumlog.admin.node.BrokerRun;
import dev.quorumlog.admin.node.ClusterInitCommand;
import dev.quorumlog.admin.records.Consume;
import dev.quorumlog.admin.records.Produce;
import dev.quorumlog.admin.topic.Losses;
import dev.quorumlog.admin.topic.PartitionCommands;
import dev.quorumlog.admin.topic.SkipDamaged;
import dev.quorumlog.admin.topic.TopicCommands;
import dev.quorumlog.admin.transaction.TransactionCommands;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.logging.LogManager;
import picocli.CommandLine;
import picocli.CommandLine.Help.Ansi;

/** The entry point. Exit codes: 0 done, 1 refused or failed, 2 wrong usage. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    if (Collections.indexOfSubList(List.of(arguments), List.of("broker", "rehearse")) >= 0) {
      // It must load a broker's logging, but its Kafka client warns of each retry.
      System.setProperty("quorumlog.log.root", "ERROR");
    } else if (Collections.indexOfSubList(List.of(arguments), List.of("broker", "run")) < 0) {
      // A command reports its own errors, and starts sooner with no logging to set up.
      System.setProperty("slf4j.provider", "org.slf4j.helpers.NOP_FallbackServiceProvider");
      System.setProperty("slf4j.internal.verbosity", "WARN");
      LogManager.getLogManager().reset();
    }
    System.exit(
        run(
            arguments,
            System.in,
            new FileOutputStream(FileDescriptor.out),
            new FileOutputStream(FileDescriptor.err),
            System.getenv()));
  }

  /** Runs one command inside this JVM, and returns its exit code. */
  public static int run(
      String[] arguments,
      InputStream in,
      OutputStream out,
      OutputStream err,
      Map<String, String> environment) {
    var terminal =
        new Terminal(
            in,
            new BufferedOutputStream(out, 1 << 16),
            new PrintStream(err, true, UTF_8),
            environment);
    try (var session = new Session(terminal)) {
      if (BrokerRun.isUsualForm(arguments)) {
        return new BrokerRun(session).runUsualForm(arguments);
      }
      return commands(session, arguments.length == 0 ? "" : arguments[0]).execute(arguments);
    }
  }

  /**
   * Reading a command's annotations is slow, so only the one that is named is set up, if any is.
   */
  static CommandLine commands(Session session, String first) {
    Map<String, Supplier<Object>> commands = new LinkedHashMap<>();
    commands.put(
        "broker", () -> with(new BrokerCommands(), new BrokerRun(session), new BrokerRehearse()));
    commands.put("topic", TopicCommands::new);
    commands.put("produce", Produce::new);
    commands.put("consume", Consume::new);
    commands.put("group", () -> with(new GroupCommands(), new ResetOffsets()));
    commands.put("transaction", TransactionCommands::new);
    commands.put("partition", () -> with(new PartitionCommands(), new Losses(), new SkipDamaged()));
    commands.put(
        "cluster", () -> with(new ClusterCommands(), new ClusterInitCommand(), new Scrub()));
    // The last --dir counts, since scripts/cluster puts its default first.
    commands.put(
        "local", () -> new CommandLine(new LocalCommands()).setOverwrittenOptionsAllowed(true));
    commands.put("backup", BackupCommands::new);
    commands.put("mirror", MirrorCommands::new);
    commands.put("user", UserCommands::new);
    commands.put("acl", AclCommands::new);
    commands.put("quota", QuotaCommands::new);
    commands.put("bench", Bench::new);
    commands.put("completion", Completion::new);
    if (commands.containsKey(first)) {
      commands.keySet().retainAll(List.of(first));
    }

    var root = new CommandLine(session);
    String version = Main.class.getPackage().getImplementationVersion();
    root.getCommandSpec()
        .version("quorumlog " + Objects.requireNonNullElse(version, "(unpackaged)"));
    commands.values().forEach(command -> root.addSubcommand(command.get()));
    Terminal terminal = session.terminal();
    return root.setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setSeparator("=")
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(34)
        .setColorScheme(CommandLine.Help.defaultColorScheme(Ansi.OFF))
        .setOut(new PrintWriter(new OutputStreamWriter(terminal.out(), UTF_8), true))
        .setErr(new PrintWriter(new OutputStreamWriter(terminal.err(), UTF_8), true))
        .setParameterExceptionHandler(
            (problem, arguments) -> Problems.wrongUsage(problem, terminal))
        .setExecutionExceptionHandler(
            (problem, command, parsed) -> Problems.failed(problem, terminal));
  }

  /** Lists commands that have classes of their own after those that are the parent's methods. */
  private static CommandLine with(Object parent, Object... subcommands) {
    var command = new CommandLine(parent);
    List.of(subcommands).forEach(command::addSubcommand);
    return command;
  }
}
