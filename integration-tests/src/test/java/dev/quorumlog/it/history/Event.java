package dev.quorumlog.it.history;

import java.util.List;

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

  /**
   * A transaction that has ended for its producer. It is refused unless a commit was asked for. Its
   * writes are events too, with its outcome. One that has an offset commits its own number to the
   * group that has its producer's name.
   */
  record Transaction(
      String producer,
      long number,
      List<Write> writes,
      boolean hasOffset,
      Outcome outcome,
      long endMicros)
      implements Event {}

  /** The offset that a transactional producer found when it started; -1 for none. */
  record Resumed(String producer, long offset, long atMicros) implements Event {}

  /** The answer to a question about a partition's last stable offset and its end. */
  record Stable(Partition partition, long stableOffset, long endOffset, long atMicros)
      implements Event {}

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

  /** A committed record that is in the log once all faults are over. */
  record Stored(Partition partition, long offset, String value) implements Event {}
}
