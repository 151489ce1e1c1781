package dev.quorumlog.admin.node;

import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.server.BrokerProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "run", description = "Run a node until it gets SIGTERM.")
public final class BrokerRun implements Callable<Integer> {
  private final Session session;

  @Mixin private NodeOptions options = new NodeOptions();

  @Option(
      names = "--check",
      description =
          "Only check the settings and key stores: list every problem with its line, or show the addresses that they come to.")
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

  /** Runs without the parser, whose setting up would add about 0.4 s of CPU to each start. */
  public int runUsualForm(String[] arguments) {
    try {
      options.file = Path.of(arguments[3]);
      return call();
    } catch (IOException | RuntimeException e) {
      return Problems.failed(e, session.terminal());
    }
  }

  @Override
  public Integer call() throws IOException {
    if (check) {
      options.tryKeys = BrokerProcess::tryKeys;
    }
    return options.run(session.terminal(), "broker run needs settings", this::run);
  }

  private int run(NodeSettings settings) {
    Terminal terminal = session.terminal();
    settings.warnings().forEach(warning -> terminal.say("Warning: " + warning));
    if (!check) {
      return BrokerProcess.run(settings);
    }
    terminal.print(
        "Node %s would keep its data in %s",
        settings.nodeId(), Path.of(settings.dataDirectory()).toAbsolutePath());
    terminal.print("Listeners: " + settings.listeners());
    terminal.print("Advertised: " + settings.advertised());
    terminal.print("Voters: " + settings.voters());
    return 0;
  }
}
