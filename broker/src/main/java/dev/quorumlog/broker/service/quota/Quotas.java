package dev.quorumlog.broker.service.quota;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.net.InetAddresses;
import dev.quorumlog.broker.contract.call.QuotaOperations;
import dev.quorumlog.broker.contract.env.MetadataWatcher;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaEntity;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The quotas that the metadata holds, and what each client has used of its own on this broker. */
public final class Quotas implements MetadataWatcher {
  /** Which way the bytes go. */
  public enum Flow {
    PRODUCE(QuotaOperations.PRODUCE_RATE),
    FETCH(QuotaOperations.FETCH_RATE);

    private final String key;

    Flow(String key) {
      this.key = key;
    }

    public String key() {
      return key;
    }
  }

  /** For a node that is told of no quota. */
  public static final Quotas NONE = new Quotas(() -> 0);

  private static final String DEFAULT = "";

  /** Of the names that buckets are kept for, since a client chooses its own id. */
  private static final int MAX_BUCKET_BYTES = 8 << 20;

  private static final int BUCKET_BYTES = 200;

  /** An entity, or those who share a bucket. What is null plays no part. */
  private record Who(
      String key, @Nullable String user, @Nullable String clientId, @Nullable String address) {
    int sizeBytes() {
      return BUCKET_BYTES + String.valueOf(user).length() + String.valueOf(clientId).length();
    }
  }

  private final LongSupplier nanoClock;
  private final Map<Who, Double> limits = new ConcurrentHashMap<>();
  private final List<LongAdder> throttled = List.of(new LongAdder(), new LongAdder());
  private final Supplier<Cache<Who, Bucket>> buckets =
      Suppliers.memoize(
          () ->
              CacheBuilder.newBuilder()
                  .maximumWeight(MAX_BUCKET_BYTES)
                  .<Who, Bucket>weigher((who, bucket) -> who.sizeBytes())
                  .build());

  public Quotas(LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
  }

  @Override
  public void quota(Quota quota) {
    QuotaEntity entity = quota.getEntity();
    for (String key : List.of(Flow.PRODUCE.key, Flow.FETCH.key, QuotaOperations.CONNECTION_RATE)) {
      limits.compute(
          new Who(
              key,
              entity.hasUser() ? entity.getUser() : null,
              entity.hasClientId() ? entity.getClientId() : null,
              entity.hasAddress() ? entity.getAddress() : null),
          (who, old) -> quota.getLimitsMap().get(key));
    }
  }

  /**
   * The first quota in Kafka's order: the user's, the default user's, then that of no user; within
   * each, the client id's, the default client id's, then that of no client id.
   */
  public Meter meter(Flow flow, String user, String clientId) {
    if (limits.isEmpty()) {
      return Meter.UNLIMITED;
    }
    String client = Ascii.truncate(clientId, QuotaOperations.MAX_NAME_CHARS, "");
    for (String userPart : new @Nullable String[] {user, DEFAULT, null}) {
      for (String clientPart : new @Nullable String[] {client, DEFAULT, null}) {
        Double limit = limits.get(new Who(flow.key, userPart, clientPart, null));
        if (limit != null) {
          var sharers =
              new Who(
                  flow.key,
                  userPart == null ? null : user,
                  clientPart == null ? null : client,
                  null);
          return new Meter(bucket(sharers), limit, nanoClock, throttled.get(flow.ordinal()));
        }
      }
    }
    return Meter.UNLIMITED;
  }

  /** Counts a new connection, unless its address has opened too many of late. */
  public boolean mayConnect(InetAddress from) {
    if (limits.isEmpty()) {
      return true;
    }
    String key = QuotaOperations.CONNECTION_RATE;
    var address = new Who(key, null, null, InetAddresses.toAddrString(from));
    Double limit = limits.getOrDefault(address, limits.get(new Who(key, null, null, DEFAULT)));
    return limit == null || bucket(address).tryTake(1, limit, nanoClock.getAsLong());
  }

  /** How many requests have left their client with a rest to take. */
  public long throttledRequests(Flow flow) {
    return throttled.get(flow.ordinal()).sum();
  }

  private Bucket bucket(Who sharers) {
    return buckets.get().asMap().computeIfAbsent(sharers, first -> new Bucket());
  }
}
