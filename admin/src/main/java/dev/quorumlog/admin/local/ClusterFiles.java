package dev.quorumlog.admin.local;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.FormatMethod;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Terminal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A local cluster's directory. Its cluster.properties holds the first port and the lines that all
 * nodes share, and stands for "founded", whatever data is lost.
 *
 * @param directory in its one true spelling, since that is how a node's process is recognised
 */
record ClusterFiles(Path directory, int firstPort) {
  private static final String SHARED = "cluster.properties";
  private static final String PORT_LINE = "# port ";

  static boolean existIn(Path directory) {
    return Files.exists(directory.resolve(SHARED));
  }

  static ClusterFiles open(Path directory) throws IOException {
    if (!existIn(directory)) {
      throw failure("there is no cluster in %s. Start one with the command up.", directory);
    }
    String port =
        read(directory.resolve(SHARED))
            .filter(line -> line.matches(PORT_LINE + "\\d{1,5}"))
            .findFirst()
            .orElseThrow(
                () -> failure("%s has lost its line '# port P'.", directory.resolve(SHARED)));
    return new ClusterFiles(
        directory.toRealPath(), Integer.parseInt(port.substring(PORT_LINE.length())));
  }

  /** The shared file gets its name last, so a cluster that was half made is made again. */
  void create(int brokers, int controllers, boolean secure, Terminal terminal) throws IOException {
    List<LocalNode> nodes =
        Stream.concat(range(LocalNode.FIRST_CONTROLLER, controllers), range(1, brokers)).toList();
    nodes.forEach(LocalNode::requireFreePorts);
    String voters =
        nodes.stream()
            .limit(controllers > 0 ? controllers : 3)
            .map(node -> node.id + "@127.0.0.1:" + node.peerPort())
            .collect(joining(","));
    var lines =
        new ArrayList<>(List.of(PORT_LINE + firstPort, "controller.quorum.voters=" + voters));
    if (secure) {
      lines.addAll(LocalSecurity.setUp(this));
    }
    Path draft = directory.resolve(SHARED + ".new");
    write(draft, Stream.empty(), lines);
    for (LocalNode node : nodes) {
      writeNode(node, draft);
    }
    if (Files.notExists(nodes.get(0).directory.resolve("data"))) {
      Programs.runOrFail(List.of("cluster", "init", "--config=" + nodes.get(0).settings), terminal);
    }
    Files.move(draft, directory.resolve(SHARED), StandardCopyOption.ATOMIC_MOVE);
  }

  List<LocalNode> nodes() {
    return Stream.concat(
            range(1, LocalNode.MAX_BROKERS),
            range(LocalNode.FIRST_CONTROLLER, LocalNode.MAX_CONTROLLERS))
        .filter(node -> Files.exists(node.settings))
        .toList();
  }

  LocalNode addBroker() throws IOException {
    int id =
        1 + nodes().stream().filter(LocalNode::isBroker).mapToInt(node -> node.id).max().orElse(0);
    if (id > LocalNode.MAX_BROKERS) {
      throw failure("a local cluster holds at most %s brokers.", LocalNode.MAX_BROKERS);
    }
    var node = new LocalNode(directory, firstPort, id);
    node.requireFreePorts();
    writeNode(node, directory.resolve(SHARED));
    return node;
  }

  /** Replaces a key's line for every node, and for those that are added later. */
  void put(String key, String value) throws IOException {
    var files = new ArrayList<>(List.of(directory.resolve(SHARED)));
    nodes().forEach(node -> files.add(node.settings));
    for (Path file : files) {
      write(
          file, read(file).filter(line -> !line.startsWith(key + "=")), List.of(key + "=" + value));
    }
  }

  boolean isSecure() throws IOException {
    return read(directory.resolve(SHARED))
        .anyMatch(line -> line.matches("listener.security.protocol.map=.*GRPC:SASL_SSL.*"));
  }

  Path clientSettings() {
    return directory.resolve("client.properties");
  }

  /** Writes lines that {@link #read} gave, byte for byte, and then new ones. */
  static void write(Path file, Stream<String> kept, List<String> added) throws IOException {
    Stream<String> escaped =
        added.stream()
            .map(line -> line.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r"))
            .map(line -> new String(line.getBytes(UTF_8), ISO_8859_1));
    OwnerOnly.write(
        file, Stream.concat(kept, escaped).collect(joining("\n", "", "\n")).getBytes(ISO_8859_1));
  }

  @FormatMethod
  static CommandFailedException failure(String format, Object... arguments) {
    return new CommandFailedException("cluster: " + String.format(format, arguments));
  }

  private static Stream<String> read(Path file) throws IOException {
    return Files.readString(file, ISO_8859_1).lines();
  }

  private void writeNode(LocalNode node, Path shared) throws IOException {
    String roles = "controller";
    String listeners = "PEER://127.0.0.1:" + node.peerPort();
    if (node.isBroker()) {
      boolean dedicated = Files.exists(directory.resolve("" + LocalNode.FIRST_CONTROLLER));
      roles = dedicated ? "broker" : "broker,controller";
      listeners =
          "KAFKA://127.0.0.1:%s,GRPC://127.0.0.1:%s,HTTP://127.0.0.1:%s,%s"
              .formatted(node.kafkaPort(), node.grpcPort(), node.httpPort(), listeners);
    }
    OwnerOnly.createDirectory(node.directory);
    List<String> own =
        List.of(
            "broker.id=" + node.id,
            "process.roles=" + roles,
            "listeners=" + listeners,
            "log.dirs=" + node.directory.resolve("data"));
    write(node.settings, Stream.empty(), own);
    Stream<String> common = read(shared).filter(line -> !line.startsWith("#"));
    write(node.settings, Stream.concat(read(node.settings), common), List.of());
  }

  private Stream<LocalNode> range(int firstId, int count) {
    return IntStream.range(firstId, firstId + count)
        .mapToObj(id -> new LocalNode(directory, firstPort, id));
  }
}
