package dev.quorumlog.raft.quorum;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Sets;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Quorum arithmetic, over every subset of up to five replicas. */
class QuorumTest {
  private static final ImmutableSortedSet<ReplicaId> ALL =
      IntStream.rangeClosed(1, 5)
          .mapToObj(broker -> new ReplicaId(broker, broker, 0))
          .collect(ImmutableSortedSet.toImmutableSortedSet(Comparator.naturalOrder()));
  private static final List<ImmutableSortedSet<ReplicaId>> SUBSETS =
      Sets.powerSet(ALL).stream().map(ImmutableSortedSet::copyOf).toList();
  private static final List<ImmutableSortedSet<ReplicaId>> GROUPS =
      SUBSETS.stream().filter(subset -> !subset.isEmpty()).toList();

  @Test
  void everyMajorityThatCommitsMeetsEveryOneThatElects() {
    for (var voters : GROUPS) {
      assertSafe(new Quorum.Majority(voters), new Quorum.Majority(voters));
    }
  }

  @Test
  void aJointQuorumMeetsBothOfItsHalves() {
    for (var outgoing : GROUPS) {
      for (var incoming : GROUPS) {
        var joint = new Quorum.Joint(new Quorum.Majority(outgoing), new Quorum.Majority(incoming));
        for (Quorum half : List.of(joint.outgoing(), joint.incoming())) {
          assertSafe(joint, half);
          assertSafe(half, joint);
        }
      }
    }
  }

  @Test
  void theInSyncRuleCommitsOnlyWithTheWholeSet() {
    for (var inSync : SUBSETS) {
      for (var holders : SUBSETS) {
        assertThat(commits(new Quorum.InSync(ALL), holders, inSync))
            .isEqualTo(!inSync.isEmpty() && holders.containsAll(inSync));
      }
    }
  }

  @Test
  void survivorsAreSaidToSufficeOnlyIfTheyMeetEverySetThatCommits() {
    for (var voters : GROUPS) {
      var majority = new Quorum.Majority(voters);
      var inSync = new Quorum.InSync(ALL);
      for (Quorum quorum : List.of(majority, inSync, new Quorum.Joint(majority, inSync))) {
        for (var survivors : SUBSETS) {
          boolean othersCouldCommit = commits(quorum, Sets.difference(ALL, survivors), voters);
          assertThat(quorum.isMetBy(survivors::contains, voters) && othersCouldCommit).isFalse();
        }
      }
    }
  }

  @Test
  void aMajorityReachesTheHighestValueThatMoreThanHalfHave() {
    Random random = new Random(1);
    for (int round = 0; round < 1000; round++) {
      var voters = GROUPS.get(random.nextInt(GROUPS.size()));
      long[] values = random.longs(ALL.size() + 1, 0, 6).toArray();

      long reached = new Quorum.Majority(voters).reached(id -> values[id.broker()], List.of());

      long atLeast = voters.stream().filter(id -> values[id.broker()] >= reached).count();
      long above = voters.stream().filter(id -> values[id.broker()] > reached).count();
      assertThat(2 * atLeast).isGreaterThan(voters.size());
      assertThat(2 * above).isLessThanOrEqualTo(voters.size());
    }
  }

  @Test
  void aGroupWithNoVotersDecidesNothing() {
    Quorum nobody = new Quorum.Majority(ImmutableSortedSet.of());

    assertThat(nobody.isElectedBy(voter -> true)).isFalse();
    assertThat(nobody.reached(voter -> 1, List.of())).isZero();
  }

  /** No set may commit while all the others may elect. */
  private static void assertSafe(Quorum committing, Quorum electing) {
    for (var holders : SUBSETS) {
      if (commits(committing, holders, Set.of())) {
        assertThat(electing.isElectedBy(voter -> !holders.contains(voter))).isFalse();
      }
    }
  }

  private static boolean commits(Quorum quorum, Set<ReplicaId> holders, Set<ReplicaId> inSync) {
    return quorum.reached(replica -> holders.contains(replica) ? 1 : 0, inSync) == 1;
  }
}
