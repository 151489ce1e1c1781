package dev.quorumlog.admin.node;

import com.google.common.collect.Lists;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.ListenerSettings;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.server.StartupException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where a node's settings come from. */
final class NodeOptions {
  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "The node's settings file. QUORUMLOG_* variables override it.")
  @Nullable Path file;

  @Option(names = "--set", paramLabel = "K=V", description = "A setting that overrides both.")
  private Map<String, String> set = new LinkedHashMap<>();

  interface Action {
    int run(NodeSettings settings) throws IOException;
  }

  /** Finds what is wrong with a listener's key stores. A start finds that out by itself. */
  BiFunction<SecuritySettings, ListenerSettings, Map<String, String>> tryKeys =
      (security, listener) -> Map.of();

  /** Loads the settings for an action, and returns its exit code. */
  int run(Terminal terminal, String need, Action action) throws IOException {
    if (file == null
        && set.isEmpty()
        && !terminal.environment().containsKey("QUORUMLOG_LOG_DIRS")) {
      throw new WrongUsageException(need + ": give --config FILE.");
    }
    try {
      return action.run(
          NodeSettings.load(Optional.ofNullable(file), terminal.environment(), set, tryKeys));
    } catch (InvalidSettingException e) {
      e.warnings().forEach(warning -> terminal.say("Warning: " + warning));
      List<String> problems = Lists.transform(e.problems(), "INVALID_CONFIG: "::concat);
      problems.subList(0, problems.size() - 1).forEach(terminal::say);
      throw new CommandFailedException(problems.get(problems.size() - 1));
    } catch (StartupException e) {
      throw new CommandFailedException(String.valueOf(e.getMessage()));
    }
  }
}
