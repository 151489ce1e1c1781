package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.broker.transport.http.route.HttpError;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** The REST consumers of this broker, limited in number and ended when idle. Worker only. */
final class ConsumerInstances {
  static final int MAX_INSTANCES = 500;
  static final int IDLE_SECONDS = 300;
  private static final int TICK_SECONDS = 5;

  /** Only its owner can name an instance, with whichever password or token is current. */
  record Key(String owner, String group, String name) {}

  private final Cache<Key, ConsumerInstance> instances;

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for the ticks or an idle instance.
  ConsumerInstances(ScheduledExecutorService worker, Ticker ticker) {
    instances =
        CacheBuilder.newBuilder()
            .ticker(ticker)
            .expireAfterAccess(Duration.ofSeconds(IDLE_SECONDS))
            .<Key, ConsumerInstance>removalListener(
                gone -> {
                  if (gone.wasEvicted()) {
                    requireNonNull(gone.getValue()).stop();
                  }
                })
            .build();
    worker.scheduleWithFixedDelay(this::tick, TICK_SECONDS, TICK_SECONDS, TimeUnit.SECONDS);
  }

  void add(Key key, ConsumerInstance instance) {
    if (instances.asMap().containsKey(key)) {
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
  }

  ConsumerInstance use(Key key) {
    ConsumerInstance instance = instances.getIfPresent(key);
    if (instance == null) {
      throw new HttpError(
          HttpError.NO_INSTANCE,
          ("Group %s has no instance %s on this broker. An instance lives on the broker that made"
                  + " it, and ends after %d idle seconds.")
              .formatted(quote(key.group()), quote(key.name()), IDLE_SECONDS));
    }
    return instance;
  }

  CompletableFuture<Boolean> end(Key key) {
    ConsumerInstance instance = use(key);
    instances.invalidate(key);
    return instance.stop();
  }

  CompletableFuture<Void> endAll() {
    instances.cleanUp();
    return CompletableFuture.allOf(
        instances.asMap().values().stream()
            .map(ConsumerInstance::stop)
            .toArray(CompletableFuture<?>[]::new));
  }

  void tick() {
    instances.cleanUp();
    instances.asMap().values().forEach(ConsumerInstance::followPattern);
  }
}
