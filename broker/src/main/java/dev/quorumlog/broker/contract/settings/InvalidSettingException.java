package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableList;
import java.util.List;

/** Settings that cannot be used. The message is meant for the user. */
public final class InvalidSettingException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final ImmutableList<String> problems;
  private final ImmutableList<String> warnings;

  InvalidSettingException(String message) {
    this(List.of(message), List.of());
  }

  InvalidSettingException(List<String> problems, List<String> warnings) {
    super(String.join(" ", problems));
    this.problems = ImmutableList.copyOf(problems);
    this.warnings = ImmutableList.copyOf(warnings);
  }

  public List<String> problems() {
    return problems;
  }

  /** What would be said even if the problems were mended. */
  public List<String> warnings() {
    return warnings;
  }
}
