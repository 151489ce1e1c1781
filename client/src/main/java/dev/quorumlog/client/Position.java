package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * A place in a partition to go on from.
 *
 * @param offset the next offset to read
 * @param leaderEpoch of the record before it, or {@link #NO_EPOCH}. With it, the consumer notices
 *     if an unclean election has replaced that record.
 * @param metadata any note that the application commits with the offset
 */
public record Position(long offset, int leaderEpoch, String metadata) {
  public static final int NO_EPOCH = -1;

  public Position {
    checkArgument(offset >= 0, "an offset cannot be negative, as %s is", offset);
  }

  public static Position at(long offset) {
    return new Position(offset, NO_EPOCH, "");
  }
}
