package dev.quorumlog.broker.transport.kafka.session;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;

/**
 * One broker's sessions, at most one for each connection. Those that were used longest ago make
 * room for others, which costs their consumers one whole request.
 */
public final class FetchSessions {
  private static final int NEW_SESSION = 0;
  private static final int NO_SESSION = -1;

  /** Longer than any long poll. */
  private static final Duration IDLE = Duration.ofMinutes(2);

  private record Owner(String host, int port) {}

  private final SecureRandom ids = new SecureRandom();
  private final long limitBytes;
  private final Cache<Owner, FetchSession> sessions;

  public FetchSessions(long limitBytes) {
    this.limitBytes = limitBytes;
    sessions =
        CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(limitBytes)
            .weigher((Owner owner, FetchSession session) -> session.sizeBytes())
            .expireAfterWrite(IDLE)
            .build();
  }

  /** Answers a request, in a session if it asks for one. {@code fetch} knows only whole ones. */
  public CompletableFuture<FetchResponseData> serve(
      Caller caller,
      short version,
      FetchRequestData request,
      Function<FetchRequestData, CompletableFuture<FetchResponseData>> fetch) {
    Owner owner = new Owner(caller.host(), caller.port());
    if (request.sessionEpoch() == NO_SESSION) {
      sessions.invalidate(owner);
      return fetch.apply(request);
    }
    boolean isNew = request.sessionEpoch() == NEW_SESSION;
    FetchSession session =
        isNew
            ? new FetchSession(1 + ids.nextInt(Integer.MAX_VALUE), version)
            : sessions.getIfPresent(owner);
    if (session == null
        || (!isNew && (session.id() != request.sessionId() || !session.isOf(version)))) {
      return refuse(Codes.FETCH_SESSION_ID_NOT_FOUND);
    }
    if (!session.expects(request.sessionEpoch())) {
      return refuse(Codes.INVALID_FETCH_SESSION_EPOCH);
    }
    session.complete(request);
    // No consumer may push all the others out.
    if (session.isEmpty() || session.sizeBytes() > limitBytes / 2) {
      sessions.invalidate(owner);
      return fetch.apply(request);
    }
    sessions.put(owner, session);
    return fetch.apply(request).thenApply(session::abridge);
  }

  private static CompletableFuture<FetchResponseData> refuse(short code) {
    return completedFuture(new FetchResponseData().setErrorCode(code));
  }
}
