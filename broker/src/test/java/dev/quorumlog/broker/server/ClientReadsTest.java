package dev.quorumlog.broker.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;

class ClientReadsTest {
  @Test
  void aReadWaitsUntilTheListenerHasCaughtUpWithThoseBeforeIt() {
    Deque<Runnable> listener = new ArrayDeque<>();
    var reads = new ClientReads(100, List.<Executor>of(Runnable::run, listener::add));
    List<Runnable> started = new ArrayList<>();
    for (int count = 0; count < 5; count++) {
      reads.start(50, started::add);
    }

    started.get(0).run();
    assertThat(started).hasSize(2);

    listener.remove().run();
    assertThat(started).hasSize(3);
  }
}
