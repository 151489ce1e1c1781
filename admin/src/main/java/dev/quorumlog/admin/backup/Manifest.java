package dev.quorumlog.admin.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.client.TopicPartition;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * All of a backup but its records. In every format the file's first line gives the format; in this
 * one a line of JSON follows, and then the SHA-256 of the two. It is written last, so a backup
 * without one is unfinished.
 *
 * @param settings those that {@code broker config} had set
 * @param groups committed offsets, by group
 */
record Manifest(
    String clusterId,
    String createdAt,
    Map<String, String> settings,
    List<Topic> topics,
    List<Log> logs,
    Map<String, List<Commit>> groups) {
  private static final int FORMAT = 2;
  private static final String FILE = "manifest";
  private static final Pattern FIRST_LINE = Pattern.compile("quorumlog backup format (\\d{1,9})\n");

  record Topic(String name, int partitions, int replicationFactor, Map<String, String> configs) {}

  /**
   * One partition. Unless it is empty, its batches lie end to end in a file.
   *
   * @param topic an index into the topics; names can be too long for a file, or differ only in case
   * @param times null if it is empty, and in format 1
   */
  record Log(
      int topic,
      int partition,
      long startOffset,
      long endOffset,
      long records,
      long sizeBytes,
      String sha256,
      @Nullable Times times) {
    Path timesFile(Path directory) {
      return timesFileOf(directory, topic, partition);
    }

    Path file(Path directory) {
      return fileOf(directory, topic, partition);
    }
  }

  /** A file with an {@link AppendTime} for each batch. */
  record Times(long sizeBytes, String sha256) {}

  record Commit(String topic, int partition, long offset, String metadata) {}

  static Path fileOf(Path directory, int topic, int partition) {
    return directory.resolve(topic + "-" + partition + ".batches");
  }

  static Path timesFileOf(Path directory, int topic, int partition) {
    return directory.resolve(topic + "-" + partition + ".times");
  }

  TopicPartition partitionOf(Log log) {
    return new TopicPartition(topics.get(log.topic()).name(), log.partition());
  }

  static Manifest read(Path directory) throws IOException {
    Path file = directory.resolve(FILE);
    if (!Files.isRegularFile(file)) {
      throw refused(
          directory,
          Files.isDirectory(directory)
              ? "it has no manifest, so it is unfinished or is no backup"
              : "there is no such directory");
    }
    String text = new String(Files.readAllBytes(file), UTF_8);
    Matcher first = FIRST_LINE.matcher(text);
    boolean headed = first.lookingAt();
    if (headed && Integer.parseInt(first.group(1)) > FORMAT) {
      throw refused(
          directory,
          "it has format %s, and this release reads only up to format %s"
              .formatted(first.group(1), FORMAT));
    }
    String body = text.substring(0, text.lastIndexOf('\n', text.length() - 2) + 1);
    if (!headed || !text.equals(sealed(body))) {
      throw refused(
          directory,
          text.contains("\r\n")
              ? "its manifest's line ends have become CRLF; copy the files again, as binary"
              : "its manifest is damaged");
    }
    try {
      return new Gson().fromJson(body.substring(first.end()), Manifest.class);
    } catch (JsonParseException e) {
      throw refused(directory, "its manifest is malformed");
    }
  }

  /** Reads every file, and fails unless each is as it was written. */
  void verify(Path directory) throws IOException {
    for (Log log : logs) {
      if (log.sizeBytes() > 0) {
        verify(directory, log, log.file(directory), log.sizeBytes(), log.sha256());
      }
      Times times = log.times();
      if (times != null) {
        verify(directory, log, log.timesFile(directory), times.sizeBytes(), times.sha256());
      }
    }
  }

  private void verify(Path directory, Log log, Path file, long sizeBytes, String sha256)
      throws IOException {
    String which = "%s, which holds %s,".formatted(file.getFileName(), partitionOf(log));
    if (!Files.isRegularFile(file)) {
      throw refused(directory, which + " is missing");
    }
    if (Files.size(file) != sizeBytes) {
      throw refused(
          directory, "%s has %s bytes instead of %s".formatted(which, Files.size(file), sizeBytes));
    }
    if (!MoreFiles.asByteSource(file).hash(Hashing.sha256()).toString().equals(sha256)) {
      throw refused(directory, which + " is damaged");
    }
  }

  /** The files of the logs must already be synced. */
  void write(Path directory) throws IOException {
    String body = "quorumlog backup format " + FORMAT + "\n" + new Gson().toJson(this) + "\n";
    Path draft = directory.resolve(FILE + ".unfinished");
    OwnerOnly.createFile(draft).close();
    Files.writeString(draft, sealed(body), StandardOpenOption.WRITE, StandardOpenOption.SYNC);
    sync(directory);
    Files.move(draft, directory.resolve(FILE), StandardCopyOption.ATOMIC_MOVE);
    sync(directory);
    sync(directory.resolve(".."));
  }

  private static void sync(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory)) {
      channel.force(true);
    }
  }

  private static String sealed(String body) {
    return body + Hashing.sha256().hashString(body, UTF_8) + "\n";
  }

  private static CommandFailedException refused(Path directory, String why) {
    return new CommandFailedException(
        "The backup in " + directory + " is refused: " + why + ". Nothing was changed.");
  }
}
