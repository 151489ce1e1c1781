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
 * @param defaults the cluster's, by a topic's key. What the backup's topics inherited comes first.
 */
record ExpiryWarning(Manifest manifest, Map<String, String> defaults) {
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
      if (retention >= 0 && valueOf(topic, "cleanup.policy", "delete").contains("delete")) {
        // The first part still has the records that were deleted after it was written.
        long deleted = log.parts().stream().mapToLong(Part::records).sum() - log.records();
        long records = recordsBefore(nowMillis - retention, log, log.place(directory)) - deleted;
        if (records > 0) {
          expired.merge(topic.name(), records, Long::sum);
        }
      }
    }
    return expired;
  }

  private static long recordsBefore(long millis, Manifest.Log log, Part.Place place)
      throws IOException {
    long records = 0;
    for (Part part : log.parts()) {
      Part.Times times = part.times();
      if (times == null) {
        break;
      }
      try (DataInputStream in = AppendTime.open(place.times(part.number()))) {
        for (long left = times.sizeBytes() / AppendTime.BYTES; left > 0; left--) {
          AppendTime batch = AppendTime.readFrom(in);
          if (batch.millis() >= millis) {
            return records;
          }
          records += batch.records();
        }
      }
    }
    return records;
  }

  private String valueOf(Manifest.Topic topic, String key, String usual) {
    String inherited = manifest.inherited().getOrDefault(key, defaults.getOrDefault(key, usual));
    return topic.configs().getOrDefault(key, inherited);
  }
}
