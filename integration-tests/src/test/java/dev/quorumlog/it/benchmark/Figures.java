package dev.quorumlog.it.benchmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Samples of measures that have no rival, shown as medians with their spread. */
final class Figures {
  private final Map<String, List<Double>> rows = new LinkedHashMap<>();

  void add(String measure, double sample) {
    System.err.println(measure + ": " + number(sample));
    List<Double> samples = rows.computeIfAbsent(measure, unused -> new ArrayList<>());
    samples.add(sample);
    samples.sort(null);
  }

  double median(String measure) {
    List<Double> sorted = rows.get(measure);
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }

  String toMarkdown() {
    StringBuilder table = new StringBuilder("| Measure | quorumlog |\n|---|---|\n");
    rows.forEach(
        (measure, sorted) -> {
          table.append("| ").append(measure).append(" | ").append(number(median(measure)));
          if (sorted.size() > 1) {
            table.append(
                " (%s–%s)".formatted(number(sorted.get(0)), number(sorted.get(sorted.size() - 1))));
          }
          table.append(" |\n");
        });
    return table.toString();
  }

  private static String number(double value) {
    return String.format(Locale.ROOT, value < 2 ? "%.2f" : value < 100 ? "%.1f" : "%,.0f", value);
  }
}
