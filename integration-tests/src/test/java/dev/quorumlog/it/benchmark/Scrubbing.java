package dev.quorumlog.it.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import java.util.List;

/** Produce while every broker scrubs at the default rate, against produce while none does. */
record Scrubbing(Contender contender, Admin admin, double seconds) {
  private static final String RATE = "scrub.bytes.per.second";
  private static final String SHAPE = "Produce, 12 partitions, 256 KiB batches, ";

  /** About 30 MB for each second of a run, so that a pass outlasts it. */
  private static final int STORED_RECORDS_PER_SECOND = 90_000;

  private static final int SET_UP_SECONDS = 8;

  static void measure(Contender contender, int rounds, double seconds, Results results) {
    String bootstrap = contender.brokers().bootstrap(QuorumlogBrokers.GRPC);
    try (Admin admin = Admin.create(ConnectionSettings.of(bootstrap))) {
      admin.alterClusterSettings(
          AlterClusterSettingsRequest.newBuilder().putSet(RATE, "0").build());
      String stored =
          contender.store(
              (long) (STORED_RECORDS_PER_SECOND * (seconds + SET_UP_SECONDS)),
              Tuning.LARGE_BATCHES);
      var scrubbing = new Scrubbing(contender, admin, seconds);
      for (int round = 0; round < rounds; round++) {
        scrubbing.comparePair(round % 2 == 0, results);
      }
      contender.brokers().deleteTopic(stored);
      admin.alterClusterSettings(AlterClusterSettingsRequest.newBuilder().addUnset(RATE).build());
    }
  }

  /** Pairs take turns in their order, so that a drift favours neither side. */
  private void comparePair(boolean idleFirst, Results results) {
    double first = idleFirst ? produce() : produceWhileScrubbing();
    double second = idleFirst ? produceWhileScrubbing() : produce();
    double idle = idleFirst ? first : second;
    double busy = idleFirst ? second : first;
    results.add(SHAPE + "no scrubber (thousand records/s)", contender.name(), idle / 1000);
    results.add(SHAPE + "scrubber running (thousand records/s)", contender.name(), busy / 1000);
    results.add(
        "Produce while the scrubber runs (% of without)", contender.name(), 100 * busy / idle);
  }

  private double produce() {
    return contender.flood(12, Tuning.LARGE_BATCHES, seconds).recordsPerSecond();
  }

  private double produceWhileScrubbing() {
    startPasses(0);
    double rate = produce();
    assertThat(statuses())
        .as("the passes outlast the run")
        .allMatch(status -> status.getRunning() && status.getCheckedBytes() > 0);
    startPasses(Long.MAX_VALUE);
    Patience.await("the passes to end")
        .until(() -> statuses().stream().noneMatch(ScrubStatus::getRunning));
    contender.brokers().awaitIdle();
    return rate;
  }

  private void startPasses(long bytesPerSecond) {
    for (int id : Brokers.IDS) {
      admin.scrub(
          ScrubRequest.newBuilder().setBrokerId(id).setBytesPerSecond(bytesPerSecond).build());
    }
  }

  private List<ScrubStatus> statuses() {
    return Brokers.IDS.stream()
        .map(id -> admin.describeScrub(DescribeScrubRequest.newBuilder().setBrokerId(id).build()))
        .toList();
  }
}
