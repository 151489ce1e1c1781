package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.command.Terminal;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/**
 * Tells which records of a backup are past their retention, and so would not outlast a restore.
 *
 * @param clusterSettings the backup's own cluster-wide settings come before these
 */
record ExpiryWarning(Manifest manifest, Map<String, String> clusterSettings) {
  /** For a dry run, which has no cluster to ask. */
  private static final String USUAL_RETENTION = "604800000";

  void say(Path directory, Terminal terminal) throws IOException {
    Map<String, Long> expired = count(directory, System.currentTimeMillis());
    expired.forEach(
        (topic, records) ->
            terminal.say(
                "Warning: %s records of %s are older than its retention.ms, and will expire at once.",
                records, topic));
    if (!expired.isEmpty()) {
      terminal.say("To give every record a whole retention.ms again, restore with --reset-age.");
    }
  }

  /** By topic. */
  Map<String, Long> count(Path directory, long nowMillis) throws IOException {
    Map<String, Long> expired = new TreeMap<>();
    for (Manifest.Log log : manifest.logs()) {
      Manifest.Topic topic = manifest.topics().get(log.topic());
      long retention = Long.parseLong(valueOf(topic, "retention.ms", USUAL_RETENTION));
      Manifest.Times times = log.times();
      if (times == null
          || retention < 0
          || !valueOf(topic, "cleanup.policy", "delete").contains("delete")) {
        continue;
      }
      try (DataInputStream in = AppendTime.open(log.timesFile(directory))) {
        for (long left = times.sizeBytes() / AppendTime.BYTES; left > 0; left--) {
          AppendTime batch = AppendTime.readFrom(in);
          if (nowMillis - batch.millis() <= retention) {
            break;
          }
          if (batch.records() > 0) {
            expired.merge(topic.name(), (long) batch.records(), Long::sum);
          }
        }
      }
    }
    return expired;
  }

  private String valueOf(Manifest.Topic topic, String key, String usual) {
    String clusterKey = "log." + key;
    String inherited = clusterSettings.getOrDefault(clusterKey, usual);
    return topic
        .configs()
        .getOrDefault(key, manifest.settings().getOrDefault(clusterKey, inherited));
  }
}
