package dev.quorumlog.broker.core.assignment;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ways to assign. The first two move as few partitions as an even result allows. */
public enum Assignor {
  /** Evens out how many partitions the members have, over all topics together. */
  UNIFORM("uniform"),
  /**
   * Evens out each topic by itself. Of topics with the same subscribers and partition count, a
   * member gets the same partition numbers.
   */
  RANGE("range"),
  /** For share groups: every member gets every partition of its topics. */
  SIMPLE("simple");

  private final String label;

  Assignor(String label) {
    this.label = label;
  }

  /** The one that a consumer may ask for under that name. */
  public static @Nullable Assignor named(String name) {
    return Stream.of(UNIFORM, RANGE).filter(each -> each.label.equals(name)).findAny().orElse(null);
  }

  public String label() {
    return label;
  }
}
