package dev.quorumlog.admin.backup;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.copy.Target;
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
    description = "Copy topics, settings, committed offsets, users and quotas to files, and back.")
public final class BackupCommands extends Subcommand {
  @Command(
      name = "create",
      description = "Back up the whole running cluster into a new or empty directory.")
  void create(
      @Parameters(paramLabel = "DIR", description = "Where to write.") Path directory,
      @Option(
              names = "--since",
              paramLabel = "EARLIER",
              description = "Share this earlier backup's files, and copy only what is new.")
          @Nullable Path since)
      throws IOException {
    try (var cluster = new Target(session())) {
      var written = new BackupWriter(session(), cluster, directory, since).write();
      report("Backed up", written.manifest(), since == null ? null : written.copiedBytes());
    }
  }

  @Command(
      name = "restore",
      description =
          "Check a backup, then load it at the same offsets. Run it again to go on after a failure.")
  void restore(
      @Parameters(paramLabel = "DIR", description = "What backup create wrote.") Path directory,
      @Option(
              names = "--topic",
              paramLabel = "NAME",
              description =
                  "Only this topic, into a cluster that may have others. Can be repeated.")
          @Nullable List<String> topics,
      @Option(names = "--as", paramLabel = "NAME", description = "Give the one --topic this name.")
          @Nullable String newName,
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
    if (newName != null && (topics == null || topics.size() != 1)) {
      throw new WrongUsageException("--as needs exactly one --topic.");
    }
    Manifest manifest = Manifest.read(directory);
    Map<String, String> names =
        Maps.toMap(
            topics == null
                ? Lists.transform(manifest.chosenTopics(), Manifest.Topic::name)
                : topics,
            name -> newName == null ? name : newName);
    manifest = manifest.only(names);
    manifest.verify(directory);
    if (!dryRun) {
      try (var target = new Target(session())) {
        new BackupLoader(
                session(), target, directory, manifest, names, topics == null, replicas, !resetAge)
            .load();
      }
    } else if (!resetAge) {
      new ExpiryWarning(manifest, Map.of()).say(directory, terminal());
    }
    report(dryRun ? "The backup is whole:" : "Restored", manifest, null);
  }

  private void report(String verb, Manifest manifest, @Nullable Long copiedBytes) {
    List<Manifest.Log> logs = manifest.logs();
    long records = logs.stream().mapToLong(Manifest.Log::records).sum();
    long bytes = logs.stream().mapToLong(Manifest.Log::sizeBytes).sum();
    var json = new JsonObject();
    json.addProperty("cluster_id", manifest.clusterId());
    json.addProperty("created_at", manifest.createdAt());
    json.addProperty("topics", manifest.chosenTopics().size());
    json.addProperty("partitions", logs.size());
    json.addProperty("records", records);
    json.addProperty("size_bytes", bytes);
    json.addProperty("groups", manifest.groups().size());
    json.addProperty("copied_bytes", copiedBytes == null ? bytes : copiedBytes);
    session()
        .print(
            json,
            "%s %s topics, %s partitions, %s records (%s) and the offsets of %s groups.%s"
                .formatted(
                    verb,
                    manifest.chosenTopics().size(),
                    logs.size(),
                    records,
                    Table.size(bytes),
                    manifest.groups().size(),
                    copiedBytes == null
                        ? ""
                        : " New since the earlier backup: " + Table.size(copiedBytes) + "."));
  }
}
