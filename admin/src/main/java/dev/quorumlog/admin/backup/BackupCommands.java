package dev.quorumlog.admin.backup;

import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "backup",
    description = "Copy topics, settings and committed offsets to files, and back.")
public final class BackupCommands extends Subcommand {
  @Command(
      name = "create",
      description = "Back up the whole running cluster into a new or empty directory.")
  void create(@Parameters(paramLabel = "DIR", description = "Where to write.") Path directory)
      throws IOException {
    report("Backed up", new BackupWriter(session(), directory).write());
  }

  @Command(
      name = "restore",
      description =
          "Check a backup, then load it into a cluster that has no topics, at the same offsets.")
  void restore(
      @Parameters(paramLabel = "DIR", description = "What backup create wrote.") Path directory,
      @Option(
              names = "--replication-factor",
              paramLabel = "N",
              description = "Give every topic this many replicas, and the default minimum.")
          @Nullable Integer replicas,
      @Option(
              names = "--reset-age",
              description =
                  "Count every record's age from now, not from when it was first written.")
          boolean resetAge,
      @Option(
              names = "--dry-run",
              description = "Only check the backup's files. It needs no cluster.")
          boolean dryRun)
      throws IOException {
    Manifest manifest = Manifest.read(directory);
    manifest.verify(directory);
    if (!dryRun) {
      new BackupLoader(session(), directory, manifest, replicas, !resetAge).load();
    } else if (!resetAge) {
      new ExpiryWarning(manifest, Map.of()).say(directory, terminal());
    }
    report(dryRun ? "The backup is whole:" : "Restored", manifest);
  }

  private void report(String verb, Manifest manifest) {
    List<Manifest.Log> logs = manifest.logs();
    long records = logs.stream().mapToLong(Manifest.Log::records).sum();
    long bytes = logs.stream().mapToLong(Manifest.Log::sizeBytes).sum();
    var json = new JsonObject();
    json.addProperty("cluster_id", manifest.clusterId());
    json.addProperty("created_at", manifest.createdAt());
    json.addProperty("topics", manifest.topics().size());
    json.addProperty("partitions", logs.size());
    json.addProperty("records", records);
    json.addProperty("size_bytes", bytes);
    json.addProperty("groups", manifest.groups().size());
    session()
        .print(
            json,
            "%s %s topics, %s partitions, %s records (%s) and the offsets of %s groups."
                .formatted(
                    verb,
                    manifest.topics().size(),
                    logs.size(),
                    records,
                    Table.size(bytes),
                    manifest.groups().size()));
  }
}
