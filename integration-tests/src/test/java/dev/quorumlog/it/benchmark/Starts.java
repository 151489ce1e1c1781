package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.util.List;

/** Times new clusters from the start of their processes to their first acknowledgement. */
final class Starts {
  private static final String MEASURE = "Start of three new brokers to the first acknowledgement";

  private Starts() {}

  /** Leaves both clusters running. */
  static void measure(Contender kafka, Contender ours, int rounds, Results results) {
    for (int round = 0; round < rounds; round++) {
      for (Contender contender : List.of(kafka, ours)) {
        results.add(MEASURE + " (s)", contender.name(), start(contender));
      }
    }
  }

  static double start(Contender contender) {
    Brokers brokers = contender.brokers();
    brokers.close();
    for (int id : Brokers.IDS) {
      Io.deleteTree(brokers.directory.resolve("data-" + id));
      brokers.prepare(id);
    }
    long began = System.nanoTime();
    Brokers.IDS.forEach(brokers::start);
    String topic =
        Patience.await(brokers.name() + " to start")
            .ignoreExceptions()
            .until(() -> brokers.createTopic(1, false), made -> true);
    try (Driver.Writer writer = contender.driver().writer(topic, Driver.Tuning.FAILOVER)) {
      writer.send(0, new byte[Contender.RECORD_BYTES], failure -> {});
    }
    double seconds = (System.nanoTime() - began) / 1e9;
    brokers.deleteTopic(topic);
    return seconds;
  }
}
