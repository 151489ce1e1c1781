package dev.quorumlog.it.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.ClusterStatusRequest;
import java.nio.file.Files;

/** The format that a cluster has agreed on, and that of each node's data directory. */
final class Formats {
  private Formats() {}

  static void assertThoseOfTheFirstRelease(Cluster cluster) {
    cluster.runningBrokers().forEach(node -> assertFormats(node, 1, 2));
  }

  static void awaitNewest(Cluster cluster) {
    Patience.await("the newest formats")
        .untilAsserted(() -> cluster.nodes().forEach(node -> assertFormats(node, 2, 3)));
  }

  private static void assertFormats(Node node, int agreed, int directory) {
    assertThat(node.admin().clusterStatus(ClusterStatusRequest.getDefaultInstance()).getFormat())
        .as("the agreed format, as %s sees it", node)
        .isEqualTo(agreed);
    assertThat(Io.get(() -> Files.readAllLines(node.dataDirectory().resolve("identity"))))
        .as("the identity of %s", node)
        .contains("format=" + directory);
  }
}
