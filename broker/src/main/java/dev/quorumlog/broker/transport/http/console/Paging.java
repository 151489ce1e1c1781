package dev.quorumlog.broker.transport.http.console;

import dev.quorumlog.broker.transport.http.route.Request;
import java.text.Normalizer;
import java.util.List;

/**
 * Which rows of a list a page wants, so that what the browser gets does not grow with the cluster.
 *
 * @param filter a part of a name, or with {@code exact} a whole one
 */
record Paging(String filter, boolean exact, int page) {
  private static final int PAGE_ROWS = 100;

  record Page<T>(List<T> rows, int matching, int page, int pages) {}

  static Paging of(Request request) {
    return new Paging(
        request.text("filter"),
        !request.text("exact").isEmpty(),
        request.number("page", 0, Integer.MAX_VALUE));
  }

  boolean matches(String name) {
    if (filter.isEmpty()) {
      return true;
    }
    return exact
        ? composed(name).equals(composed(filter)) || name.equals(filter.strip())
        : RecordSearch.fold(name).contains(RecordSearch.fold(filter.strip()));
  }

  <T> Page<T> cut(List<T> all) {
    int pages = Math.max(1, (all.size() + PAGE_ROWS - 1) / PAGE_ROWS);
    int shown = Math.min(page, pages - 1);
    List<T> rows = all.subList(shown * PAGE_ROWS, Math.min(all.size(), (shown + 1) * PAGE_ROWS));
    return new Page<>(rows, all.size(), shown, pages);
  }

  private static String composed(String text) {
    return Normalizer.normalize(text, Normalizer.Form.NFC);
  }
}
