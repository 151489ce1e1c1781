package dev.quorumlog.broker.core.scrub;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.quarantine.Quarantines;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.store.DamagedEntry;
import java.util.LinkedHashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Damaged entries in quarantine. They are part of no log any more, so no peer repairs them. */
final class QuarantineDamage {
  private static final Logger LOG = LoggerFactory.getLogger(QuarantineDamage.class);
  private static final int MAX_LISTED = 10_000;

  private record Place(long slot, long index) {}

  private final Quarantines quarantines;
  private final ClusterMetadata metadata;
  private final Set<Place> listed = new LinkedHashSet<>();
  private long found;

  QuarantineDamage(Quarantines quarantines, ClusterMetadata metadata) {
    this.quarantines = quarantines;
    this.metadata = metadata;
  }

  boolean isKept(long slot) {
    QuarantineRecord record = quarantines.get(slot);
    return record != null && record.getSizeBytes() > 0;
  }

  void report(QuarantineRecord record, DamagedEntry entry) {
    quarantines.markDamaged(record.getSlot());
    if (listed.size() < MAX_LISTED
        && listed.add(new Place(record.getSlot(), entry.head().index()))) {
      found++;
      LOG.error(
          "The quarantined batch of {} that ends with offset {} is damaged",
          metadata.label(GroupId.of(record.getGroup())),
          entry.head().position().endOffset() - 1);
    }
  }

  /** Since the node started. */
  long found() {
    return found;
  }

  /** Those whose quarantine is still kept. */
  int remaining() {
    listed.removeIf(place -> !isKept(place.slot()));
    return listed.size();
  }
}
