package dev.quorumlog.broker.core.assignment;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import dev.quorumlog.broker.core.assignment.Assigning.Source;
import dev.quorumlog.broker.core.assignment.Assigning.Subscriber;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AssigningTest {
  private final Map<String, Source> topics = new TreeMap<>();
  private final List<Subscriber> members = new ArrayList<>();

  @Test
  void aJoinMovesOnlyWhatTheNewcomerNeeds() {
    topic("a", 30);
    topic("b", 30);
    IntStream.range(0, 19).forEach(member -> join("a", "b"));
    assign(Assignor.UNIFORM);

    join("a", "b");
    assertThat(assign(Assignor.UNIFORM)).isEqualTo(3);
    assertThat(members).allMatch(member -> member.held().size() == 3);

    members.remove(4);
    assertThat(assign(Assignor.UNIFORM)).isEqualTo(3);
  }

  @Test
  void aNewcomerGetsSomeOfEachTopic() {
    topic("busy", 6);
    topic("idle", 6);
    join("busy", "idle");
    assign(Assignor.UNIFORM);
    join("busy", "idle");
    assign(Assignor.UNIFORM);

    assertThat(indexes(1, "busy")).hasSize(3);
  }

  @Test
  void rangeKeepsEqualNumbersTogetherAndMovesFew() {
    topic("orders", 12);
    topic("payments", 12);
    IntStream.range(0, 3).forEach(member -> join("customers", "orders", "payments"));
    assign(Assignor.RANGE);

    members.add(0, new Subscriber(members.get(0).topics(), new TreeSet<>(), new TreeSet<>()));
    assertThat(assign(Assignor.RANGE)).isEqualTo(6);
    topics.put("customers", new Source(-1, "customers", 12));
    assertThat(assign(Assignor.RANGE)).as("only the new topic's").isEqualTo(12);
    for (int member = 0; member < 4; member++) {
      assertThat(indexes(member, "orders"))
          .hasSize(3)
          .isEqualTo(indexes(member, "payments"))
          .isEqualTo(indexes(member, "customers"));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"UNIFORM", "RANGE"})
  void anyGroupGetsEachPartitionOnceAndEvenlyAndThenStaysAsItIs(Assignor assignor) {
    Random random = new Random(assignor.ordinal());
    for (int round = 0; round < 400; round++) {
      topic("t" + random.nextInt(6), 1 + random.nextInt(12));
      if (members.size() > random.nextInt(16)) {
        members.remove(random.nextInt(members.size()));
      }
      join(random.ints(random.nextInt(7), 0, 7).mapToObj(n -> "t" + n).toArray(String[]::new));
      assign(assignor);

      assertThat(members.stream().flatMap(member -> member.held().stream()))
          .doesNotHaveDuplicates()
          .hasSize(
              topics.values().stream()
                  .filter(t -> members.stream().anyMatch(m -> m.topics().contains(t.name())))
                  .mapToInt(Source::partitions)
                  .sum());
      for (int one = 0; one < members.size(); one++) {
        for (Part part : members.get(one).held()) {
          assertThat(members.get(one).topics()).contains(part.topic());
          for (int other = 0; other < members.size(); other++) {
            if (members.get(other).topics().contains(part.topic())) {
              assertThat(weight(assignor, one, part) - weight(assignor, other, part)).isLessThan(2);
            }
          }
        }
      }
      assertThat(assign(assignor)).as("moved by a second run in round %d", round).isZero();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"UNIFORM", "RANGE"})
  void aThousandMembersOnTenThousandPartitionsAreAssignedInSmallSlices(Assignor assignor) {
    IntStream.range(0, 10).forEach(topic -> topic("t" + topic, 1_000));
    IntStream.range(0, 1_000).forEach(member -> join(topics.keySet().toArray(String[]::new)));

    Assigning run = new Assigning(assignor, members, topics::get);
    int total = 0;
    while (!run.isDone()) {
      int cost = run.run(1_000);
      assertThat(cost).isLessThan(11_100);
      total += cost;
    }

    assertThat(total).isLessThan(100_000);
    assertThat(run.targets()).allMatch(target -> target.size() == 10);
  }

  private int weight(Assignor assignor, int member, Part part) {
    return assignor == Assignor.RANGE
        ? indexes(member, part.topic()).size()
        : members.get(member).held().size();
  }

  private List<Integer> indexes(int member, String topic) {
    return members.get(member).held().stream()
        .filter(part -> part.topic().equals(topic))
        .map(Part::index)
        .toList();
  }

  private void topic(String name, int partitions) {
    topics.put(name, new Source(name.hashCode(), name, partitions));
  }

  private void join(String... names) {
    members.add(new Subscriber(List.of(names), new TreeSet<>(), new TreeSet<>()));
  }

  /** Lets the members take their targets, forgets those, and returns how many partitions moved. */
  private int assign(Assignor assignor) {
    Assigning run = new Assigning(assignor, List.copyOf(members), topics::get);
    while (!run.isDone()) {
      run.run(7);
    }
    int moved = 0;
    for (int index = 0; index < members.size(); index++) {
      SortedSet<Part> target = run.targets().get(index);
      moved += Sets.difference(target, members.get(index).held()).size();
      members.set(index, new Subscriber(members.get(index).topics(), target, new TreeSet<>()));
    }
    return moved;
  }
}
