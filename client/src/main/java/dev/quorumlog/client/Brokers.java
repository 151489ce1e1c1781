package dev.quorumlog.client;

import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import io.grpc.MethodDescriptor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The brokers that one client knows of, and calls that any of them can answer. Thread-safe. */
final class Brokers implements AutoCloseable {
  static final int NONE = -1;

  private static final long RACE_LIMIT = 10 * Time.SECOND;

  /**
   * What a busy broker needs to describe a partition. Asking a second any sooner only adds load.
   */
  private static final long PARTITION_EFFORT = Time.MILLISECOND / 25;

  private static final long SHUNNED_FOR = 2 * Time.SECOND;

  private final ConnectionSettings settings;
  private final Channels channels;
  private final Map<Integer, String> advertised = new TreeMap<>();
  private final Map<String, Integer> ids = new HashMap<>();
  private final Map<String, Long> shunnedUntil = new HashMap<>();
  private @Nullable String favourite;
  private int turn;

  Brokers(ConnectionSettings settings) {
    this.settings = settings;
    this.channels = new Channels(settings);
  }

  ConnectionSettings settings() {
    return settings;
  }

  Channels channels() {
    return channels;
  }

  long timeout() {
    return Time.nanos(settings.timeout());
  }

  synchronized @Nullable String address(int id) {
    return advertised.get(id);
  }

  /** Calls any broker, and others if that fails, until the client's timeout. */
  <Q, R> CompletableFuture<R> call(MethodDescriptor<Q, R> method, Q request, Retry retry) {
    return call(method, request, retry, timeout());
  }

  <Q, R> CompletableFuture<R> call(
      MethodDescriptor<Q, R> method, Q request, Retry retry, long timeout) {
    return new AnyBrokerCall<>(this, method, request, retry, timeout).start();
  }

  /**
   * Asks for metadata once. Each time another broker goes first, so that one with an old view
   * cannot mislead the client for long; {@code suspects} go last.
   */
  CompletableFuture<MetadataResponse> metadata(
      MetadataRequest request, long knownPartitions, Set<Integer> suspects) {
    return raceForMetadata(
            candidates(suspects), request, knownPartitions * PARTITION_EFFORT, RACE_LIMIT)
        .thenApply(Race.Won::answer);
  }

  /** Finds a broker that answers now, trying {@code first} first. */
  CompletableFuture<Race.Won<MetadataResponse>> probe(@Nullable String first, long timeout) {
    List<String> order = candidates(Set.of());
    if (first != null) {
      order.remove(first);
      order.add(0, first);
    }
    return raceForMetadata(order, MetadataRequest.getDefaultInstance(), 0, timeout);
  }

  /** The broker that calls have been going to without trouble. */
  synchronized @Nullable String favourite() {
    return favourite;
  }

  synchronized void favour(String address) {
    favourite = address;
  }

  /** Makes this broker the last choice for a while. */
  synchronized void shun(String address) {
    shunnedUntil.put(address, Time.now() + SHUNNED_FOR);
    if (address.equals(favourite)) {
      favourite = null;
    }
  }

  synchronized int idOf(String address) {
    return ids.getOrDefault(address, NONE);
  }

  static boolean isLive(MetadataResponse view, int id) {
    return view.getBrokersList().stream().anyMatch(b -> b.getId() == id && b.getLive());
  }

  @Override
  public void close() {
    channels.close();
  }

  private CompletableFuture<Race.Won<MetadataResponse>> raceForMetadata(
      List<String> order, MetadataRequest request, long effort, long timeout) {
    long limit = Math.min(RACE_LIMIT, Math.min(timeout, timeout()));
    return Race.among(
            order,
            effort,
            address -> channels.call(address, LogGrpc.getMetadataMethod(), request, limit))
        .thenApply(
            won -> {
              order.subList(0, order.indexOf(won.address())).forEach(this::shun);
              learn(won.address(), won.answer());
              return won;
            });
  }

  private synchronized void learn(String answeredBy, MetadataResponse view) {
    if (!view.getPossiblyStale() && view.getBrokersCount() > 0) {
      advertised.clear();
    }
    for (Broker broker : view.getBrokersList()) {
      if (!broker.getGrpcAddress().isEmpty()) {
        advertised.put(broker.getId(), broker.getGrpcAddress());
        ids.put(broker.getGrpcAddress(), broker.getId());
      }
    }
    ids.put(answeredBy, view.getBrokerId());
  }

  private synchronized List<String> candidates(Set<Integer> suspects) {
    Set<String> known = new LinkedHashSet<>(settings.bootstrapServers());
    known.addAll(advertised.values());
    List<String> order = new ArrayList<>(known);
    Collections.rotate(order, -turn++);
    long now = Time.now();
    order.sort(
        Comparator.comparing((String address) -> suspects.contains(idOf(address)))
            .thenComparing(address -> shunnedUntil.getOrDefault(address, 0L) > now));
    return order;
  }
}
