package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.records.BatchHeader;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The lowest sequence that each producer has offered to a partition that does not know it. Such a
 * producer may be in mid-sequence because its topic was deleted and made again, or because this
 * batch has overtaken its first. Clients retry in order, so only in the first case does the same
 * batch come again before any lower one.
 */
final class UnknownProducers {
  private static final int MAX_REMEMBERED = 10_000;

  /** How a batch stands to those that its producer has offered before. */
  enum Offer {
    LOWEST_SO_FAR,
    LOWEST_AGAIN,
    AFTER_A_LOWER
  }

  private record Key(GroupId group, long term, long producerId, int producerEpoch) {}

  private final Map<Key, Integer> lowest = new LinkedHashMap<>();

  Offer note(GroupId group, long term, BatchHeader header) {
    Key key = new Key(group, term, header.producerId(), header.producerEpoch());
    Integer before = lowest.get(key);
    if (before != null && before <= header.baseSequence()) {
      return before == header.baseSequence() ? Offer.LOWEST_AGAIN : Offer.AFTER_A_LOWER;
    }
    lowest.put(key, header.baseSequence());
    if (lowest.size() > MAX_REMEMBERED) {
      lowest.remove(lowest.keySet().iterator().next());
    }
    return Offer.LOWEST_SO_FAR;
  }
}
