package dev.quorumlog.it.history;

import dev.quorumlog.it.history.Anomaly.Kind;
import dev.quorumlog.it.history.Event.Commit;
import dev.quorumlog.it.history.Event.Committed;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;

/** Checks one group's committed offset for one partition. */
final class CommitChecker {
  private record Key(String group, Partition partition) {}

  /** From this time on, the committed offset is known to have reached this value. */
  private record Floor(long sinceMicros, long offset, Event proof) {}

  private final List<Floor> floors = new ArrayList<>();
  private final List<Committed> answers = new ArrayList<>();
  private final Set<Long> possible = new HashSet<>(Set.of(-1L));
  private final Set<Long> uncertain = new HashSet<>();

  static List<Anomaly> check(History history) {
    var checkers = new LinkedHashMap<Key, CommitChecker>();
    for (Commit commit : history.all(Commit.class)) {
      checkers
          .computeIfAbsent(new Key(commit.group(), commit.partition()), key -> new CommitChecker())
          .add(commit);
    }
    for (Committed answer : history.all(Committed.class)) {
      checkers
          .computeIfAbsent(new Key(answer.group(), answer.partition()), key -> new CommitChecker())
          .add(answer);
    }
    return checkers.values().stream().flatMap(checker -> checker.anomalies().stream()).toList();
  }

  private void add(Commit commit) {
    if (commit.outcome() != Outcome.REFUSED) {
      possible.add(commit.offset());
    }
    if (commit.outcome() == Outcome.UNKNOWN) {
      uncertain.add(commit.offset());
    }
    if (commit.outcome() == Outcome.DONE) {
      floors.add(new Floor(commit.endMicros(), commit.offset(), commit));
    }
  }

  private void add(Committed answer) {
    answers.add(answer);
    floors.add(new Floor(answer.endMicros(), answer.offset(), answer));
  }

  private List<Anomaly> anomalies() {
    floors.sort(Comparator.comparingLong(Floor::sinceMicros));
    answers.sort(Comparator.comparingLong(Committed::startMicros));
    var found = new ArrayList<Anomaly>();
    Floor highest = null;
    int next = 0;
    for (Committed answer : answers) {
      while (next < floors.size() && floors.get(next).sinceMicros < answer.startMicros()) {
        Floor floor = floors.get(next++);
        if (highest == null || floor.offset > highest.offset) {
          highest = floor;
        }
      }
      if (!possible.contains(answer.offset())) {
        found.add(new Anomaly(Kind.COMMIT_NEVER_MADE, answer.toString()));
      }
      // A commit whose outcome is unknown may take effect after later ones.
      if (highest != null
          && answer.offset() < highest.offset
          && !uncertain.contains(answer.offset())) {
        found.add(new Anomaly(Kind.COMMIT_WENT_BACK, highest.proof + " and then " + answer));
      }
    }
    return found;
  }
}
