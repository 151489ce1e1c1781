package dev.quorumlog.admin.command;

import com.google.common.base.Joiner;
import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Rows in aligned columns. An empty cell shows as a dash, so that awk sees every column. */
public final class Table {
  private final List<List<String>> rows = new ArrayList<>();

  public Table(String... headings) {
    rows.add(List.of(headings));
  }

  public void add(@Nullable Object... cells) {
    rows.add(
        Arrays.stream(cells)
            .map(cell -> Terminal.plain(Objects.toString(cell, "")))
            .map(text -> text.isEmpty() ? "-" : text)
            .toList());
  }

  public void printTo(Terminal terminal) {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      Arrays.setAll(widths, column -> Math.max(widths[column], row.get(column).length()));
    }
    for (List<String> row : rows) {
      var line = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        line.append(Strings.padEnd(row.get(column), widths[column] + 2, ' '));
      }
      terminal.print(line.toString().stripTrailing());
    }
  }

  public static String commas(Collection<?> items) {
    return Joiner.on(',').join(items);
  }

  public static String size(long bytes) {
    if (bytes < 1024) {
      return bytes + "B";
    }
    int power = (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return String.format(
        Locale.ROOT, "%.1f%siB", bytes / Math.pow(1024, power), "KMGTPE".charAt(power - 1));
  }
}
