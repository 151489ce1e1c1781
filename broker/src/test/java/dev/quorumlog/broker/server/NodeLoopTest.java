package dev.quorumlog.broker.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The node here is the list of what has happened to it. */
class NodeLoopTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
  private final SystemClock clock = new SystemClock();
  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final NodeLoop<List<String>> loop = new NodeLoop<>(thread, clock, failure::complete);
  private final List<String> seen = Collections.synchronizedList(new ArrayList<>());

  @AfterEach
  void stopThread() {
    thread.shutdownNow();
  }

  @Test
  void aHeartbeatOvertakesWorkThatWaits() {
    loop.work(
        node -> {
          node.add("first");
          loop.urgent(later -> later.add("heartbeat"));
        });
    loop.work(node -> node.add("second"));
    loop.urgent(node -> node.add("synced"));

    loop.start(seen, node -> Long.MAX_VALUE);

    await().atMost(PATIENCE).until(() -> seen.size() == 4);
    assertThat(seen).containsExactly("synced", "first", "heartbeat", "second");
  }

  @Test
  void callsPastTheLimitAreRefusedAndTheRestRunInOrder() {
    List<String> calls = IntStream.range(0, NodeLoop.MAX_CALLS).mapToObj(String::valueOf).toList();
    calls.forEach(call -> loop.call(node -> node.add(call)));

    assertThat(loop.call(node -> node.add("one too many"))).isFalse();

    loop.start(seen, node -> Long.MAX_VALUE);
    await().atMost(PATIENCE).until(() -> seen.size() == calls.size());
    assertThat(seen).isEqualTo(calls);
  }

  @Test
  void noInputIsLeftWaitingHoweverItRacesTheEndOfATurn() {
    loop.start(seen, node -> Long.MAX_VALUE);

    for (int i = 0; i < 2000; i++) {
      var ran = new CompletableFuture<Boolean>();
      loop.work(node -> ran.complete(true));
      assertThat(ran).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void anIdleNodeIsFlushedWhenItAsked() {
    long dueMillis = clock.nowMillis() + 50;
    var due = new CompletableFuture<Boolean>();

    loop.start(
        seen,
        node -> clock.nowMillis() >= dueMillis && due.complete(true) ? Long.MAX_VALUE : dueMillis);

    assertThat(due).succeedsWithin(PATIENCE);
  }

  @Test
  void afterAnInputThrowsTheNodeIsNeverTouchedAgain() {
    var bug = new IllegalStateException("a bug");
    loop.work(
        node -> {
          throw bug;
        });
    loop.work(node -> node.add("later"));

    loop.start(seen, node -> node.add("flush") ? Long.MAX_VALUE : 0);

    assertThat(failure).succeedsWithin(PATIENCE).isSameAs(bug);
    assertThat(loop.call(node -> node.add("call"))).isFalse();
    assertThat(seen).isEmpty();
  }
}
