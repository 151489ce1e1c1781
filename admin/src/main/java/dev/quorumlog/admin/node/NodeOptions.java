package dev.quorumlog.admin.node;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.server.StartupException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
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

  /** Loads the settings for an action, and returns its exit code. */
  int run(Terminal terminal, String need, Action action) throws IOException {
    if (file == null
        && set.isEmpty()
        && !terminal.environment().containsKey("QUORUMLOG_LOG_DIRS")) {
      throw new WrongUsageException(need + ": give --config FILE.");
    }
    try {
      return action.run(NodeSettings.load(Optional.ofNullable(file), terminal.environment(), set));
    } catch (InvalidSettingException e) {
      throw new CommandFailedException("INVALID_CONFIG: " + e.getMessage());
    } catch (StartupException e) {
      throw new CommandFailedException(String.valueOf(e.getMessage()));
    }
  }
}
