package dev.quorumlog.broker.service.doctor;

import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.net.HostAndPort;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.NodeStatus;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Tries the addresses that live nodes advertise: one TCP connection each, with nothing sent. */
public final class Probes implements AutoCloseable {
  private static final int THREADS = 8;
  private static final int MAX_ADDRESSES = 4096;
  private static final int CONNECT_MILLIS = 2000;
  private static final int WAIT_MILLIS = 5000;

  /** However often the doctor is asked, an address is tried only this often. */
  private static final Duration REMEMBERED = Duration.ofSeconds(5);

  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          30,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(MAX_ADDRESSES),
          new DefaultThreadFactory("probe", true),
          new ThreadPoolExecutor.DiscardPolicy());
  private final Supplier<Cache<String, CompletableFuture<String>>> failures =
      Suppliers.memoize(
          () ->
              CacheBuilder.newBuilder()
                  .maximumSize(MAX_ADDRESSES)
                  .expireAfterWrite(REMEMBERED)
                  .build());

  public Probes() {
    threads.allowCoreThreadTimeOut(true);
  }

  CompletableFuture<List<Finding>> check(List<NodeStatus> nodes) {
    List<CompletableFuture<Optional<Finding>>> checks = new ArrayList<>();
    for (NodeStatus node : nodes) {
      Broker broker = node.getBroker();
      if (broker.getLive()) {
        checks.add(check(broker, "PEER", broker.getPeerAddress()));
      }
      if (broker.getLive() && node.getIsBroker()) {
        (broker.getKafkaListenersCount() == 0
                ? Map.of("KAFKA", broker.getKafkaAddress())
                : broker.getKafkaListenersMap())
            .forEach((listener, address) -> checks.add(check(broker, listener, address)));
        checks.add(check(broker, "GRPC", broker.getGrpcAddress()));
        checks.add(check(broker, "HTTP", broker.getHttpAddress()));
      }
    }
    return CompletableFuture.allOf(checks.toArray(CompletableFuture<?>[]::new))
        .thenApply(all -> checks.stream().flatMap(check -> check.join().stream()).toList());
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }

  private CompletableFuture<Optional<Finding>> check(
      Broker broker, String listener, String address) {
    return failures
        .get()
        .asMap()
        .computeIfAbsent(address, this::start)
        .thenApply(
            failure ->
                failure.isEmpty()
                    ? Optional.empty()
                    : Optional.of(
                        Findings.of(
                            Finding.Kind.UNREACHABLE_ADDRESS,
                            "Node %s is up, but its advertised %s address, %s, cannot be reached from the broker that was asked: %s."
                                .formatted(broker.getId(), listener, address, failure),
                            "quorumlog broker run --config FILE --set advertised.listeners=%s://HOST:PORT  # on node %s"
                                .formatted(listener, broker.getId()))));
  }

  /** A name lookup has no timeout of its own. */
  private CompletableFuture<String> start(String address) {
    return CompletableFuture.supplyAsync(() -> connect(address), threads)
        .completeOnTimeout("no answer in time", WAIT_MILLIS, TimeUnit.MILLISECONDS);
  }

  /** Why it failed; empty if it did not. */
  private static String connect(String address) {
    try (Socket socket = new Socket(Proxy.NO_PROXY)) {
      HostAndPort target = HostAndPort.fromString(address);
      socket.connect(new InetSocketAddress(target.getHost(), target.getPort()), CONNECT_MILLIS);
      return "";
    } catch (UnknownHostException e) {
      return "the host is unknown";
    } catch (IOException | IllegalArgumentException | IllegalStateException e) {
      return Objects.requireNonNullElse(e.getMessage(), "the connection failed");
    }
  }
}
