package dev.quorumlog.admin.mirror;

import com.google.common.base.Strings;
import dev.quorumlog.admin.command.CommandConfig;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.ConnectionSettings;
import java.nio.file.Path;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that name the source. */
final class From {
  @Option(
      names = "--from",
      paramLabel = "HOST:PORT[,...]",
      description = "The source's Kafka listeners. Default: bootstrap.servers in --from-config.")
  private @Nullable String address;

  @Option(
      names = "--from-config",
      paramLabel = "FILE",
      description = "Kafka client properties for the source, such as TLS and SASL.")
  private @Nullable Path file;

  boolean isGiven() {
    return address != null || file != null;
  }

  /** What --from says; empty if it is not given. */
  String address() {
    return Strings.nullToEmpty(address);
  }

  Source connect(Session session) {
    Properties properties =
        file == null ? new Properties() : CommandConfig.readAll(file, session.terminal());
    String chosen = address != null ? address : properties.getProperty("bootstrap.servers");
    if (chosen == null) {
      throw new WrongUsageException("Name the source with --from HOST:PORT.");
    }
    try {
      ConnectionSettings.of(chosen);
    } catch (IllegalArgumentException e) {
      throw new WrongUsageException("Bad --from: " + e.getMessage() + ".");
    }
    return new Source(chosen, properties, session.timeout());
  }
}
