package dev.quorumlog.broker.service.doctor;

import com.google.common.base.CharMatcher;
import com.google.common.base.Joiner;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;
import java.util.stream.Collectors;

/** The wording that findings share. */
final class Findings {
  private static final int MAX_LISTED = 5;

  private Findings() {}

  static Finding of(Finding.Kind kind, String problem, String fix) {
    return Finding.newBuilder().setKind(kind).setProblem(problem).setFix(fix).build();
  }

  /** "orders-0, orders-3", cut short if there are many. */
  static String name(TopicInfo topic, List<PartitionInfo> partitions) {
    String listed =
        partitions.stream()
            .limit(MAX_LISTED)
            .map(partition -> topic.getName() + "-" + partition.getPartition())
            .collect(Collectors.joining(", "));
    return partitions.size() > MAX_LISTED
        ? listed + " and " + (partitions.size() - MAX_LISTED) + " more"
        : listed;
  }

  static String alter(TopicInfo topic, String options) {
    return onTopic("topic alter", topic, "", options);
  }

  /**
   * Names hold nothing that a shell would read, but one that begins with a dash looks like a flag.
   */
  static String onTopic(String command, TopicInfo topic, String partition, String options) {
    String arguments = (topic.getName() + " " + partition).strip();
    return "quorumlog "
        + command
        + " "
        + (arguments.startsWith("-") ? options + " -- " + arguments : arguments + " " + options);
  }

  /** Any client may choose an id, and an operator pastes this into a shell. */
  static String lastArgument(String id, String listingCommand) {
    if (id.matches("\\w[\\w.-]*")) {
      return id;
    }
    return CharMatcher.javaIsoControl().matchesAnyOf(id)
        ? "ID  # from: " + listingCommand
        : "-- '" + id.replace("'", "'\\''") + "'";
  }

  static String start(String which) {
    return "quorumlog broker run --config FILE  # " + which;
  }

  static String commas(List<Integer> brokers) {
    return Joiner.on(',').join(brokers);
  }
}
