package dev.quorumlog.client;

import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionInfo;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Where each partition of one topic is served. Any thread reads it; {@link Routes} changes it. */
record TopicRoutes(String name, long id, int maxMessageBytes, AtomicReferenceArray<Route> routes) {
  /**
   * Where to send a partition's requests.
   *
   * @param leads false for a survivor that only serves what it knows to be committed
   */
  record Route(int broker, int epoch, boolean leads) {
    static final Route UNKNOWN = new Route(Brokers.NONE, -1, false);

    static Route of(PartitionInfo info) {
      if (info.hasLeader()) {
        return new Route(info.getLeader(), info.getLeaderEpoch(), true);
      }
      int broker = info.hasServedBy() ? info.getServedBy() : Brokers.NONE;
      return new Route(broker, info.getLeaderEpoch(), false);
    }

    boolean isKnown() {
      return broker != Brokers.NONE;
    }
  }

  int partitionCount() {
    return routes.length();
  }

  Route route(int partition) {
    return partition < routes.length() ? routes.get(partition) : Route.UNKNOWN;
  }

  void set(int partition, Route route) {
    if (partition < routes.length()) {
      routes.set(partition, route);
    }
  }

  QuorumlogException noSuchPartition(int partition) {
    return new QuorumlogException(
        ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
        "topic '" + name + "' has partitions 0 to " + (partitionCount() - 1) + ", not " + partition,
        false);
  }
}
