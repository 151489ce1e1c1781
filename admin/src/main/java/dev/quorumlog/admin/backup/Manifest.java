package dev.quorumlog.admin.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.hash.Hashing;
import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.client.TopicPartition;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * All of a backup but its records. In every format the file's first line gives the format; in this
 * one a line of JSON follows, and then the SHA-256 of the two. It is written last, so a backup
 * without one is unfinished.
 *
 * @param settings those that {@code broker config} had set
 * @param inherited what its topics had in force without a setting of their own, by a topic's key
 * @param groups committed offsets, by group
 * @param attachments the other files, by name
 */
record Manifest(
    String clusterId,
    String createdAt,
    Map<String, String> settings,
    Map<String, String> inherited,
    List<Topic> topics,
    List<Log> logs,
    Map<String, List<Commit>> groups,
    Map<String, Attachment> attachments) {
  private static final int FORMAT = 2;
  private static final String FILE = "manifest";
  private static final Pattern FIRST_LINE = Pattern.compile("quorumlog backup format (\\d{1,9})\n");

  /**
   * One topic.
   *
   * @param number names its files; names can be too long for a file, or differ only in case
   * @param id 0 in format 1
   */
  record Topic(
      int number,
      String name,
      long id,
      int partitions,
      int replicationFactor,
      Map<String, String> configs) {}

  /**
   * One partition.
   *
   * @param topic its topic's number, which is an index into the topics
   * @param lastEpoch of its last batch, by which a later backup knows that it has the same history
   * @param parts none if it is empty. The first may begin below the start.
   */
  record Log(
      int topic,
      int partition,
      long startOffset,
      long endOffset,
      long records,
      int lastEpoch,
      List<Part> parts) {
    Part.Place place(Path directory) {
      return new Part.Place(directory, topic, partition);
    }

    long sizeBytes() {
      return parts.stream().mapToLong(Part::sizeBytes).sum();
    }
  }

  record Attachment(long sizeBytes, String sha256) {}

  Topic topicOf(Log log) {
    return topics.get(log.topic());
  }

  /** All topics but those deleted during the backup, unless {@link #only} has chosen some. */
  List<Topic> chosenTopics() {
    return logs.stream().filter(log -> log.partition() == 0).map(this::topicOf).toList();
  }

  /** Some of the topics with their offsets, each under the name that it is mapped to. */
  Manifest only(Map<String, String> names) {
    Set<String> unknown = new TreeSet<>(names.keySet());
    chosenTopics().forEach(topic -> unknown.remove(topic.name()));
    if (!unknown.isEmpty()) {
      throw new CommandFailedException(
          "The backup has no topic %s. Nothing was changed.", String.join(", ", unknown));
    }
    Map<String, List<Commit>> theirs = new TreeMap<>();
    groups.forEach(
        (group, commits) -> {
          for (Commit each : commits) {
            String name = names.get(each.topic());
            if (name != null) {
              theirs
                  .computeIfAbsent(group, first -> new ArrayList<>())
                  .add(new Commit(name, each.partition(), each.offset(), each.metadata()));
            }
          }
        });
    List<Topic> renamed =
        Lists.transform(
            topics,
            each ->
                new Topic(
                    each.number(),
                    names.getOrDefault(each.name(), each.name()),
                    each.id(),
                    each.partitions(),
                    each.replicationFactor(),
                    each.configs()));
    List<Log> chosen = logs.stream().filter(log -> names.containsKey(topicOf(log).name())).toList();
    return new Manifest(
        clusterId, createdAt, settings, inherited, renamed, chosen, theirs, attachments);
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
      JsonObject json = new Gson().fromJson(body.substring(first.end()), JsonObject.class);
      return new Gson().fromJson(json.has("attachments") ? json : upgraded(json), Manifest.class);
    } catch (JsonParseException e) {
      throw refused(directory, "its manifest is malformed");
    }
  }

  /** In format 1 a log is one file, which the log's own fields describe. */
  private static JsonObject upgraded(JsonObject json) {
    JsonArray topics = json.getAsJsonArray("topics");
    for (int number = 0; number < topics.size(); number++) {
      topics.get(number).getAsJsonObject().addProperty("number", number);
    }
    for (JsonElement each : json.getAsJsonArray("logs")) {
      var parts = new JsonArray();
      if (each.getAsJsonObject().get("sizeBytes").getAsLong() > 0) {
        parts.add(each.deepCopy());
      }
      each.getAsJsonObject().add("parts", parts);
    }
    var settings =
        Maps.transformValues(json.getAsJsonObject("settings").asMap(), JsonElement::getAsString);
    json.add("inherited", new Gson().toJsonTree(Defaults.byTopicKey(settings)));
    json.add("attachments", new JsonObject());
    return json;
  }

  /** Reads every file, and fails unless each is as it was written. */
  void verify(Path directory) throws IOException {
    for (Log log : logs) {
      for (Part part : log.parts()) {
        var partition = new TopicPartition(topicOf(log).name(), log.partition());
        refuseIf(directory, part.fault(log.place(directory), partition));
      }
    }
    for (Map.Entry<String, Attachment> each : attachments.entrySet()) {
      Attachment file = each.getValue();
      String name = each.getKey();
      refuseIf(
          directory,
          Part.fault(directory.resolve(name), "the " + name, file.sizeBytes(), file.sha256()));
    }
  }

  private static void refuseIf(Path directory, @Nullable String fault) {
    if (fault != null) {
      throw refused(directory, fault);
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
