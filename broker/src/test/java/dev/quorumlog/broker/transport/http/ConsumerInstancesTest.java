package dev.quorumlog.broker.transport.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ticker;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.consumer.HostedConsumer;
import dev.quorumlog.v1.Isolation;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ConsumerInstancesTest {
  private final ScheduledExecutorService worker = Executors.newSingleThreadScheduledExecutor();
  private final AtomicLong nanos = new AtomicLong();
  private final Ticker ticker =
      new Ticker() {
        @Override
        public long read() {
          return nanos.get();
        }
      };

  @AfterEach
  void stopTheWorker() {
    worker.shutdownNow();
  }

  @Test
  void anInstanceEndsOnceItHasBeenIdleForFiveMinutes() throws Exception {
    worker
        .submit(
            () -> {
              var instances = new ConsumerInstances(worker, ticker);
              ConsumerInstance busy = unsubscribed();
              instances.add(named("busy"), busy);
              instances.add(named("idle"), unsubscribed());

              nanos.addAndGet(TimeUnit.SECONDS.toNanos(299));
              instances.tick();
              instances.use(named("busy"));
              nanos.addAndGet(TimeUnit.SECONDS.toNanos(1));
              instances.tick();

              assertThat(instances.use(named("busy"))).isSameAs(busy);
              assertThatThrownBy(() -> instances.use(named("idle")))
                  .hasMessageContaining("300 idle seconds");
            })
        .get();
  }

  /** It makes no calls, so it needs no node. */
  private ConsumerInstance unsubscribed() {
    var options =
        new HostedConsumer.Options("g", "c", null, 30_000, null, true, Isolation.READ_COMMITTED);
    return new ConsumerInstance(new LoopCalls(null, Caller.at(null), worker), options, Format.JSON);
  }

  private static ConsumerInstances.Key named(String name) {
    return new ConsumerInstances.Key("ann", "g", name);
  }
}
