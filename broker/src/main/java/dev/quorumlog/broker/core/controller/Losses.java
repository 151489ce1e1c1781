package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.ReplicaName;
import dev.quorumlog.internal.RewoundGroupsRequest;
import dev.quorumlog.v1.UncleanElection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** One decision that adds what replicas or group coordinators say to the records of overrides. */
final class Losses {
  private static final int MAX_NAMED_GROUPS = 10_000;

  private final ClusterMetadata metadata;
  private final Map<GroupId, NavigableMap<Integer, LossRecord>> touched = new TreeMap<>();

  Losses(ClusterMetadata metadata) {
    this.metadata = metadata;
  }

  Done rewound(RewoundGroupsRequest request, List<Row> rows) {
    for (LossRecord record : metadata.losses(GroupId.of(request.getGroup()))) {
      SortedSet<String> groups = new TreeSet<>(record.getRewoundGroupsList());
      if (record.getElection().getGeneration() == request.getGeneration()
          && groups.size() < MAX_NAMED_GROUPS
          && groups.addAll(request.getGroupsList())) {
        rows.add(
            MetadataRows.of(
                record.toBuilder().clearRewoundGroups().addAllRewoundGroups(groups).build()));
      }
    }
    return Done.getDefaultInstance();
  }

  /** The change is kept for {@link #addTo}, so that a batch writes each record once. */
  boolean quarantined(ReplicaName from, QuarantineRecord quarantine) {
    GroupId group = GroupId.of(quarantine.getGroup());
    NavigableMap<Integer, LossRecord> records = touched.computeIfAbsent(group, this::recordsOf);
    NavigableMap<Integer, LossRecord> crossed =
        records.subMap(quarantine.getFromGeneration(), false, quarantine.getToGeneration(), true);
    if (!quarantine.getAdopted()) {
      crossed.replaceAll((generation, record) -> noLongerAwaiting(record, from));
    }
    if (quarantine.getEndOffset() > quarantine.getFirstOffset()) {
      // The override that cut these records off is the first after the last of them was written.
      LossRecord record = crossed.isEmpty() ? unrecorded(quarantine) : culprit(crossed, quarantine);
      List<QuarantineRecord> lots = new ArrayList<>(record.getQuarantinesList());
      lots.removeIf(
          lot ->
              lot.getBroker() == quarantine.getBroker()
                  && lot.getIncarnation() == quarantine.getIncarnation()
                  && lot.getSlot() == quarantine.getSlot()
                  && lot.getFirstOffset() == quarantine.getFirstOffset());
      lots.add(quarantine);
      records.put(
          record.getElection().getGeneration(),
          record.toBuilder().clearQuarantines().addAllQuarantines(lots).build());
    }
    return true;
  }

  void addTo(List<Row> rows) {
    touched.forEach(
        (group, records) -> {
          for (LossRecord record : records.values()) {
            if (!metadata.losses(group).contains(record)) {
              rows.add(MetadataRows.of(record));
            }
          }
        });
  }

  private NavigableMap<Integer, LossRecord> recordsOf(GroupId group) {
    NavigableMap<Integer, LossRecord> records = new TreeMap<>();
    metadata
        .losses(group)
        .forEach(record -> records.put(record.getElection().getGeneration(), record));
    return records;
  }

  /** The earliest of the overrides that the replica missed whose cut is below its records' end. */
  private LossRecord culprit(
      NavigableMap<Integer, LossRecord> crossed, QuarantineRecord quarantine) {
    return crossed.values().stream()
        .filter(record -> record.getElection().getCutOffset() < quarantine.getEndOffset())
        .findFirst()
        .orElse(crossed.firstEntry().getValue());
  }

  /** Stands in for the record of an override that {@code cluster recover} rolled back. */
  private LossRecord unrecorded(QuarantineRecord quarantine) {
    return LossRecord.newBuilder()
        .setGroup(quarantine.getGroup())
        .setElection(
            UncleanElection.newBuilder()
                .setGeneration(quarantine.getToGeneration())
                .setCutOffset(Long.MAX_VALUE)
                .setAtRiskFrom(quarantine.getFirstOffset()))
        .build();
  }

  private LossRecord noLongerAwaiting(LossRecord record, ReplicaName from) {
    List<ReplicaName> awaited = new ArrayList<>(record.getAwaitedList());
    awaited.removeIf(
        one ->
            one.getBroker() == from.getBroker() && one.getIncarnation() == from.getIncarnation());
    return record.toBuilder().clearAwaited().addAllAwaited(awaited).build();
  }
}
