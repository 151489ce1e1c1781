package dev.quorumlog.broker.server;

/** How a broker wants Netty to keep its buffers. A property that the user has set wins. */
final class NettyDefaults {
  private NettyDefaults() {}

  /** Has effect only before Netty makes its first buffer. */
  static void apply() {
    // Smaller chunks come and go with each burst, and each new one is zeroed and faulted in.
    set("io.netty.allocator.type", "pooled");
    set("io.netty.allocator.maxOrder", 11);
    set("io.grpc.netty.useCustomAllocator", false);
    // An arena that has been used keeps a chunk of 16 MiB.
    int cores = Runtime.getRuntime().availableProcessors();
    set("io.netty.allocator.numDirectArenas", Math.max(1, Math.min(4, cores / 4)));
    set("io.netty.allocator.numHeapArenas", 0);
    set("io.netty.leakDetection.level", "disabled");
  }

  private static void set(String property, Object value) {
    System.getProperties().putIfAbsent(property, value.toString());
  }
}
