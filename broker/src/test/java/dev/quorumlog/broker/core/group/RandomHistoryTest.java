package dev.quorumlog.broker.core.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.broker.core.group.Stage.Client;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.JoinGroupResponse;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Members come and go at random, while the table stalls, fails and changes leader. */
class RandomHistoryTest {
  private static final int MEMBERS = 4;

  private final Stage stage = new Stage();
  private final Client[] clients = new Client[MEMBERS];
  private final List<Answer<JoinGroupResponse>> joins = new ArrayList<>();
  private final List<Answer<?>> others = new ArrayList<>();

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 100));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void noGenerationHasTwoLeadersEveryCallIsAnsweredAndTheGroupRecovers(int seed) {
    Random random = new Random(seed);
    Arrays.setAll(clients, this::process);
    joins.add(clients[0].join());
    for (int step = 0; step < 300; step++) {
      act(random, random.nextInt(MEMBERS));
    }
    stage.releaseTable();
    stage.pass(2 * Stage.REBALANCE + Stage.SESSION);

    assertThat(joins).noneMatch(Answer::isPending);
    assertThat(others).noneMatch(Answer::isPending);
    Map<Integer, Set<String>> leaders = new TreeMap<>();
    for (Answer<JoinGroupResponse> join : joins) {
      if (join.error() == ErrorCode.NONE) {
        // A static leader that restarts has a new id with the same beginning.
        String leader = join.get().getLeaderId().replaceFirst("^(static\\d).*", "$1");
        leaders.computeIfAbsent(join.get().getGeneration(), unseen -> new TreeSet<>()).add(leader);
      }
    }
    assertThat(leaders.values()).isNotEmpty().allMatch(ids -> ids.size() == 1);

    Client last = stage.client("last");
    stage.form(last);
    assertThat(last.joined().getMembersCount()).isEqualTo(1);
    assertThat(leaders.keySet()).allMatch(old -> old < last.joined().getGeneration());
  }

  private void act(Random random, int index) {
    Client client = clients[index];
    switch (random.nextInt(16)) {
      case 0, 1, 2, 3 -> joins.add(client.join());
      case 4, 5, 6 -> others.add(client.sync());
      case 7 -> others.add(client.heartbeat());
      case 8 -> others.add(client.commit(index));
      case 9 -> clients[index] = process(index);
      case 10 -> stage.pass(random.nextInt(Stage.SESSION));
      case 11 -> stage.holdTable();
      case 12 -> stage.releaseTable();
      case 13 -> stage.table.finishOne();
      case 14 -> stage.table.refuseAll(ErrorCode.REQUEST_TIMED_OUT);
      default -> stage.failOver();
    }
  }

  private Client process(int index) {
    Client client = stage.client("client" + index);
    return index % 2 == 0 ? client : client.asInstance("static" + index);
  }
}
