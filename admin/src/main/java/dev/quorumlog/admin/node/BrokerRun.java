package dev.quorumlog.admin.node;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.server.BrokerProcess;
import dev.quorumlog.broker.server.StartupException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "run", description = "Run a node until it gets SIGTERM.")
public final class BrokerRun implements Callable<Integer> {
  private final Session session;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "The settings file. QUORUMLOG_* variables override it.")
  private @Nullable Path file;

  @Option(names = "--set", paramLabel = "K=V", description = "A setting that overrides both.")
  private Map<String, String> set = new LinkedHashMap<>();

  @Option(
      names = "--check",
      description = "Only check the settings, and show the addresses that they come to.")
  private boolean check;

  public BrokerRun(Session session) {
    this.session = session;
  }

  /** Whether the arguments are {@code broker run --config FILE}, and no more. */
  public static boolean isUsualForm(String[] arguments) {
    return arguments.length == 4
        && List.of(arguments).subList(0, 3).equals(List.of("broker", "run", "--config"))
        && !arguments[3].startsWith("-");
  }

  /** Runs without the parser, whose setting up is a quarter of a node's start. */
  public int runUsualForm(String[] arguments) {
    try {
      file = Path.of(arguments[3]);
      return call();
    } catch (RuntimeException e) {
      return Problems.failed(e, session.terminal());
    }
  }

  @Override
  public Integer call() {
    Terminal terminal = session.terminal();
    if (file == null
        && set.isEmpty()
        && !terminal.environment().containsKey("QUORUMLOG_LOG_DIRS")) {
      throw new WrongUsageException("broker run needs settings: give --config FILE.");
    }
    try {
      NodeSettings settings =
          NodeSettings.load(Optional.ofNullable(file), terminal.environment(), set);
      settings.warnings().forEach(warning -> terminal.say("Warning: " + warning));
      if (check) {
        terminal.print(
            "Node %s would keep its data in %s"
                .formatted(settings.nodeId(), Path.of(settings.dataDirectory()).toAbsolutePath()));
        terminal.print("Listeners: " + settings.listeners());
        terminal.print("Advertised: " + settings.advertised());
        terminal.print("Voters: " + settings.voters());
        return 0;
      }
      return BrokerProcess.run(settings);
    } catch (InvalidSettingException e) {
      throw new CommandFailedException("INVALID_CONFIG: " + e.getMessage());
    } catch (StartupException e) {
      throw new CommandFailedException(String.valueOf(e.getMessage()));
    }
  }
}
