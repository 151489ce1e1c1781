package dev.quorumlog.it.kit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A block of ports for one cluster. Listening on the first reserves the block against other test
 * JVMs. Blocks lie below the ephemeral range, so no outgoing connection takes a stopped node's
 * port.
 */
public final class Ports implements AutoCloseable {
  private static final int FIRST = 27_000;
  private static final int BLOCKS = 40;
  private static final int BLOCK_SIZE = 50;

  private final ServerSocket claim;
  private int used = 1;

  private Ports(ServerSocket claim) {
    this.claim = claim;
  }

  public static Ports reserve() {
    int from = ThreadLocalRandom.current().nextInt(BLOCKS);
    IOException last = null;
    for (int i = 0; i < BLOCKS; i++) {
      try {
        return new Ports(listen(FIRST + (from + i) % BLOCKS * BLOCK_SIZE));
      } catch (IOException taken) {
        last = taken;
      }
    }
    throw new UncheckedIOException("Every block of ports from " + FIRST + " is taken.", last);
  }

  public synchronized int next() {
    while (used < BLOCK_SIZE) {
      int port = claim.getLocalPort() + used++;
      if (isFree(port)) {
        return port;
      }
    }
    throw new IllegalStateException("A cluster has at most " + BLOCK_SIZE + " ports.");
  }

  private static boolean isFree(int port) {
    try {
      listen(port).close();
      return true;
    } catch (IOException taken) {
      return false;
    }
  }

  private static ServerSocket listen(int port) throws IOException {
    return new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
  }

  @Override
  public void close() throws IOException {
    claim.close();
  }
}
