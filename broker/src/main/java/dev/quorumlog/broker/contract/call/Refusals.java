package dev.quorumlog.broker.contract.call;

import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;

/** Makes refusals. */
public final class Refusals {
  private static final int MAX_QUOTED_CHARS = 260;

  private Refusals() {}

  /** A refusal of something that definitely did not happen. */
  public static Refusal of(ErrorCode code, String message) {
    return Refusal.newBuilder().setCode(code).setMessage(message).build();
  }

  /** The end of a write that may or may not have happened. */
  public static Refusal uncertain(ErrorCode code, String message) {
    return of(code, message).toBuilder().setMayHaveBeenWritten(true).build();
  }

  /** The refusal for a topic that does not exist. */
  public static Refusal unknownTopic(String name) {
    return of(
        ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
        "There is no topic " + quote(name) + ". `quorumlog topic list` shows those that exist.");
  }

  /** The same for a topic that was asked for by that id or, if the id is 0, that name. */
  public static Refusal unknownTopic(String name, long id) {
    return id != 0
        ? of(ErrorCode.UNKNOWN_TOPIC_ID, "No topic has the id " + Long.toUnsignedString(id) + ".")
        : unknownTopic(name);
  }

  /** For an item that is in order, in a call that is all or nothing. */
  public static Refusal notAttempted() {
    return of(ErrorCode.OPERATION_NOT_ATTEMPTED, "Another item of the call was refused.");
  }

  /** For a Kafka call that may be a delayed copy. Its connection is closed instead of answered. */
  public static Refusal overtakenConnection() {
    return of(ErrorCode.NETWORK_EXCEPTION, "The client may have retried over a newer connection.");
  }

  /** The refusal for a read that the disk failed, and that may work the next time. */
  public static Refusal failedRead() {
    return of(ErrorCode.KAFKA_STORAGE_ERROR, "The broker could not read its disk. Try again.");
  }

  /** The refusal for bytes that must not enter a log. */
  public static Refusal invalidBatch(InvalidBatchException cause) {
    ErrorCode code =
        switch (cause.kind()) {
          case CORRUPT -> ErrorCode.CORRUPT_MESSAGE;
          case INVALID -> ErrorCode.INVALID_RECORD;
          case UNSUPPORTED_FORMAT -> ErrorCode.UNSUPPORTED_FOR_MESSAGE_FORMAT;
          case TOO_LARGE -> ErrorCode.MESSAGE_TOO_LARGE;
        };
    return of(code, "The batch is refused: " + cause.getMessage() + ".");
  }

  /** For a feature that a node of an earlier release would not understand. */
  public static Refusal untilUpgraded(String feature) {
    return of(
        ErrorCode.UNSUPPORTED_VERSION,
        feature
            + " can be used once every node has been upgraded. `quorumlog cluster status` shows each node's version.");
  }

  /** The refusal for a number that is none of the values of {@code Acks}. */
  public static Refusal unknownAcks() {
    return of(ErrorCode.INVALID_REQUIRED_ACKS, "acks must be ACKS_ALL, ACKS_LEADER or ACKS_NONE.");
  }

  /** The same for {@code Isolation}. */
  public static Refusal unknownIsolation() {
    return of(ErrorCode.INVALID_REQUEST, "isolation must be READ_COMMITTED or READ_UNCOMMITTED.");
  }

  /** The result of a write that was refused. */
  public static WriteResult.Builder ofWrite(Refusal refusal) {
    return WriteResult.newBuilder().setRefusal(refusal).setBaseOffset(-1).setLogAppendTime(-1);
  }

  /** The answer to a query for an offset that was refused. */
  public static OffsetAnswer ofQuery(Refusal refusal) {
    return OffsetAnswer.newBuilder()
        .setRefusal(refusal)
        .setOffset(-1)
        .setTimestamp(-1)
        .setLeaderEpoch(-1)
        .build();
  }

  /** A user's text, made safe and short enough for a one-line message. */
  public static String quote(String text) {
    StringBuilder quoted = new StringBuilder("'");
    text.codePoints()
        .limit(MAX_QUOTED_CHARS)
        .forEach(
            point -> {
              if (Character.isISOControl(point)) {
                quoted.append(String.format("\\x%02x", point));
              } else {
                quoted.appendCodePoint(point);
              }
            });
    boolean cut = text.codePointCount(0, text.length()) > MAX_QUOTED_CHARS;
    return quoted.append(cut ? "...'" : "'").toString();
  }
}
