package dev.quorumlog.broker.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

class ClientReadsTest {
  @Test
  void aReadWaitsUntilTheDoorHasCaughtUpWithThoseBeforeIt() {
    Deque<Runnable> door = new ArrayDeque<>();
    var reads = new ClientReads(100, List.<Executor>of(Runnable::run, door::add));
    List<Runnable> started = new ArrayList<>();
    for (int count = 0; count < 5; count++) {
      reads.start(50, started::add);
    }

    started.get(0).run();
    assertThat(started).hasSize(2);

    door.remove().run();
    assertThat(started).hasSize(3);
  }
}
