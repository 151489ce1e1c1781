package dev.quorumlog.it.format;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * Writes the newest archive that {@link FormatIT} opens: three killed nodes' directories and a
 * backup.
 */
public final class WriteFixture {
  private WriteFixture() {}

  public static void main(String[] arguments) throws IOException {
    try (Cluster cluster =
        ContentsWriter.brokers()
            .set("transaction.state.log.num.partitions", 2)
            .create("WriteFixture")) {
      cluster.nodes().forEach(WriteFixture::pinPeerPort);
      cluster.init().nodes().forEach(Node::launch);
      write(cluster.awaitReady(), Archive.FORMAT_3);
    }
    System.out.println("Wrote " + Archive.FORMAT_3.file());
  }

  /** Nodes that open the archive may dial these addresses, so no test's cluster may have them. */
  private static void pinPeerPort(Node node) {
    node.set("controller.quorum.voters", "1@127.0.0.1:22991,2@127.0.0.1:22992,3@127.0.0.1:22993")
        .set(
            "listeners",
            "KAFKA://%s,GRPC://%s,HTTP://%s"
                .formatted(node.kafkaAddress(), node.grpcAddress(), node.httpAddress()));
  }

  private static void write(Cluster cluster, Archive archive) throws IOException {
    Formats.awaitNewest(cluster);
    Path backup = cluster.directory().resolve("backup");
    new Format3Writer(cluster).write();
    new ContentsWriter(cluster, cluster.cli()).write(backup);
    cluster.awaitWhole().kill(1, 2, 3);

    var draft = new Archive(cluster.directory().resolve("draft.zip"));
    draft.add("backup", backup);
    for (Node node : cluster.nodes()) {
      draft.add("node-" + node.id(), node.dataDirectory());
    }
    Files.move(draft.file(), archive.file(), StandardCopyOption.REPLACE_EXISTING);
  }
}
