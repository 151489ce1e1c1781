package dev.quorumlog.broker.core.metadata;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import java.util.List;

/** How many replicas each broker is assigned, and of how many it is the preferred leader. */
public final class BrokerLoads {
  private final Multiset<Integer> replicas = LinkedHashMultiset.create();
  private final Multiset<Integer> leaders = LinkedHashMultiset.create();

  public int replicas(int broker) {
    return replicas.count(broker);
  }

  public int leaders(int broker) {
    return leaders.count(broker);
  }

  /** Counts an assignment in (1) or out (-1). */
  public void add(List<Integer> assignment, int sign) {
    for (int broker : assignment) {
      replicas.setCount(broker, replicas.count(broker) + sign);
    }
    if (!assignment.isEmpty()) {
      leaders.setCount(assignment.get(0), leaders.count(assignment.get(0)) + sign);
    }
  }

  /** A copy to plan with. */
  public BrokerLoads copy() {
    BrokerLoads copy = new BrokerLoads();
    copy.replicas.addAll(replicas);
    copy.leaders.addAll(leaders);
    return copy;
  }
}
