package dev.quorumlog.records;

import dev.quorumlog.records.ConsumerProtocol.Assignment;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Kafka's {@code range} strategy: each topic is cut into one run of partitions a subscriber. */
public final class RangeAssignor {
  /** The name under which a member offers this strategy when it joins. */
  public static final String NAME = "range";

  /** Static members go first, by instance id, so that a restart gives them the same partitions. */
  private static final Comparator<Member> ORDER =
      Comparator.comparing(Member::instanceId, Comparator.nullsLast(Comparator.naturalOrder()))
          .thenComparing(Member::memberId);

  private RangeAssignor() {}

  /** A member of the group, with its {@code group.instance.id} if it is static. */
  public record Member(String memberId, @Nullable String instanceId, List<String> topics) {}

  /**
   * Returns an assignment for every member, by member id. A topic that {@code partitionCounts}
   * lacks is given to nobody.
   */
  public static SortedMap<String, Assignment> assign(
      Collection<Member> members, Map<String, Integer> partitionCounts) {
    SortedMap<String, Assignment> assignments = new TreeMap<>();
    SortedMap<String, Integer> subscribers = new TreeMap<>();
    for (Member member : members) {
      member.topics().stream().distinct().forEach(name -> subscribers.merge(name, 1, Integer::sum));
    }
    SortedMap<String, Integer> served = new TreeMap<>();
    for (Member member : members.stream().sorted(ORDER).toList()) {
      SortedMap<String, List<Integer>> share = new TreeMap<>();
      for (String topic : member.topics().stream().distinct().toList()) {
        int rank = served.merge(topic, 1, Integer::sum) - 1;
        List<Integer> run =
            run(rank, subscribers.getOrDefault(topic, 1), partitionCounts.getOrDefault(topic, 0));
        if (!run.isEmpty()) {
          share.put(topic, run);
        }
      }
      assignments.put(member.memberId(), Assignment.of(share));
    }
    return assignments;
  }

  private static List<Integer> run(int rank, int subscribers, int partitions) {
    int each = partitions / subscribers;
    int extra = partitions % subscribers;
    int first = rank * each + Math.min(rank, extra);
    return IntStream.range(first, first + each + (rank < extra ? 1 : 0)).boxed().toList();
  }
}
