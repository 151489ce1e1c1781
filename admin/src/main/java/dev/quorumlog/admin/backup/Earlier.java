package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Terminal;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A backup whose files a later one shares, so that only what is new is read from the cluster. */
final class Earlier {
  /** One of its partitions. */
  record Log(Manifest.Log log, Part.Place place, Manifest.Topic topic, Instant takenAt) {
    /**
     * Links those of its parts that reach past the start into the new backup.
     *
     * @return empty if one is damaged
     */
    List<Part> share(Part.Place to, long startOffset, Terminal terminal) throws IOException {
      List<Part> kept = log.parts().stream().filter(p -> p.endOffset() > startOffset).toList();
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
      logs.put(
          List.of(topic.id(), (long) log.partition()),
          new Log(log, log.place(directory), topic, takenAt));
    }
  }

  /** By the topic's id, since a topic that was made again has another history. */
  @Nullable Log find(long topicId, int partition) {
    return logs.get(List.of(topicId, (long) partition));
  }
}
