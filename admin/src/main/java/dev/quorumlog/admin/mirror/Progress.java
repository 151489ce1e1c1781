package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.command.Table;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a mirror has come, as it prints it and serves it to Prometheus.
 *
 * @param secondsLeft null while the lag does not shrink
 */
record Progress(
    long copiedBytes,
    long bytesPerSecond,
    long lagOffsets,
    @Nullable Long secondsLeft,
    List<Topic> topics) {
  static final Progress NONE = new Progress(0, 0, 0, null, List.of());

  /** The problem is empty for a topic that is being copied. */
  record Topic(String name, long lagOffsets, String problem) {}

  Progress next(long nowCopiedBytes, List<Topic> now, Duration elapsed) {
    double seconds = Math.max(1, elapsed.toMillis()) / 1000.0;
    long lag = now.stream().mapToLong(Topic::lagOffsets).sum();
    Long left = lag < lagOffsets ? Math.round(lag * seconds / (lagOffsets - lag)) : null;
    long rate = Math.round((nowCopiedBytes - copiedBytes) / seconds);
    return new Progress(nowCopiedBytes, rate, lag, lag == 0 ? Long.valueOf(0) : left, now);
  }

  String text() {
    long held = topics.stream().filter(topic -> !topic.problem().isEmpty()).count();
    String behind =
        lagOffsets == 0
            ? "no lag"
            : lagOffsets
                + " offsets behind"
                + (secondsLeft == null ? "" : ", about " + secondsLeft + " s left");
    return "%s topics%s: %s copied, %s/s, %s."
        .formatted(
            topics.size(),
            held == 0 ? "" : " (" + held + " held up)",
            Table.size(copiedBytes),
            Table.size(bytesPerSecond),
            behind);
  }

  /** In Prometheus's text format. No legal name of a topic needs escaping. */
  String metrics() {
    var text = new StringBuilder();
    heading(
        text, "copied_bytes_total", "counter", "Bytes of batches that this process has stored.");
    text.append("quorumlog_mirror_copied_bytes_total " + copiedBytes + "\n");
    heading(text, "lag_offsets", "gauge", "Offsets that the source has and the copy lacks.");
    topics.forEach(topic -> sample(text, "lag_offsets", topic, topic.lagOffsets()));
    heading(text, "held_up", "gauge", "1 if the topic is stopped, or cannot be copied for now.");
    topics.forEach(topic -> sample(text, "held_up", topic, topic.problem().isEmpty() ? 0 : 1));
    return text.toString();
  }

  private static void heading(StringBuilder text, String name, String type, String help) {
    text.append(
        "# HELP quorumlog_mirror_%1$s %2$s\n# TYPE quorumlog_mirror_%1$s %3$s\n"
            .formatted(name, help, type));
  }

  private static void sample(StringBuilder text, String name, Topic topic, long value) {
    text.append("quorumlog_mirror_%s{topic=\"%s\"} %s\n".formatted(name, topic.name(), value));
  }
}
