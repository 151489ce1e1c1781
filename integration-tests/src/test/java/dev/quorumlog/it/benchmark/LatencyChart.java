package dev.quorumlog.it.benchmark;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;

/** Draws p99 latency, on a log scale, against throughput. */
final class LatencyChart {
  private static final List<String> COLOURS = List.of("#888888", "#d55e00", "#0072b2", "#009e73");
  private static final int LEFT = 70;
  private static final int WIDTH = 520;
  private static final int BOTTOM = 300;
  private static final int DECADE = 68;

  private LatencyChart() {}

  /** Takes each contender's p99 in milliseconds by thousands of records a second. */
  static String toSvg(Map<String, SortedMap<Double, Double>> lines) {
    double most =
        lines.values().stream().mapToDouble(SortedMap::lastKey).max().orElseThrow() * 1.05;
    StringBuilder svg =
        new StringBuilder(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-14 0 814 350' font-family='sans-serif' font-size='13'>\n");
    svg.append("<rect x='-14' width='814' height='350' fill='white'/>\n");
    for (int millis = 1; millis <= 10_000; millis *= 10) {
      svg.append(format("<path d='M%d %.0fh%d' stroke='#ddd'/>", LEFT, y(millis), WIDTH));
      svg.append(
          format(
              "<text x='%d' y='%.0f' text-anchor='end'>%,d ms</text>%n",
              LEFT - 6, y(millis) + 4, millis));
    }
    for (double rate : lines.values().iterator().next().keySet()) {
      svg.append(
          format(
              "<text x='%.0f' y='%d' text-anchor='middle'>%.0f</text>%n",
              LEFT + WIDTH * rate / most, BOTTOM + 18, rate));
    }
    svg.append(
        format(
            "<text x='%d' y='342' text-anchor='middle'>thousand records a second</text>%n",
            LEFT + WIDTH / 2));
    svg.append("<text x='6' y='14'>p99 from produce to consume</text>\n");
    int index = 0;
    for (Map.Entry<String, SortedMap<Double, Double>> line : lines.entrySet()) {
      String colour = COLOURS.get(index++);
      StringBuilder points = new StringBuilder();
      line.getValue()
          .forEach(
              (rate, millis) ->
                  points.append(format("%.0f,%.0f ", LEFT + WIDTH * rate / most, y(millis))));
      svg.append(
          format(
              "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>%n",
              points, colour));
      svg.append(
          format(
              "<text x='%d' y='%d' fill='%s'>%s</text>%n",
              LEFT + WIDTH + 12, 20 + 20 * index, colour, line.getKey()));
    }
    return svg.append("</svg>\n").toString();
  }

  private static double y(double millis) {
    return BOTTOM - DECADE * Math.log10(Math.max(1, Math.min(millis, 10_000)));
  }

  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
