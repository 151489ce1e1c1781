package dev.quorumlog.broker.sim;

import java.util.ArrayList;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * A consumer group on one topic, whose members come and go and change between the classic and the
 * consumer protocol. It checks that no partition has two owners.
 */
final class GroupMembers {
  private final SimCluster cluster;
  private final SimTopic topic;
  private final List<MemberClient> members = new ArrayList<>();

  GroupMembers(SimCluster cluster, Dice dice, SimTopic topic) {
    this.cluster = cluster;
    this.topic = topic;
    int classicPercent = dice.oneOf(0, 30, 70);
    for (int left = dice.between(2, 4); left > 0; left--) {
      members.add(new MemberClient(cluster, dice.fork(), this, topic, classicPercent));
    }
  }

  void start() {
    members.forEach(MemberClient::start);
  }

  void stop() {
    members.forEach(MemberClient::stop);
  }

  /** Whether every partition is read, and no member reads two more than another. */
  boolean isBalanced(List<SimPartition> surviving) {
    // `cluster recover` may have gone back to before the topic was made.
    long partitions = surviving.stream().filter(each -> each.topic() == topic).count();
    IntSummaryStatistics counts =
        members.stream().mapToInt(member -> member.surelyOwned().size()).summaryStatistics();
    return topic.mayBeDeleted
        || (counts.getSum() == partitions && counts.getMax() - counts.getMin() <= 1);
  }

  void checkOwners() {
    SortedSet<Integer> owned = new TreeSet<>();
    for (MemberClient member : members) {
      for (int partition : member.surelyOwned()) {
        if (!owned.add(partition) && !cluster.mayBeRecovered()) {
          throw new Violation("no partition has two owners", toString());
        }
      }
    }
  }

  @Override
  public String toString() {
    return topic + " is read by " + members;
  }
}
