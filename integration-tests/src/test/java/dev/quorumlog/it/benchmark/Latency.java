package dev.quorumlog.it.benchmark;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** The p99 from produce to consume, at three rates. */
record Latency(int rounds, double seconds, Results results) {
  /** Gives the chart. The rates are shares of {@code peak}, in records a second. */
  String measure(List<Contender> contenders, double peak) {
    Map<String, SortedMap<Double, Double>> lines = new LinkedHashMap<>();
    for (Contender contender : contenders) {
      // Small batches take other paths than a flood does, and those need warming too.
      contender.p99Millis(peak / 2, 3 * seconds);
      SortedMap<Double, Double> line = new TreeMap<>();
      for (int percent : List.of(10, 50, 100)) {
        double rate = peak * percent / 100;
        String measure =
            "p99 from produce to consume at " + percent + "% of synced Kafka's peak (ms)";
        for (int round = 0; round < rounds; round++) {
          results.add(measure, contender.name(), contender.p99Millis(rate, seconds));
        }
        line.put(rate / 1000, results.median(measure, contender.name()));
      }
      lines.put(contender.name(), line);
    }
    return LatencyChart.toSvg(lines);
  }
}
