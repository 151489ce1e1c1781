package dev.quorumlog.it.chaos;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import com.google.common.html.HtmlEscapers;
import dev.quorumlog.it.chaos.Run.Round;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Write;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A chaos run as one page that needs no script and no other file. */
final class Report {
  private static final int MAX_PROBLEMS_SHOWN = 50;
  private static final String PAGE =
      """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width">
      <title>quorumlog chaos run</title>
      <style>
        body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; margin: 2rem auto;
               max-width: 1200px; padding: 0 1rem; }
        .passed { color: #17703a; } .failed { color: #b3261e; }
        .scroll { overflow-x: auto; } .tables { display: flex; flex-wrap: wrap; gap: 0 4rem; }
        pre { white-space: pre-wrap; background: #fbeeed; padding: .5rem; }
        table { border-collapse: collapse; } th, td { padding: .15rem .8rem; text-align: right; }
        tr > :first-child { text-align: left; padding-left: 0; } tr { border-bottom: 1px solid #dde; }
        svg text { font-size: 12px; fill: #4a5563; } svg .title { font-weight: 600; fill: #1c2530; }
        .grid { stroke: #dde; } .line { fill: none; stroke: #1c2530; } .p99 { stroke: #d55e00; }
        .faulty { fill: #d55e00; opacity: .1; } .healing { fill: #0072b2; opacity: .08; }
        .PROCESS { --c: #d55e00; } .NETWORK { --c: #0072b2; } .POWER { --c: #1c2530; }
        .DISK { --c: #009e73; } .CLOCK { --c: #cc79a7; } .OPERATOR { --c: #e69f00; }
        .strike { fill: var(--c); } .key { border-left: 1em solid var(--c); padding: 0 1em 0 .4em; }
      </style>
      <h1>Chaos run: <span class="%s">%1$s</span></h1>
      <p>%s<br>Replay the same faults with <code>%s</code>.</p>
      %s
      <h2>Load against faults</h2>
      <p>Orange bands are faults, and blue bands are healing. Point at a bar to name its fault.<br>%s</p>
      <div class="scroll">%s</div>
      <div class="tables">
      <div><h2>Writes</h2><table>%s</table><h2>Seconds to heal</h2><table>%s</table></div>
      <div><h2>Faults</h2><table>%s</table></div>
      </div>
      </html>
      """;

  private Report() {}

  static String verdict(Run run) {
    return String.format(
        Locale.ROOT,
        "%,d faults in %,d rounds, %,d writes, %,d reads, %,d commits and %,d transactions, with %,d repairs seen: %s.",
        run.strikes().size(),
        run.rounds().size(),
        run.history().all(Write.class).size(),
        run.history().all(Event.Read.class).size(),
        run.history().all(Event.Commit.class).size(),
        run.history().all(Event.Transaction.class).size(),
        run.repairs(),
        run.problems().isEmpty() ? "no anomaly" : "problems found: " + run.problems().size());
  }

  static String html(Run run) {
    return PAGE.formatted(
        run.problems().isEmpty() ? "passed" : "failed",
        verdict(run),
        escape(run.command()),
        run.problems().stream()
            .limit(MAX_PROBLEMS_SHOWN)
            .map(problem -> "<pre>" + escape(problem) + "</pre>")
            .collect(joining("\n")),
        Stream.of(Fault.Family.values())
            .map(
                f ->
                    "<span class=\"key %s\">%s</span>"
                        .formatted(f, f.name().toLowerCase(Locale.ROOT)))
            .collect(joining()),
        new Timeline(run).svg(),
        writes(run),
        healing(run.rounds()),
        faults(run));
  }

  private static String writes(Run run) {
    Map<String, Map<Outcome, Long>> counts =
        run.history().all(Write.class).stream()
            .collect(
                groupingBy(
                    write -> write.partition().topic(),
                    TreeMap::new,
                    groupingBy(Write::outcome, counting())));
    var rows =
        new StringBuilder(row("th", "Topic (replicas, minimum)", "Done", "Refused", "Unknown"));
    counts.forEach(
        (topic, by) ->
            rows.append(
                row(
                    "td",
                    topic,
                    by.getOrDefault(Outcome.DONE, 0L),
                    by.getOrDefault(Outcome.REFUSED, 0L),
                    by.getOrDefault(Outcome.UNKNOWN, 0L))));
    return rows.toString();
  }

  private static String healing(List<Round> rounds) {
    List<String> seconds =
        rounds.stream()
            .map(Round::secondsToHeal)
            .sorted()
            .map(s -> String.format(Locale.ROOT, "%.1f", s))
            .toList();
    return seconds.isEmpty()
        ? ""
        : row("td", "Median", seconds.get(seconds.size() / 2))
            + row("td", "Worst", seconds.get(seconds.size() - 1));
  }

  private static String faults(Run run) {
    return run.strikes().stream()
        .collect(groupingBy(struck -> struck.strike().fault(), TreeMap::new, counting()))
        .entrySet()
        .stream()
        .map(entry -> row("td", entry.getKey(), entry.getValue()))
        .collect(joining());
  }

  private static String row(String tag, Object... cells) {
    return Stream.of(cells)
        .map(
            cell -> cell instanceof Long n ? String.format(Locale.ROOT, "%,d", n) : cell.toString())
        .map(text -> "<%s>%s</%1$s>".formatted(tag, escape(text)))
        .collect(joining("", "<tr>", "</tr>\n"));
  }

  private static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }
}
