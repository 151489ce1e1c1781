package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.history.History;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** Reads as a member of a group, and commits after each poll. */
final class Reader extends Loop {
  private final History history;
  private final Member member;
  private final GroupWatch group;

  Reader(String name, History history, Member member, GroupWatch group) {
    super(name, Duration.ofMillis(200));
    this.history = history;
    this.member = member;
    this.group = group;
  }

  @Override
  void step() {
    Map<Partition, Long> next = new HashMap<>();
    for (Stored record : member.poll()) {
      history.add(
          new Event.Read(
              group.name,
              record.partition(),
              record.offset(),
              record.value(),
              history.nowMicros()));
      next.put(record.partition(), record.offset() + 1);
    }
    if (next.isEmpty()) {
      return;
    }
    next.forEach(group::read);
    long start = history.nowMicros();
    Outcome outcome = member.commit(next);
    long end = history.nowMicros();
    next.forEach(
        (partition, offset) ->
            history.add(new Event.Commit(group.name, partition, offset, outcome, start, end)));
  }

  @Override
  void end() {
    member.close();
  }
}
