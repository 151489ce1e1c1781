package dev.quorumlog.it.chaos;

import dev.quorumlog.it.chaos.Plan.Strike;
import dev.quorumlog.it.history.History;
import java.nio.file.Path;
import java.util.List;

/** How a chaos run went. Times are on the history's clock. */
record Run(
    String command,
    Path directory,
    History history,
    List<Round> rounds,
    long repairs,
    List<String> problems) {
  /** A strike, and when it began. */
  record Struck(Strike strike, long atMicros) {}

  /**
   * Strikes last until the mending. The cluster is healed once all is in sync and clients go on.
   */
  record Round(List<Struck> strikes, long mendedMicros, long healedMicros) {
    double secondsToHeal() {
      return (healedMicros - mendedMicros) / 1e6;
    }
  }

  List<Struck> strikes() {
    return rounds.stream().flatMap(round -> round.strikes.stream()).toList();
  }
}
