package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import java.util.List;
import java.util.Map;

/** A member of a consumer group on one of the listeners. */
interface Member extends AutoCloseable {
  List<Stored> poll();

  Outcome commit(Map<Partition, Long> nextOffsets);

  @Override
  void close();
}
