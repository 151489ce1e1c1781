package dev.quorumlog.it.benchmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Samples by measure and contender, shown as medians with their spread. */
final class Results {
  private final List<String> columns;
  private final Map<String, Map<String, List<Double>>> rows = new LinkedHashMap<>();

  /** The first two columns are Kafka's, and the third is set against each of them. */
  Results(List<String> columns) {
    this.columns = columns;
  }

  void add(String measure, String column, double sample) {
    System.err.printf(Locale.ROOT, "%s, %s: %s%n", measure, column, number(sample));
    rows.computeIfAbsent(measure, unused -> new LinkedHashMap<>())
        .computeIfAbsent(column, unused -> new ArrayList<>())
        .add(sample);
  }

  /** NaN where nothing was measured. */
  double median(String measure, String column) {
    List<Double> sorted = sorted(measure, column);
    return sorted.isEmpty()
        ? Double.NaN
        : (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }

  String toMarkdown() {
    StringBuilder table = new StringBuilder("| Measure | " + String.join(" | ", columns));
    // The third column is compared with the two before it, if there is one.
    List<String> yardsticks = columns.subList(0, columns.size() > 2 ? 2 : 0);
    yardsticks.forEach(column -> table.append(" | ÷ ").append(column));
    table
        .append(" |\n")
        .append("|---".repeat(1 + columns.size() + yardsticks.size()))
        .append("|\n");
    for (String measure : rows.keySet()) {
      table.append("| ").append(measure);
      columns.forEach(column -> table.append(" | ").append(cell(measure, column)));
      for (String kafka : yardsticks) {
        double ratio = median(measure, columns.get(2)) / median(measure, kafka);
        table
            .append(" | ")
            .append(Double.isNaN(ratio) ? "" : String.format(Locale.ROOT, "%.2f", ratio));
      }
      table.append(" |\n");
    }
    return table.toString();
  }

  private String cell(String measure, String column) {
    List<Double> sorted = sorted(measure, column);
    if (sorted.size() < 2) {
      return sorted.isEmpty() ? "" : number(sorted.get(0));
    }
    return "%s (%s–%s)"
        .formatted(
            number(median(measure, column)),
            number(sorted.get(0)),
            number(sorted.get(sorted.size() - 1)));
  }

  private List<Double> sorted(String measure, String column) {
    return rows.getOrDefault(measure, Map.of()).getOrDefault(column, List.of()).stream()
        .sorted()
        .toList();
  }

  static String number(double value) {
    return String.format(Locale.ROOT, value < 20 ? "%.1f" : "%,.0f", value);
  }
}
