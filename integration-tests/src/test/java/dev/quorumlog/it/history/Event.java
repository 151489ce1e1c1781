package dev.quorumlog.it.history;

/** One call or observation of a client. Times are microseconds since the history began. */
public sealed interface Event {
  /** How a call that changes something ended. */
  enum Outcome {
    DONE,
    REFUSED,
    UNKNOWN
  }

  /** A partition of a topic. */
  record Partition(String topic, int number) {
    @Override
    public String toString() {
      return topic + "-" + number;
    }
  }

  /**
   * A record sent. Its value is unique in the history, and its sequence rises with each send of its
   * producer. The offset is -1 unless it is done. Only a durable write ({@code acks=all}) promises
   * anything.
   */
  record Write(
      String producer,
      long sequence,
      Partition partition,
      String value,
      boolean durable,
      Outcome outcome,
      long offset,
      long startMicros,
      long endMicros)
      implements Event {
    /** Whether it was acknowledged with {@code acks=all}. */
    public boolean isPromised() {
      return durable && outcome == Outcome.DONE;
    }
  }

  /** The size of all the values of one producer. */
  record Producer(String name, int valueBytes) implements Event {}

  /** A partition that has a {@code retention.bytes} (or -1), or is compacted by {@link Keys}. */
  record Cleaned(Partition partition, long retentionBytes, boolean compacted) implements Event {}

  /** A record that a reader, or a member of the group of that name, was given. */
  record Read(String reader, Partition partition, long offset, String value, long atMicros)
      implements Event {}

  /** A commit of the next offset to read. A group only ever asks to move forward. */
  record Commit(
      String group,
      Partition partition,
      long offset,
      Outcome outcome,
      long startMicros,
      long endMicros)
      implements Event {}

  /** The answer to a question about a group's committed offset; -1 for none. */
  record Committed(String group, Partition partition, long offset, long startMicros, long endMicros)
      implements Event {}

  /** A record that is in the log once all faults are over. */
  record Stored(Partition partition, long offset, String value) implements Event {}
}
