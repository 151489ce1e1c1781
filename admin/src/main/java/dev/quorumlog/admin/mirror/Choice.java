package dev.quorumlog.admin.mirror;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Topics or groups, by name or by pattern. With neither, it is all of them. */
record Choice(Set<String> names, @Nullable Pattern pattern) implements Predicate<String> {
  static Choice named(Collection<String> names) {
    return new Choice(new TreeSet<>(names), null);
  }

  @Override
  public boolean test(String name) {
    return pattern == null
        ? names.isEmpty() || names.contains(name)
        : names.contains(name) || pattern.matcher(name).matches();
  }

  /** The options of a command that takes topics. */
  static final class Topics {
    @Option(names = "--topic", paramLabel = "NAME", split = ",", description = "Only these topics.")
    private List<String> names = new ArrayList<>();

    @Option(
        names = "--topic-pattern",
        paramLabel = "REGEX",
        description = "Only the topics whose whole name matches, and any --topic.")
    private @Nullable Pattern pattern;

    Choice get() {
      return new Choice(new TreeSet<>(names), pattern);
    }
  }

  /** The options of a command that copies more than records. */
  static final class Extras {
    @Option(
        names = "--group",
        paramLabel = "NAME",
        description = "Only this group. Can be repeated.")
    private List<String> names = new ArrayList<>();

    @Option(
        names = "--group-pattern",
        paramLabel = "REGEX",
        description = "Only the groups whose whole name matches, and any --group.")
    private @Nullable Pattern pattern;

    @Option(names = "--without-access", description = "Copy no ACLs and no quotas.")
    private boolean withoutAccess;

    Choice groups() {
      return new Choice(new TreeSet<>(names), pattern);
    }

    boolean access() {
      return !withoutAccess;
    }
  }
}
