package dev.quorumlog.it.chaos;

import static java.util.stream.Collectors.groupingBy;

import dev.quorumlog.it.chaos.Run.Round;
import dev.quorumlog.it.chaos.Run.Struck;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Write;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Draws faults, throughput and latency over one time axis, a point a second. */
final class Timeline {
  private static final int LEFT = 70;
  private static final int FAULTS_TOP = 24;
  private static final int TRACK_HEIGHT = 30;
  private static final int CHART_HEIGHT = 150;
  private static final int TITLE_HEIGHT = 40;
  private static final int LATENCY_DECADES = 5;

  private final Run run;
  private final List<Integer> nodes;
  private final Map<Long, List<Write>> doneBySecond;
  private final long seconds;
  private final double pixelsPerSecond;
  private final StringBuilder out = new StringBuilder();

  Timeline(Run run) {
    this.run = run;
    nodes =
        run.strikes().stream().map(struck -> struck.strike().node()).distinct().sorted().toList();
    doneBySecond =
        run.history().all(Write.class).stream()
            .filter(write -> write.outcome() == Outcome.DONE)
            .collect(groupingBy(write -> write.endMicros() / 1_000_000));
    long lastWrite = doneBySecond.keySet().stream().mapToLong(second -> second).max().orElse(0);
    long lastRound =
        run.rounds().stream().mapToLong(Round::healedMicros).max().orElse(0) / 1_000_000;
    seconds = Math.max(lastWrite, lastRound) + 1;
    pixelsPerSecond = Math.max(3, 1100.0 / seconds);
  }

  String svg() {
    int throughputTop = FAULTS_TOP + nodes.size() * TRACK_HEIGHT + TITLE_HEIGHT;
    int latencyTop = throughputTop + CHART_HEIGHT + TITLE_HEIGHT;
    int bottom = latencyTop + CHART_HEIGHT;
    add(
        "<svg role=\"img\" aria-label=\"Faults, throughput and latency over time\" width=\"%.0f\" height=\"%d\">",
        x(seconds) + 20, bottom + 30);
    for (Round round : run.rounds()) {
      long start = round.strikes().get(0).atMicros();
      box("faulty", start, round.mendedMicros(), FAULTS_TOP, bottom - FAULTS_TOP, "faults");
      box(
          "healing",
          round.mendedMicros(),
          round.healedMicros(),
          FAULTS_TOP,
          bottom - FAULTS_TOP,
          "healing");
    }
    drawFaults();
    drawThroughput(throughputTop);
    drawLatency(latencyTop);
    for (long second = 0; second <= seconds; second += seconds <= 180 ? 10 : 60) {
      add(
          "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%d:%02d</text>",
          x(second), bottom + 18, second / 60, second % 60);
    }
    return out.append("</svg>").toString();
  }

  private void drawFaults() {
    title(FAULTS_TOP, "Faults");
    for (int track = 0; track < nodes.size(); track++) {
      int top = FAULTS_TOP + track * TRACK_HEIGHT;
      label(top + TRACK_HEIGHT / 2, "node " + nodes.get(track));
      rule(top + TRACK_HEIGHT);
      for (Round round : run.rounds()) {
        int y = top + 2;
        for (Struck struck : round.strikes()) {
          Fault fault = struck.strike().fault();
          if (struck.strike().node() == nodes.get(track) || fault == Fault.POWER_LOSS_EVERYWHERE) {
            box(
                "strike " + fault.family,
                struck.atMicros(),
                round.mendedMicros(),
                y,
                6,
                struck.strike().toString());
            y += 7;
          }
        }
      }
    }
  }

  private void drawThroughput(int top) {
    title(top, "Records acknowledged a second");
    int most = doneBySecond.values().stream().mapToInt(List::size).max().orElse(0);
    int ceiling = (most / 400 + 1) * 400;
    for (int step = 0; step <= 4; step++) {
      axis(y(top, step / 4.0), Integer.toString(ceiling * step / 4));
    }
    var path = new StringBuilder();
    for (long second = 0; second < seconds; second++) {
      double share = doneBySecond.getOrDefault(second, List.of()).size() / (double) ceiling;
      path.append(point(second == 0, second, y(top, share)));
    }
    add("<path class=\"line\" d=\"%s\"/>", path);
  }

  private void drawLatency(int top) {
    title(top, "Time to acknowledgement: median (black) and 99th percentile (orange)");
    List<String> decades = List.of("1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s");
    for (int decade = 0; decade <= LATENCY_DECADES; decade++) {
      axis(y(top, decade / (double) LATENCY_DECADES), decades.get(decade));
    }
    add("<path class=\"line p99\" d=\"%s\"/>", percentile(top, 0.99));
    add("<path class=\"line\" d=\"%s\"/>", percentile(top, 0.5));
  }

  /** The line breaks over seconds in which nothing was acknowledged. */
  private String percentile(int top, double rank) {
    var path = new StringBuilder();
    for (long second = 0; second < seconds; second++) {
      List<Write> writes = doneBySecond.get(second);
      if (writes != null) {
        long[] micros =
            writes.stream().mapToLong(w -> w.endMicros() - w.startMicros()).sorted().toArray();
        double decades = Math.log10(Math.max(1, micros[(int) (rank * micros.length)] / 1000.0));
        path.append(
            point(
                !doneBySecond.containsKey(second - 1), second, y(top, decades / LATENCY_DECADES)));
      }
    }
    return path.toString();
  }

  private String point(boolean first, long second, int y) {
    return String.format(Locale.ROOT, "%s%.1f %d", first ? "M" : "L", x(second + 0.5), y);
  }

  private void box(String style, long fromMicros, long toMicros, int top, int height, String name) {
    double width = Math.max(2, (toMicros - fromMicros) / 1e6 * pixelsPerSecond);
    add(
        "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"><title>%s</title></rect>",
        style, x(fromMicros / 1e6), top, width, height, name);
  }

  private void title(int chartTop, String text) {
    add("<text class=\"title\" x=\"%d\" y=\"%d\">%s</text>", LEFT, chartTop - 8, text);
  }

  private void axis(int y, String text) {
    rule(y);
    label(y, text);
  }

  private void rule(int y) {
    add("<path class=\"grid\" d=\"M%d %dH%.0f\"/>", LEFT, y, x(seconds));
  }

  private void label(int y, String text) {
    add("<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", LEFT - 8, y + 4, text);
  }

  private double x(double second) {
    return LEFT + second * pixelsPerSecond;
  }

  private static int y(int chartTop, double share) {
    return chartTop + (int) Math.round(CHART_HEIGHT * (1 - Math.min(1, share)));
  }

  private void add(String format, Object... values) {
    out.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
