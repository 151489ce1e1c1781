package dev.quorumlog.admin.copy;

/**
 * The offsets that a partition holds.
 *
 * @param stable where its first open transaction begins, or its end
 */
public record Bounds(long start, long stable, long end) {
  public boolean hasOpenTransaction() {
    return stable < end;
  }
}
