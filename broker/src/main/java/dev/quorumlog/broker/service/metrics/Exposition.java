package dev.quorumlog.broker.service.metrics;

import java.util.EnumMap;
import java.util.Map;
import java.util.StringJoiner;

/** One scrape, in Prometheus's text format. Samples may be added in any order. */
public final class Exposition {
  public static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private final Map<Metric, StringBuilder> samples = new EnumMap<>(Metric.class);

  /** Adds a sample, with a value for each of the metric's labels. */
  public Exposition add(Metric metric, Number value, Object... labelValues) {
    StringJoiner labels = new StringJoiner(",", "{", "}").setEmptyValue("");
    for (int index = 0; index < metric.labels().size(); index++) {
      labels.add(metric.labels().get(index) + "=\"" + escape(labelValues[index].toString()) + "\"");
    }
    textOf(metric).append(metric.exposedName() + labels + " " + value + "\n");
    return this;
  }

  public Exposition flag(Metric metric, boolean value, Object... labelValues) {
    return add(metric, value ? 1 : 0, labelValues);
  }

  public Exposition histogram(Metric metric, Histogram histogram) {
    histogram.writeTo(textOf(metric), metric.exposedName());
    return this;
  }

  public String text() {
    return String.join("", samples.values());
  }

  private StringBuilder textOf(Metric metric) {
    return samples.computeIfAbsent(metric, Exposition::heading);
  }

  private static StringBuilder heading(Metric metric) {
    return new StringBuilder(
        "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n"
            .formatted(metric.exposedName(), metric.help(), metric.type()));
  }

  private static String escape(String value) {
    return value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
  }
}
