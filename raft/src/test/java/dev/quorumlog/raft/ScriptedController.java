package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The controller's record of one group under the in-sync rule. */
final class ScriptedController {
  ImmutableSortedSet<ReplicaId> members;
  boolean down;
  boolean losesAnswers;

  private final Predicate<ReplicaId> isAlive;
  private final Deque<Runnable> answers = new ArrayDeque<>();
  private ReplicaId leader;
  private long term;
  private long version;

  ScriptedController(ImmutableSortedSet<ReplicaId> members, Predicate<ReplicaId> isAlive) {
    this.members = members;
    this.isAlive = isAlive;
  }

  boolean work() {
    boolean any = !answers.isEmpty();
    while (!answers.isEmpty()) {
      answers.remove().run();
    }
    return any;
  }

  Arbiter seenBy(ReplicaId caller) {
    return new Arbiter() {
      @Override
      public void sound(long handedOverInTerm, Consumer<Answer> then) {
        ask(() -> mayLead(handedOverInTerm), then);
      }

      @Override
      public void claim(long claimed, long handedOverInTerm, Consumer<Answer> then) {
        ask(() -> claimed > term && mayLead(handedOverInTerm) && grant(caller, claimed), then);
      }

      @Override
      public void setInSync(
          long inTerm, long expected, ImmutableSortedSet<ReplicaId> set, Consumer<Answer> then) {
        ask(() -> inTerm >= term && replace(caller, inTerm, expected, set), then);
      }

      private boolean mayLead(long handedOverInTerm) {
        boolean vacant = leader == null || leader.equals(caller) || !isAlive.test(leader);
        return members.contains(caller) && (vacant || handedOverInTerm == term);
      }

      private void ask(BooleanSupplier decide, Consumer<Answer> then) {
        if (!down && isAlive.test(caller)) {
          boolean accepted = decide.getAsBoolean();
          Answer answer = new Answer(accepted, term, members, version);
          if (!losesAnswers) {
            answers.add(() -> then.accept(answer));
          }
        }
      }
    };
  }

  private boolean grant(ReplicaId claimant, long claimed) {
    leader = claimant;
    term = claimed;
    version++;
    return true;
  }

  /** A leader that was elected by votes alone opens the record for its term. */
  private boolean replace(
      ReplicaId caller, long inTerm, long expected, ImmutableSortedSet<ReplicaId> set) {
    if (inTerm == term && expected != version) {
      return false;
    }
    members = set;
    return grant(caller, inTerm);
  }
}
