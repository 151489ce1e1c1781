package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.internal.UserHistory;
import dev.quorumlog.internal.UserVersion;
import java.util.Comparator;

/** Tells which of two accounts of a user is the later, across {@code cluster recover}. */
public final class UserVersions {
  /** The replicated format from which changes to users have versions. */
  public static final int FORMAT = 2;

  public static final Comparator<UserVersion> ORDER =
      Comparator.comparingInt(UserVersion::getGeneration)
          .thenComparingLong(UserVersion::getSequence);

  private UserVersions() {}

  /** Whether the user has been changed again since the recovery that cut that version off. */
  public static boolean isOvertaken(UserVersion offered, UserHistory known) {
    return known.getVersion().getGeneration() > offered.getGeneration();
  }

  /** Whether a version holds a change that the history lacks. */
  public static boolean isNews(UserVersion offered, UserHistory known) {
    return ORDER.compare(
            offered, isOvertaken(offered, known) ? known.getBaseVersion() : known.getVersion())
        > 0;
  }
}
