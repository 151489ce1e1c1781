package dev.quorumlog.broker.service.guard;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Tells resets from the progress of a consumer that assigns its own partitions. Both are commits
 * from outside the group, alike on the wire, but only a consumer goes on and on forward.
 */
final class OutsideCommits {
  /** A connection's commits count as progress after this many, until it rests for a minute. */
  static final int FIRST_COMMITS = 3;

  private static final int MAX_KIB = 8 << 10;

  private record Committer(Caller caller, String group, long id) {}

  private record Place(String topic, int partition) {}

  private record Run(int commits, Map<Place, Long> offsets) {}

  private final Cache<Committer, Run> runs =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .expireAfterWrite(Duration.ofMinutes(1))
          .maximumWeight(MAX_KIB)
          .<Committer, Run>weigher((committer, run) -> 1 + run.offsets().size() / 4)
          .build();

  /** Notes a commit that the coordinator has answered, and says whether it may be a reset. */
  synchronized boolean mayBeReset(Caller caller, CommitOffsetsRequest request) {
    var committer = new Committer(caller, request.getGroup(), request.getCommitter());
    Run run = runs.asMap().getOrDefault(committer, new Run(0, new HashMap<>()));
    boolean goesBack = false;
    for (CommittedOffset offset : request.getOffsetsList()) {
      Long before =
          run.offsets()
              .put(new Place(offset.getTopic(), offset.getPartition()), offset.getOffset());
      goesBack |= before != null && offset.getOffset() < before;
    }
    runs.put(committer, new Run(Math.min(FIRST_COMMITS, run.commits() + 1), run.offsets()));
    return goesBack || run.commits() < FIRST_COMMITS;
  }
}
