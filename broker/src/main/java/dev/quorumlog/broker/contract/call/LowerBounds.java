package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;

/** For those who cannot pass on that an offset is only a lower bound. */
public final class LowerBounds {
  private LowerBounds() {}

  /** The answer, or a retriable refusal if records that the replica lacks could change it. */
  public static OffsetAnswer refuseIfUnsure(OffsetQuery.Kind asked, OffsetAnswer answer) {
    boolean unsure =
        switch (asked) {
          case LATEST, MAX_TIMESTAMP -> true;
          case TIMESTAMP -> answer.getOffset() < 0;
          case EARLIEST, END_OF_EPOCH, UNRECOGNIZED -> false;
        };
    if (!unsure || !answer.getIsLowerBound()) {
      return answer;
    }
    return answer.toBuilder()
        .setOffset(-1)
        .setRefusal(
            Refusals.of(
                ErrorCode.OFFSET_NOT_AVAILABLE,
                "The partition has no leader, so its end is not known. `quorumlog cluster doctor` says why."))
        .build();
  }

  /** The answer's offset; throws {@link RefusedException} if it is refused or unsure. */
  public static long sureOffset(OffsetQuery.Kind asked, OffsetAnswer answer) {
    OffsetAnswer sure = refuseIfUnsure(asked, answer);
    if (sure.hasRefusal()) {
      throw new RefusedException(sure.getRefusal());
    }
    return sure.getOffset();
  }
}
