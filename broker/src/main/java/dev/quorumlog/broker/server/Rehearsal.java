package dev.quorumlog.broker.server;

import com.google.common.io.Closer;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.transport.kafka.KafkaRehearsal;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Runs a throwaway cluster of two nodes inside this JVM, on loopback, so that the JVM loads the
 * classes that a real node needs and can save them.
 */
public final class Rehearsal {
  private static final String HOST = "127.0.0.1";

  private Rehearsal() {}

  /** Gives {@code grpcClient} a node's gRPC address, and then plays a Kafka client itself. */
  public static void run(Consumer<String> grpcClient) throws IOException {
    NettyDefaults.apply();
    List<Map<ListenerName, String>> nodes = freeAddresses(2);
    String voters =
        "1@%s,2@%s"
            .formatted(nodes.get(0).get(ListenerName.PEER), nodes.get(1).get(ListenerName.PEER));
    Path directory = Files.createTempDirectory("quorumlog-rehearsal");
    CompletableFuture<Boolean> stop = new CompletableFuture<>();
    List<CompletableFuture<Void>> runs = new ArrayList<>();
    try {
      for (Map<ListenerName, String> addresses : nodes) {
        NodeSettings settings = settings(runs.size() + 1, directory, addresses, voters);
        if (runs.isEmpty()) {
          ClusterInit.run(settings);
        }
        runs.add(
            CompletableFuture.runAsync(() -> runNode(settings, stop), BrokerProcess::inBackground));
      }
      grpcClient.accept(String.valueOf(nodes.get(0).get(ListenerName.GRPC)));
      KafkaRehearsal.play(String.valueOf(nodes.get(0).get(ListenerName.KAFKA)));
    } finally {
      stop.complete(true);
      try {
        CompletableFuture.allOf(runs.toArray(CompletableFuture<?>[]::new)).join();
      } finally {
        MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    }
  }

  private static void runNode(NodeSettings settings, CompletableFuture<?> stop) {
    try (Storage storage = new Storage(settings)) {
      try (NodeRun run = new NodeRun(settings, storage)) {
        run.run(stop);
      }
      // Opening a store that exists takes other classes than making one.
      storage.open(() -> false).close();
    }
  }

  private static NodeSettings settings(
      int id, Path directory, Map<ListenerName, String> addresses, String voters) {
    String listeners =
        addresses.entrySet().stream()
            .map(listener -> listener.getKey() + "://" + listener.getValue())
            .collect(Collectors.joining(","));
    return NodeSettings.load(
        Optional.empty(),
        Map.of(),
        Map.of(
            "broker.id",
            Integer.toString(id),
            "log.dirs",
            directory.resolve(Integer.toString(id)).toString(),
            "listeners",
            listeners,
            "controller.quorum.voters",
            voters,
            "disk.reserve.bytes",
            "0",
            "group.initial.rebalance.delay.ms",
            "0"));
  }

  /** All are held until the last is found, so that none is found twice. */
  private static List<Map<ListenerName, String>> freeAddresses(int nodeCount) throws IOException {
    List<Map<ListenerName, String>> nodes = new ArrayList<>();
    try (Closer held = Closer.create()) {
      while (nodes.size() < nodeCount) {
        Map<ListenerName, String> addresses = new LinkedHashMap<>();
        for (ListenerName listener : ListenerName.USUAL) {
          ServerSocket socket = held.register(new ServerSocket(0, 1, InetAddress.getByName(HOST)));
          addresses.put(listener, HOST + ":" + socket.getLocalPort());
        }
        nodes.add(addresses);
      }
      return nodes;
    }
  }
}
