package dev.quorumlog.broker.service.metrics;

/** The durations that a node measures: once for each request or sync, never for each record. */
public record Timings(Histogram produce, Histogram commit, Histogram sync) {
  public Timings() {
    this(new Histogram(), new Histogram(), new Histogram());
  }
}
