package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.copy.Tombstones;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A backup whose files a later one shares, so that only what is new is read from the cluster. */
final class Earlier {
  /** One of its partitions, with the settings that were in force for it. */
  record Log(
      Manifest.Log log,
      Part.Place place,
      Manifest.Topic topic,
      Map<String, String> settings,
      Instant takenAt) {
    /** Whether a gap in the newer batches can have held a tombstone or a marker. */
    boolean mayLackDeletions(Map<String, String> settingsNow, Instant now) {
      Duration since = Duration.between(takenAt, now);
      return Tombstones.mayBeGone(settings, since) || Tombstones.mayBeGone(settingsNow, since);
    }

    /** Those that reach past the start. None, if an unclean election has moved that back. */
    List<Part> partsFrom(long startOffset) {
      return startOffset < log.startOffset()
          ? List.of()
          : log.parts().stream().filter(part -> part.endOffset() > startOffset).toList();
    }

    /**
     * Links those of its parts that reach past the start into the new backup.
     *
     * @return empty if one is damaged
     */
    List<Part> share(Part.Place to, long startOffset, Terminal terminal) throws IOException {
      List<Part> kept = partsFrom(startOffset);
      for (Part part : kept) {
        String fault = part.fault(place, topic.name() + "-" + log.partition());
        if (fault != null) {
          terminal.say("Warning: in %s, %s. That is copied again.", place.directory(), fault);
          return List.of();
        }
      }
      for (Part part : kept) {
        link(place.batches(part.number()), to.batches(part.number()));
        link(place.times(part.number()), to.times(part.number()));
      }
      return kept;
    }

    private static void link(Path from, Path to) throws IOException {
      try {
        Files.createLink(to, from);
      } catch (FileSystemException noLink) {
        // The two are on different volumes, or on one that has no hard links.
        try (FileChannel copy = OwnerOnly.createFile(to)) {
          Files.copy(from, Channels.newOutputStream(copy));
          copy.force(true);
        }
      }
    }
  }

  private final Map<List<Long>, Log> logs = new HashMap<>();

  /** With no directory, it has nothing to share. */
  Earlier(@Nullable Path directory, String clusterId) throws IOException {
    if (directory == null) {
      return;
    }
    Manifest manifest = Manifest.read(directory);
    if (!manifest.clusterId().equals(clusterId)) {
      throw new CommandFailedException(
          "The backup in %s is of cluster %s, and this is %s. Leave out --since.",
          directory, manifest.clusterId(), clusterId);
    }
    Instant takenAt = Instant.parse(manifest.createdAt());
    for (Manifest.Log log : manifest.logs()) {
      Manifest.Topic topic = manifest.topicOf(log);
      Map<String, String> settings = new HashMap<>(manifest.inherited());
      settings.putAll(topic.configs());
      logs.put(
          List.of(topic.id(), (long) log.partition()),
          new Log(log, log.place(directory), topic, settings, takenAt));
    }
  }

  /** By the topic's id, since a topic that was made again has another history. */
  @Nullable Log find(long topicId, int partition) {
    return logs.get(List.of(topicId, (long) partition));
  }
}
