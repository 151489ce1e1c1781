package dev.quorumlog.admin.command;

import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.TopicInfo;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** One run of the command: the options that every subcommand takes, and its way to the cluster. */
@Command(
    name = "quorumlog",
    description = "A replicated message log.",
    scope = ScopeType.INHERIT,
    sortOptions = false,
    abbreviateSynopsis = true)
public final class Session implements AutoCloseable {
  private final Terminal terminal;
  private @Nullable ConnectionSettings connection;
  private @Nullable Admin admin;

  @Option(
      names = "--bootstrap-server",
      paramLabel = "HOST:PORT[,...]",
      scope = ScopeType.INHERIT,
      description = "Brokers' gRPC ports. Default: QUORUMLOG_BOOTSTRAP, or else 127.0.0.1:9192.")
  private @Nullable String bootstrap;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      scope = ScopeType.INHERIT,
      description = "How long a call or a record may take, retries included. Default: 30.")
  private double timeoutSeconds = 30;

  @Option(
      names = "--command-config",
      paramLabel = "FILE",
      scope = ScopeType.INHERIT,
      description = "Kafka client properties: TLS, the user, bootstrap.servers and client.id.")
  private @Nullable Path commandConfig;

  @Option(names = "--json", scope = ScopeType.INHERIT, description = "Print the result as JSON.")
  private boolean json;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  private boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  private boolean version;

  public Session(Terminal terminal) {
    this.terminal = terminal;
  }

  public Terminal terminal() {
    return terminal;
  }

  public boolean wantsJson() {
    return json;
  }

  /** Prints a result in the form that was asked for: see {@link ProtoJson#ofAny}. */
  public void print(Object result, Runnable asText) {
    if (json) {
      terminal.print(ProtoJson.ofAny(result).toString());
    } else {
      asText.run();
    }
  }

  public void print(Object result, String text) {
    print(result, () -> terminal.print(Terminal.plain(text)));
  }

  public void print(Object result, Table table) {
    print(result, () -> table.printTo(terminal));
  }

  public Duration timeout() {
    if (!(timeoutSeconds >= 0.001 && timeoutSeconds <= 1_000_000)) {
      throw new WrongUsageException(
          "--timeout must be from 0.001 to 1000000 seconds, not " + timeoutSeconds + ".");
    }
    return Duration.ofMillis(Math.round(timeoutSeconds * 1000));
  }

  public ConnectionSettings connection() {
    if (connection == null) {
      Duration timeout = timeout();
      Properties file =
          commandConfig == null ? new Properties() : CommandConfig.read(commandConfig, terminal);
      String addresses =
          Stream.of(
                  bootstrap,
                  file.getProperty("bootstrap.servers"),
                  terminal.environment().get("QUORUMLOG_BOOTSTRAP"))
              .filter(Objects::nonNull)
              .findFirst()
              .orElse("127.0.0.1:9192");
      ConnectionSettings plain;
      try {
        plain =
            ConnectionSettings.of(addresses)
                .withClientId(file.getProperty("client.id", "quorumlog-cli").strip())
                .withTimeout(timeout);
      } catch (IllegalArgumentException e) {
        throw new WrongUsageException("Bad bootstrap server: " + e.getMessage() + ".");
      }
      try {
        connection = plain.withSecurity(file);
      } catch (IllegalArgumentException e) {
        throw new CommandFailedException(
            "INVALID_CONFIG: in " + commandConfig + ", " + e.getMessage());
      }
    }
    return connection;
  }

  public Admin admin() {
    if (admin == null) {
      admin = Admin.create(connection());
    }
    return admin;
  }

  /** Describes a topic, or fails if there is none of that name. */
  public TopicInfo topic(String name) {
    TopicInfo topic =
        admin().metadata(MetadataRequest.newBuilder().addTopics(name).build()).getTopics(0);
    Problems.throwIfRefused(topic.getRefusal());
    return topic;
  }

  /** One answer for each partition, in order, each with its own refusal. */
  public List<OffsetAnswer> offsets(
      List<TopicPartition> partitions, OffsetQuery.Kind kind, Isolation isolation) {
    var request = ListOffsetsRequest.newBuilder();
    for (TopicPartition each : partitions) {
      request
          .addQueriesBuilder()
          .setTopic(each.topic())
          .setPartition(each.partition())
          .setIsolation(isolation)
          .setKind(kind);
    }
    return admin().listOffsets(request.build()).getAnswersList();
  }

  @Override
  public void close() {
    if (admin != null) {
      admin.close();
    }
  }
}
