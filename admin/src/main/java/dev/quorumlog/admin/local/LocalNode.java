package dev.quorumlog.admin.local;

import static dev.quorumlog.admin.local.ClusterFiles.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import dev.quorumlog.admin.command.OwnerOnly;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One node's ports, files and process. Brokers count from 1, dedicated controllers from 101. */
final class LocalNode {
  static final int MAX_BROKERS = 50;
  static final int FIRST_CONTROLLER = 101;
  static final int MAX_CONTROLLERS = 7;

  final int id;
  final Path directory;
  final Path settings;
  final Path log;
  private final Path pidFile;
  private final int firstPort;
  private @Nullable Process launched;

  LocalNode(Path cluster, int firstPort, int id) {
    this.id = id;
    this.firstPort = firstPort;
    directory = cluster.resolve(Integer.toString(id));
    settings = directory.resolve("broker.properties");
    log = directory.resolve("broker.log");
    pidFile = directory.resolve("pid");
  }

  boolean isBroker() {
    return id < FIRST_CONTROLLER;
  }

  int kafkaPort() {
    return firstPort + id - 1;
  }

  int grpcPort() {
    return kafkaPort() + 100;
  }

  int httpPort() {
    return kafkaPort() + 200;
  }

  int peerPort() {
    return isBroker() ? kafkaPort() + 300 : firstPort + 350 + id - FIRST_CONTROLLER;
  }

  void requireFreePorts() {
    for (int port : ports()) {
      if (isOpen(port)) {
        throw failure(
            "port %s, which node %s needs, is in use. Stop what holds it, or use a new --dir with another --port.",
            port, id);
      }
    }
  }

  boolean isListening() {
    return ports().stream().allMatch(LocalNode::isOpen);
  }

  /** A pid file can outlive its process, and the number can come to name another one. */
  Optional<ProcessHandle> process() {
    if (launched != null) {
      return Optional.of(launched.toHandle()).filter(ProcessHandle::isAlive);
    }
    String command = " " + String.join(" ", arguments());
    try {
      return Optional.ofNullable(Longs.tryParse(Files.readString(pidFile).strip()))
          .flatMap(ProcessHandle::of)
          .filter(process -> process.info().commandLine().orElse("").endsWith(command));
    } catch (NoSuchFileException stopped) {
      return Optional.empty();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean isRunning() {
    return process().isPresent();
  }

  void launch() throws IOException {
    OwnerOnly.touch(log);
    launched =
        Programs.detached(Programs.launcher(), arguments())
            .redirectOutput(Redirect.appendTo(log.toFile()))
            .redirectErrorStream(true)
            .start();
    OwnerOnly.write(pidFile, (launched.pid() + "\n").getBytes(UTF_8));
  }

  /** Sends SIGKILL or SIGTERM, and says whether there was a process to take it. */
  boolean signal(boolean kill) throws IOException {
    Optional<ProcessHandle> process = process();
    if (process.isPresent() && kill) {
      process.get().destroyForcibly();
    } else if (process.isPresent() && process.get().destroy()) {
      // A process that was paused must run again to act on SIGTERM.
      Programs.run(Programs.attached("sh", List.of("-c", "kill -CONT " + process.get().pid())));
    }
    return process.isPresent();
  }

  /** A dying process loses its command line a moment before it lets go of its ports and files. */
  boolean hasEnded() {
    return !isRunning() && !isOpen(peerPort());
  }

  void forgetProcess() throws IOException {
    Files.deleteIfExists(pidFile);
  }

  /** Such a node starts, hears from the cluster that it has been removed, and exits saying so. */
  boolean wasDecommissioned() throws IOException {
    return lastLogLines(1).stream().anyMatch(line -> line.contains("was decommissioned"));
  }

  List<String> lastLogLines(int count) throws IOException {
    try (var file = new RandomAccessFile(log.toFile(), "r")) {
      byte[] tail = new byte[(int) Math.min(file.length(), 1 << 16)];
      file.seek(file.length() - tail.length);
      file.readFully(tail);
      List<String> lines = new String(tail, UTF_8).lines().toList();
      return lines.subList(Math.max(0, lines.size() - count), lines.size());
    }
  }

  private List<String> arguments() {
    return List.of("broker", "run", "--config", settings.toString());
  }

  private List<Integer> ports() {
    return isBroker()
        ? List.of(peerPort(), kafkaPort(), grpcPort(), httpPort())
        : List.of(peerPort());
  }

  private static boolean isOpen(int port) {
    try (var socket = new Socket()) {
      socket.connect(new InetSocketAddress("127.0.0.1", port), 1000);
      return true;
    } catch (IOException closed) {
      return false;
    }
  }
}
