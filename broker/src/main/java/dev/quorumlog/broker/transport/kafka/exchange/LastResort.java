package dev.quorumlog.broker.transport.kafka.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.v1.OffsetQuery;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;

/**
 * Tells which clients have nobody else to ask where to start reading. A replica with no leader may
 * have records that were deleted elsewhere, and a consumer that is sent there reads them again. So
 * it is refused, and looks for a leader. One that finds a leader stops asking.
 */
public final class LastResort {
  private static final int MAX_ASKERS = 50_000;

  /** A longer silence is no sign that the client has been searching. */
  private static final long COUNTED_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final long FORGOTTEN_NANOS = TimeUnit.SECONDS.toNanos(30);

  private record Search(long askedAt, long lastedNanos) {
    Search followedBy(Search next) {
      long silence = Math.max(0, next.askedAt - askedAt);
      return silence > FORGOTTEN_NANOS
          ? next
          : new Search(next.askedAt, lastedNanos + Math.min(silence, COUNTED_NANOS));
    }
  }

  /** By a hash, since a client id can be long. */
  private final ConcurrentMap<HashCode, Search> searches =
      CacheBuilder.newBuilder().maximumSize(MAX_ASKERS).<HashCode, Search>build().asMap();

  /** Notes a question, and says whether that client has kept asking it for long enough. */
  boolean hasKeptAsking(String host, String clientId, OffsetQuery query, long nowNanos) {
    String asker = String.join(" ", host, query.getTopic(), "" + query.getPartition(), clientId);
    Search search =
        searches.merge(
            Hashing.murmur3_128().hashString(asker, UTF_8),
            new Search(nowNanos, 0),
            Search::followedBy);
    return search.lastedNanos() >= TimeUnit.SECONDS.toNanos(Limits.LAST_RESORT_SECONDS);
  }
}
