package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.broker.transport.http.route.HttpError;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** The REST consumers of this broker, limited in number and ended when idle. Worker only. */
final class ConsumerInstances {
  static final int MAX_INSTANCES = 500;
  static final int IDLE_SECONDS = 300;
  private static final int TICK_SECONDS = 5;

  /** An instance acts with its owner's rights, so nobody else can name it. */
  record Key(Principal owner, String group, String name) {}

  private final LongSupplier nanoClock;
  private final Map<Key, ConsumerInstance> instances = new HashMap<>();
  private final Map<Key, Long> usedNanos = new HashMap<>();

  @SuppressWarnings("FutureReturnValueIgnored") // It runs for as long as the worker does.
  ConsumerInstances(ScheduledExecutorService worker, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    worker.scheduleWithFixedDelay(this::tick, TICK_SECONDS, TICK_SECONDS, TimeUnit.SECONDS);
  }

  void add(Key key, ConsumerInstance instance) {
    if (instances.containsKey(key)) {
      throw new HttpError(
          HttpError.NAME_TAKEN,
          "Group %s already has an instance %s here."
              .formatted(quote(key.group()), quote(key.name())));
    }
    if (instances.size() >= MAX_INSTANCES) {
      throw new HttpError(
          429,
          "This broker has %d consumer instances, which is its limit. Delete those not in use."
              .formatted(MAX_INSTANCES));
    }
    instances.put(key, instance);
    usedNanos.put(key, nanoClock.getAsLong());
  }

  ConsumerInstance use(Key key) {
    ConsumerInstance instance = instances.get(key);
    if (instance == null) {
      throw new HttpError(
          HttpError.NO_INSTANCE,
          ("Group %s has no instance %s on this broker. An instance lives on the broker that made"
                  + " it, and ends after %d idle seconds.")
              .formatted(quote(key.group()), quote(key.name()), IDLE_SECONDS));
    }
    usedNanos.put(key, nanoClock.getAsLong());
    return instance;
  }

  CompletableFuture<Boolean> end(Key key) {
    ConsumerInstance instance = use(key);
    instances.remove(key);
    usedNanos.remove(key);
    return instance.stop();
  }

  CompletableFuture<Void> endAll() {
    return endEach(instances.keySet().stream());
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for an idle instance to end.
  void tick() {
    long idleSince = nanoClock.getAsLong() - TimeUnit.SECONDS.toNanos(IDLE_SECONDS);
    endEach(
        usedNanos.entrySet().stream()
            .filter(used -> used.getValue() - idleSince <= 0)
            .map(Map.Entry::getKey));
    instances.values().forEach(ConsumerInstance::followPattern);
  }

  private CompletableFuture<Void> endEach(Stream<Key> keys) {
    return CompletableFuture.allOf(
        keys.toList().stream().map(this::end).toArray(CompletableFuture<?>[]::new));
  }
}
