package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.internal.AcquireRequest;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The share sessions of one connection. As in Kafka, a session ends with its connection, and the
 * records that it held are released. So a worker that is killed costs no wait for its locks.
 */
public final class ShareSessions {
  /** A stock client has one. */
  public static final int MAX_SESSIONS = 16;

  /** What a client has told a broker once, and does not repeat. */
  public static final class Session {
    public final Set<AcquireRequest.Wanted> partitions = new LinkedHashSet<>();

    private final AcquireRequest identity;
    private int epoch = 1;

    private Session(String group, String memberId) {
      identity =
          AcquireRequest.newBuilder()
              .setGroup(group)
              .setMemberId(memberId)
              .setLockId(ThreadLocalRandom.current().nextLong() | 1)
              .build();
    }

    /** Takes a request's epoch, if it is the next. */
    public boolean advance(int given) {
      if (given != epoch) {
        return false;
      }
      epoch = epoch == Integer.MAX_VALUE ? 1 : epoch + 1;
      return true;
    }

    public AcquireRequest.Builder newRequest() {
      return identity.toBuilder();
    }
  }

  private final Map<List<String>, Session> sessions = new HashMap<>();
  private final Consumer<AcquireRequest> send;

  public ShareSessions(Consumer<AcquireRequest> send) {
    this.send = send;
  }

  /** Replaces the member's session; null if the connection has too many. */
  public @Nullable Session open(String group, String memberId) {
    Optional.ofNullable(remove(group, memberId)).ifPresent(this::release);
    return sessions.size() >= MAX_SESSIONS
        ? null
        : sessions.computeIfAbsent(List.of(group, memberId), key -> new Session(group, memberId));
  }

  public @Nullable Session find(String group, String memberId) {
    return sessions.get(List.of(group, memberId));
  }

  public @Nullable Session remove(String group, String memberId) {
    return sessions.remove(List.of(group, memberId));
  }

  public void close() {
    sessions.values().forEach(this::release);
    sessions.clear();
  }

  /** If it fails, the locks run out. */
  private void release(Session session) {
    send.accept(session.newRequest().setClose(true).build());
  }
}
