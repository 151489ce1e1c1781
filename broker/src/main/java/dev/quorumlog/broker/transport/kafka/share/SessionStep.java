package dev.quorumlog.broker.transport.kafka.share;

import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.ShareSessions;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * What a request's epoch does to its share session.
 *
 * @param session null if the request is refused, with that code and message
 */
record SessionStep(ShareSessions.@Nullable Session session, short code, String message) {
  static final int OPEN = 0;
  static final int CLOSE = -1;

  static SessionStep of(
      Exchange exchange, @Nullable String group, @Nullable String member, int epoch) {
    if (group == null || member == null || member.isEmpty()) {
      return refused(Codes.of(ErrorCode.INVALID_REQUEST), "Give a group id and a member id.");
    }
    ShareSessions sessions = exchange.shareSessions();
    ShareSessions.Session session =
        switch (epoch) {
          case OPEN -> sessions.open(group, member);
          case CLOSE -> sessions.remove(group, member);
          default -> sessions.find(group, member);
        };
    if (session == null) {
      return epoch == OPEN
          ? refused(
              Codes.SHARE_SESSION_LIMIT_REACHED,
              "A connection holds at most " + ShareSessions.MAX_SESSIONS + " share sessions.")
          : refused(Codes.SHARE_SESSION_NOT_FOUND, "The member has no session on this connection.");
    }
    return epoch == OPEN || epoch == CLOSE || session.advance(epoch)
        ? new SessionStep(session, Codes.NONE, "")
        : refused(
            Codes.INVALID_SHARE_SESSION_EPOCH, "Epoch " + epoch + " is not the session's next.");
  }

  /** Comes before all else, so that nobody gets a session without the right. Null if it is held. */
  static @Nullable Refusal checkRight(Exchange exchange, @Nullable String group) {
    return group == null
        ? null
        : exchange.check(AclRule.Operation.READ, AclRule.Resource.GROUP, group);
  }

  /** Whether a refusal is of the request as a whole, and not of each of its partitions. */
  static boolean isOfWholeRequest(Refusal refusal) {
    return refusal.getCode() == ErrorCode.GROUP_AUTHORIZATION_FAILED;
  }

  private static SessionStep refused(short code, String message) {
    return new SessionStep(null, code, message);
  }
}
