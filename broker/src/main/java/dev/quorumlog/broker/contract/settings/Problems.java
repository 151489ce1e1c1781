package dev.quorumlog.broker.contract.settings;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Collects all that is wrong with some settings, each with the place where its key was given. */
final class Problems {
  /** A file and its line; or a variable or an option, whose line is 0. */
  record Place(String source, int line) {
    static final Place UNKNOWN = new Place("", 0);

    String before(String message) {
      return source.isEmpty() ? message : source + (line == 0 ? "" : ":" + line) + ": " + message;
    }
  }

  private record Remark(Place place, String message) {}

  private final Map<String, Place> places = new HashMap<>();
  private final Map<String, String> hidden = new HashMap<>();
  private final Set<String> faulty = new HashSet<>();
  private final Set<String> unreadable = new HashSet<>();
  private final List<Remark> problems = new ArrayList<>();
  private final List<Remark> warnings = new ArrayList<>();

  void locate(String key, Place place) {
    places.put(Text.key(key), place);
    places.put(stored(key), place);
  }

  /** A value that a provider gave may be a secret, so no message about its key quotes it. */
  void hide(String key, String value) {
    hidden.put(Text.key(key), Text.quote(value));
  }

  void add(String key, String message) {
    if (!unreadable.contains(stored(key))) {
      faulty.add(stored(key));
      problems.add(remark(key, message));
    }
  }

  void warn(String key, String message) {
    warnings.add(remark(key, message));
  }

  /** What {@code parse} gives or, if it throws {@link InvalidSettingException}, the fallback. */
  <T> T check(String key, Supplier<T> parse, T fallback) {
    try {
      return parse.get();
    } catch (InvalidSettingException e) {
      e.problems().forEach(message -> add(key, message));
      return fallback;
    }
  }

  void check(String key, Runnable check) {
    try {
      check.run();
    } catch (InvalidSettingException e) {
      e.problems().forEach(message -> add(key, message));
    }
  }

  boolean has(String key) {
    return faulty.contains(stored(key));
  }

  /** The keys refused so far have no value, and what follows from that is no further problem. */
  void endOfReading() {
    unreadable.addAll(faulty);
  }

  List<String> warnings() {
    return inOrder(warnings);
  }

  void throwIfAny() {
    if (!problems.isEmpty()) {
      throw new InvalidSettingException(inOrder(problems), warnings());
    }
  }

  private Remark remark(String key, String message) {
    String secret = hidden.get(Text.key(key));
    return new Remark(
        places.getOrDefault(Text.key(key), Place.UNKNOWN),
        secret == null ? message : message.replace(secret, "what its provider gave"));
  }

  private static List<String> inOrder(List<Remark> remarks) {
    return remarks.stream()
        .sorted(Comparator.comparingInt(remark -> remark.place().line()))
        .map(remark -> remark.place().before(remark.message()))
        .distinct()
        .toList();
  }

  private static String stored(String key) {
    return Setting.named(Text.key(key)).map(Setting::key).orElse(Text.key(key));
  }
}
