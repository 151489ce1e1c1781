package dev.quorumlog.it.kit;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Proxies on every link between two nodes. Clients are not affected.
 *
 * <p>All nodes advertise one host name, which each node's own hosts file resolves to a different
 * loopback address. So the address dialled tells who is calling, and the port tells whom.
 *
 * <p>A cut is silent, like dropped packets: connections stay open, and what was sent arrives after
 * the link heals.
 */
public final class Links {
  private static final String HOST = "peers.quorumlog.test";

  private record Direction(int from, int to) {
    Direction reversed() {
      return new Direction(to, from);
    }
  }

  private record Member(int id, InetAddress dials, int proxyPort, int realPort) {}

  private final List<Member> members = new ArrayList<>();
  private final Set<Direction> cut = new HashSet<>();
  private final Map<Direction, Duration> delays = new HashMap<>();
  private final Set<Closeable> listeners = ConcurrentHashMap.newKeySet();
  private final Map<Socket, Direction> sockets = new ConcurrentHashMap<>();
  private final ExecutorService threads =
      Executors.newCachedThreadPool(
          task -> {
            var thread = new Thread(task, "link");
            thread.setDaemon(true);
            return thread;
          });

  Links() {}

  /** Routes a node's traffic through the proxies, and gives the address that it advertises. */
  synchronized String join(Node node, int proxyPort) throws IOException {
    var dials = InetAddress.getByName("127.0.1." + node.id());
    var joiner = new Member(node.id(), dials, proxyPort, node.peerPort);
    for (Member other : members) {
      listen(joiner, other);
      listen(other, joiner);
    }
    listen(joiner, joiner);
    members.add(joiner);
    Path hosts = node.directory().resolve("hosts");
    Files.write(hosts, List.of(dials.getHostAddress() + " " + HOST, "127.0.0.1 localhost"));
    node.jvmOptions.add("-Djdk.net.hosts.file=" + hosts);
    return HOST + ":" + proxyPort;
  }

  /** Nothing that {@code from} sends reaches {@code to}, whichever of them dialled. */
  public synchronized void cutOneWay(int from, int to) {
    if (from != to) {
      cut.add(new Direction(from, to));
    }
  }

  public synchronized void cut(int one, int other) {
    cutOneWay(one, other);
    cutOneWay(other, one);
  }

  public synchronized void isolate(int id) {
    members.forEach(other -> cut(id, other.id));
  }

  /** Holds each chunk of bytes to or from the node for this long. */
  public synchronized void delay(int id, Duration delay) {
    for (Member other : members) {
      delays.put(new Direction(id, other.id), delay);
      delays.put(new Direction(other.id, id), delay);
    }
  }

  /** Breaks the node's connections, with whatever was in flight. It may dial again. */
  public void reset(int id) {
    sockets.forEach(
        (socket, direction) -> {
          if (direction.from == id || direction.to == id) {
            Io.run(socket::close);
          }
        });
  }

  public synchronized void heal() {
    cut.clear();
    delays.clear();
    notifyAll();
  }

  private void listen(Member caller, Member callee) throws IOException {
    var listener = new ServerSocket(callee.proxyPort, 50, caller.dials);
    listeners.add(listener);
    var direction = new Direction(caller.id, callee.id);
    spawn(
        () -> {
          while (true) {
            Socket accepted = listener.accept();
            spawn(() -> relay(accepted, direction, callee.realPort));
          }
        });
  }

  private void relay(Socket caller, Direction direction, int port)
      throws IOException, InterruptedException {
    sockets.put(caller, direction);
    try (caller) {
      awaitOpen(direction);
      try (var callee = new Socket(InetAddress.getLoopbackAddress(), port)) {
        spawn(() -> pump(callee, caller, direction.reversed()));
        pump(caller, callee, direction);
      } finally {
        // A refusal is news from the far side too.
        awaitOpen(direction.reversed());
      }
    } finally {
      sockets.remove(caller);
    }
  }

  private void pump(Socket source, Socket sink, Direction direction)
      throws IOException, InterruptedException {
    try (sink) {
      try {
        sink.setTcpNoDelay(true);
        InputStream in = source.getInputStream();
        OutputStream out = sink.getOutputStream();
        byte[] chunk = new byte[128 << 10];
        for (int size = in.read(chunk); size >= 0; size = in.read(chunk)) {
          Duration delay = awaitOpen(direction);
          if (!delay.isZero()) {
            Thread.sleep(delay.toMillis());
          }
          out.write(chunk, 0, size);
        }
      } finally {
        // The end of a connection does not cross a cut either.
        awaitOpen(direction);
      }
    }
  }

  private synchronized Duration awaitOpen(Direction direction) throws InterruptedException {
    while (cut.contains(direction)) {
      wait();
    }
    return delays.getOrDefault(direction, Duration.ZERO);
  }

  /** A task ends by failing when its socket closes, so failures are dropped with the future. */
  private void spawn(Io.Step task) {
    threads.submit(() -> Io.run(task));
  }

  void close() {
    heal();
    listeners.forEach(listener -> Io.run(listener::close));
    sockets.keySet().forEach(socket -> Io.run(socket::close));
    threads.shutdownNow();
  }
}
