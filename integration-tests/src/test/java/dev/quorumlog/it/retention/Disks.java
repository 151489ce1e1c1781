package dev.quorumlog.it.retention;

import dev.quorumlog.it.kit.Cluster;
import java.io.File;
import java.util.Arrays;

/** Measures data directories while their brokers run. */
final class Disks {
  private Disks() {}

  static long largestBytes(Cluster cluster) {
    return cluster.brokers().stream()
        .mapToLong(node -> sizeOf(node.dataDirectory().toFile()))
        .max()
        .orElseThrow();
  }

  /** A file that goes in the meantime counts as empty. */
  private static long sizeOf(File file) {
    File[] children = file.listFiles();
    return children == null
        ? file.length()
        : Arrays.stream(children).mapToLong(Disks::sizeOf).sum();
  }
}
