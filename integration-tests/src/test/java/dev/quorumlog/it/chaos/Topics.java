package dev.quorumlog.it.chaos;

import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.load.Workload;
import java.util.List;
import java.util.Locale;

/** The topics of a chaos run: one for each profile, and some with retention or compaction. */
final class Topics {
  private static final long RETENTION_BYTES = 256 << 10;
  private static final String RETAINED = "n2-m1-retained";
  private static final String N2_COMPACTED = "n2-m1-compacted";
  private static final String N3_COMPACTED = "n3-m2-compacted";

  private static final long SMALL_RETENTION_BYTES = 32 << 10;
  private static final String TRANSACTIONS_RETAINED = "n3-m2-retained";

  /** Those that transactions write to as well. The others' offsets must stay dense. */
  static final List<Partition> TRANSACTIONAL =
      List.of(
          new Partition("n3-m2", 0),
          new Partition("n3-m2", 1),
          new Partition("n3-m1", 0),
          new Partition("n2-m1", 0),
          new Partition(TRANSACTIONS_RETAINED, 0),
          new Partition(N3_COMPACTED, 0));

  /** Those that leave a broker to move to. */
  static final List<Partition> MOVABLE =
      List.of(
          new Partition("n2-m1", 0),
          new Partition("n2-m1", 1),
          new Partition(RETAINED, 0),
          new Partition(N2_COMPACTED, 0));

  private Topics() {}

  /** Makes them, and gives a workload over them that has no clients yet. */
  static Workload create(Cluster cluster) {
    String retention = "retention.bytes=" + RETENTION_BYTES;
    cluster.createTopic("n3-m2", "1:2:3,2:3:1,3:1:2", "min.insync.replicas=2");
    cluster.createTopic("n3-m1", "2:3:1,3:1:2", "min.insync.replicas=1");
    cluster.createTopic("n2-m1", "1:2,3:2", "min.insync.replicas=1");
    cluster.createTopic("n1-m1", Integer.toString(Plan.KEEPER), "min.insync.replicas=1");
    cluster.createTopic(RETAINED, "2:3", "min.insync.replicas=1", retention);
    cluster.createTopic(N2_COMPACTED, "3:1", "min.insync.replicas=1", "cleanup.policy=compact");
    cluster.createTopic(N3_COMPACTED, "1:3:2", "min.insync.replicas=2", "cleanup.policy=compact");
    cluster.createTopic(
        TRANSACTIONS_RETAINED,
        "3:2:1",
        "min.insync.replicas=2",
        "retention.bytes=" + SMALL_RETENTION_BYTES);
    var load =
        new Workload(
            cluster,
            "n3-m2",
            "n3-m1",
            "n2-m1",
            "n1-m1",
            RETAINED,
            TRANSACTIONS_RETAINED,
            N2_COMPACTED,
            N3_COMPACTED);
    load.history()
        .add(
            new Event.Cleaned(
                new Partition(TRANSACTIONS_RETAINED, 0), SMALL_RETENTION_BYTES, false));
    load.history().add(new Event.Cleaned(new Partition(RETAINED, 0), RETENTION_BYTES, false));
    load.history().add(new Event.Cleaned(new Partition(N2_COMPACTED, 0), -1, true));
    load.history().add(new Event.Cleaned(new Partition(N3_COMPACTED, 0), -1, true));
    return load;
  }

  /**
   * Says how much retention and compaction took where no marker takes an offset, from a finished
   * history.
   */
  static String cleaned(History history) {
    return String.format(
        Locale.ROOT,
        "Retention removed %,d records, and compaction %,d.",
        removed(history, RETAINED),
        removed(history, N2_COMPACTED));
  }

  private static long removed(History history, String topic) {
    var offsets =
        history.all(Event.Stored.class).stream()
            .filter(record -> record.partition().topic().equals(topic))
            .mapToLong(Event.Stored::offset)
            .summaryStatistics();
    return offsets.getMax() + 1 - offsets.getCount();
  }
}
