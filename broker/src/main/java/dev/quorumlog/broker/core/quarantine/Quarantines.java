package dev.quorumlog.broker.core.quarantine;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.ControllerRequests;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.metadata.StrandedLots;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.ReplicaName;
import dev.quorumlog.internal.ReplicaRequest;
import dev.quorumlog.store.Change;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The records that this node's replicas gave up after unclean elections, each lot in a slot of its
 * own. Past {@code quarantine.max.bytes} the oldest lots lose their records but stay in the report.
 */
public final class Quarantines {
  private static final Logger LOG = LoggerFactory.getLogger(Quarantines.class);
  private static final String PREFIX = "quarantine/";
  private static final int REPORT_MILLIS = 1000;

  private final Services services;
  private final Slots slots;
  private final ControllerRequests controller;
  private final Map<Long, QuarantineRecord> bySlot = new TreeMap<>();
  private long discardedRecords;

  public Quarantines(
      Services services,
      Slots slots,
      ControllerRequests controller,
      NavigableMap<String, ByteString> catalog) {
    this.services = services;
    this.slots = slots;
    this.controller = controller;
    for (ByteString bytes : Slots.withPrefix(catalog, PREFIX).values()) {
      QuarantineRecord record = Stored.parse(QuarantineRecord.parser(), bytes);
      bySlot.put(record.getSlot(), record);
    }
    services.timers().every(() -> REPORT_MILLIS, this::reportOnceOnDisk);
  }

  public @Nullable QuarantineRecord get(long slot) {
    return bySlot.get(slot);
  }

  public Collection<QuarantineRecord> all() {
    return bySlot.values();
  }

  /** The slots that hold what one partition gave up. */
  public List<Long> slotsOf(GroupId group) {
    return bySlot.values().stream()
        .filter(record -> record.getSizeBytes() > 0 && GroupId.of(record.getGroup()).equals(group))
        .map(QuarantineRecord::getSlot)
        .toList();
  }

  /** How many records this node's replicas have given up since it started. */
  public long discardedRecords() {
    return discardedRecords;
  }

  public long limitBytes() {
    return services.metadata().settings().quarantineMaxBytes();
  }

  /** Copies entries aside in the same write as whatever removes them. */
  public void add(QuarantineRecord.Builder record, long source, long firstIndex, long lastIndex) {
    record.setSlot(slots.allocate());
    if (firstIndex <= lastIndex) {
      services.disk().add(new Change.CopyEntries(record.getSlot(), source, firstIndex, lastIndex));
    }
    keep(record);
  }

  /** A slot to copy entries into ahead of their removal. */
  public long stage() {
    return slots.allocateStaging();
  }

  public void dropStaged(long slot) {
    slots.dropStaging(slot);
  }

  /** Keeps entries that were copied ahead, in the same write as whatever removes them. */
  public void addStaged(QuarantineRecord.Builder record, long slot) {
    slots.keepStaging(slot);
    keep(record.setSlot(slot));
  }

  /** Keeps a staged copy of a leaving broker's lot. It pushes out none of this broker's own. */
  void adopt(QuarantineRecord lot, long slot) {
    NodeInfo self = services.peers().self();
    slots.keepStaging(slot);
    save(
        lot.toBuilder()
            .setBroker(self.getId())
            .setIncarnation(self.getIncarnation())
            .setSlot(slot)
            .setAdopted(true)
            .setSourceIncarnation(lot.getIncarnation())
            .setReported(false)
            .build());
    reportOnceOnDisk();
  }

  /** Tells the controller that a lot can no longer stand in for another broker's. */
  public void markDamaged(long slot) {
    QuarantineRecord record = bySlot.get(slot);
    if (record != null && !record.getDamaged()) {
      save(record.toBuilder().setDamaged(true).setReported(false).build());
    }
  }

  boolean hasCopyOf(QuarantineRecord lot) {
    return bySlot.values().stream().anyMatch(own -> StrandedLots.covers(own, lot));
  }

  public boolean areAllReported() {
    return bySlot.values().stream().allMatch(QuarantineRecord::getReported);
  }

  private void keep(QuarantineRecord.Builder record) {
    makeRoom(record.getSizeBytes());
    if (record.getEndOffset() > record.getFirstOffset()) {
      discardedRecords += record.getEndOffset() - record.getFirstOffset();
      LOG.warn(
          "An unclean election discarded offsets {}-{} of {}; `quorumlog partition losses` exports them",
          record.getFirstOffset(),
          record.getEndOffset() - 1,
          services.metadata().label(GroupId.of(record.getGroup())));
    }
    save(record.build());
    reportOnceOnDisk();
  }

  /** Drops what was kept for a partition whose topic is deleted. */
  public void removeAll(GroupId group) {
    for (QuarantineRecord record : List.copyOf(bySlot.values())) {
      if (GroupId.of(record.getGroup()).equals(group)) {
        remove(record);
      }
    }
  }

  private void makeRoom(long bytes) {
    long excess =
        bySlot.values().stream().mapToLong(QuarantineRecord::getSizeBytes).sum()
            + bytes
            - limitBytes();
    for (QuarantineRecord record : List.copyOf(bySlot.values())) {
      if (excess > 0 && record.getSizeBytes() > 0) {
        excess -= record.getSizeBytes();
        LOG.warn(
            "The quarantine is over quarantine.max.bytes, so it drops offsets {}-{} of {}",
            record.getFirstOffset(),
            record.getKeptEndOffset() - 1,
            services.metadata().label(GroupId.of(record.getGroup())));
        services.disk().add(new Change.DropSlot(record.getSlot()));
        save(
            record.toBuilder()
                .setSizeBytes(0)
                .setKeptEndOffset(record.getFirstOffset())
                .setReported(false)
                .build());
      }
    }
  }

  private void reportOnceOnDisk() {
    NodeInfo self = services.peers().self();
    for (QuarantineRecord record : bySlot.values()) {
      if (!record.getReported()) {
        ReplicaRequest request =
            ReplicaRequest.newBuilder()
                .setGroup(record.getGroup())
                .setFrom(
                    ReplicaName.newBuilder()
                        .setBroker(self.getId())
                        .setIncarnation(self.getIncarnation()))
                .setQuarantined(record)
                .build();
        services
            .disk()
            .afterSync(
                () -> controller.send(request, answer -> reported(record, answer.getAccepted())));
      }
    }
  }

  private void reported(QuarantineRecord record, boolean accepted) {
    if (!accepted || !Objects.equals(record, bySlot.get(record.getSlot()))) {
      return;
    }
    if (record.getSizeBytes() == 0) {
      remove(record);
    } else {
      save(record.toBuilder().setReported(true).build());
    }
  }

  private void save(QuarantineRecord record) {
    bySlot.put(record.getSlot(), record);
    services.disk().putRow(DiskQueue.CATALOG, PREFIX + record.getSlot(), record.toByteString());
  }

  private void remove(QuarantineRecord record) {
    bySlot.remove(record.getSlot());
    services.disk().removeRow(DiskQueue.CATALOG, PREFIX + record.getSlot());
    if (record.getSizeBytes() > 0) {
      services.disk().add(new Change.DropSlot(record.getSlot()));
    }
  }
}
