package dev.quorumlog.it.chaos;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Write;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Values;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Flips bits on every broker of a whole cluster that has no damage, but never in an entry's last
 * good copy. For each partition one replica is spared, and the others are harmed only in records
 * that it is known to hold. Values are stored verbatim, so the names on either side of a byte say
 * which records' entries it could belong to. The entries of the controller and the offset groups
 * have no names, so one broker is spared for all of those.
 */
final class Flips {
  private static final Pattern NAME = Pattern.compile("(?:GRPC|KAFKA|PLAIN)\\d+#\\d+(?=\\|)");

  /** Longer than any record, so that a byte with no name this near is in no batch. */
  private static final int REACH_BYTES = 16 << 10;

  /** A smaller one may be in the index, where a second flip could meet its second copy. */
  private static final int MIN_VALUE_BYTES = 300;

  private static final int VALUES_PER_BROKER = 3;
  private static final int MAX_TRIES = 300;

  private record Spared(int broker, long endOffset) {}

  private final Random random;
  private final int sparedForTables;
  private final Map<Partition, Spared> spared = new HashMap<>();
  private final Map<String, Write> promised = new HashMap<>();
  private final Map<String, Integer> valueBytes = new HashMap<>();

  /** Chooses whom to spare, for which every broker must be running. */
  Flips(Cluster cluster, History history, Random random) {
    this.random = random;
    sparedForTables = pick(cluster.brokers()).id();
    history
        .all(Event.Producer.class)
        .forEach(each -> valueBytes.put(each.name(), each.valueBytes()));
    for (Write write : history.all(Write.class)) {
      if (write.isPromised()) {
        promised.put(write.value(), write);
        spared.computeIfAbsent(write.partition(), partition -> spare(cluster, partition));
      }
    }
  }

  private Spared spare(Cluster cluster, Partition partition) {
    int broker =
        pick(
            cluster
                .describe(partition.topic())
                .getPartitions(partition.number())
                .getReplicasList());
    return new Spared(
        broker, Logs.replica(cluster.node(broker), partition).getCommittedEndOffset());
  }

  /**
   * Flips a bit in a few values, and one anywhere in any kind of file. The broker must be stopped
   * or paused, or a byte could change hands between the look and the flip.
   */
  void strike(Node node) {
    List<Path> files =
        Damage.storeFiles(node, "").stream().filter(f -> Damage.size(f) > 0).toList();
    List<Path> withEntries = files.stream().filter(Flips::mayHoldEntries).toList();
    int flipped = 0;
    for (int tries = 0; tries < MAX_TRIES && flipped < VALUES_PER_BROKER; tries++) {
      flipped += flipInValue(node, pick(withEntries)) ? 1 : 0;
    }
    var byKind = files.stream().collect(groupingBy(f -> kind(node, f), TreeMap::new, toList()));
    List<List<Path>> kinds = new ArrayList<>(byKind.values());
    // Half of all go to journals and tables, which are most of a store and few of its kinds.
    List<Path> kind = random.nextBoolean() ? withEntries : pick(kinds);
    for (int tries = 1; tries < MAX_TRIES && !flipAnywhere(node, pick(kind)); tries++) {
      kind = tries % 20 == 0 ? pick(kinds) : kind;
    }
  }

  private boolean flipInValue(Node node, Path file) {
    long from = random.nextLong(Damage.size(file));
    String text = text(file, from, 2 * REACH_BYTES);
    for (MatchResult name : NAME.matcher(text).results().toList()) {
      int size = mayHarm(node, name) ? valueBytes.get(promised.get(name.group()).producer()) : 0;
      if (size >= MIN_VALUE_BYTES && isWhole(text, name, size)) {
        Damage.flipBit(node, file, from + name.start() + random.nextInt(size));
        return true;
      }
    }
    return false;
  }

  /** A file that is used again may hold the start of a value, with newer bytes after it. */
  private static boolean isWhole(String text, MatchResult name, int size) {
    return text.startsWith(new String(Values.of(name.group(), size), ISO_8859_1), name.start());
  }

  private boolean flipAnywhere(Node node, Path file) {
    long position = random.nextLong(Damage.size(file));
    if (mayHoldEntries(file)
        && (node.id() == sparedForTables || !mayHarmNear(node, file, position))) {
      return false;
    }
    Damage.flipBit(node, file, position);
    return true;
  }

  private boolean mayHarmNear(Node node, Path file, long position) {
    long from = Math.max(0, position - REACH_BYTES);
    MatchResult before = null;
    MatchResult after = null;
    for (MatchResult name : NAME.matcher(text(file, from, 2 * REACH_BYTES)).results().toList()) {
      if (from + name.start() <= position) {
        before = name;
      } else if (after == null) {
        after = name;
      }
    }
    return (before == null || mayHarm(node, before)) && (after == null || mayHarm(node, after));
  }

  private boolean mayHarm(Node node, MatchResult name) {
    Write write = promised.get(name.group());
    if (write == null) {
      return false;
    }
    Spared copy = spared.get(write.partition());
    return copy.broker() != node.id() && write.offset() < copy.endOffset();
  }

  /** What the index holds is stored twice. */
  private static boolean mayHoldEntries(Path file) {
    return file.toString().matches(".*\\.(wal|sst)")
        && !Damage.isMirrored(file)
        && !file.getParent().endsWith("mirror");
  }

  private static String kind(Node node, Path file) {
    return node.dataDirectory().relativize(file).toString().replaceAll("\\d", "");
  }

  private static String text(Path file, long from, int length) {
    return new String(Damage.read(file, from, length), ISO_8859_1);
  }

  private <T> T pick(List<T> items) {
    return items.get(random.nextInt(items.size()));
  }
}
