package dev.quorumlog.broker.sim;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A mistake that the simulator must catch, as a substitution in a copy of the source. */
enum PlantedBug {
  UNSYNCED_COPY(
      "counting an unsynced copy",
      "raft/Follower",
      "answerOnceOnDisk(from, new Accepted(",
      "host.send(from, new Accepted("),
  EARLY_ACCEPTANCE(
      "confirming an acknowledgement before it is stored",
      "broker/core/share/Progress",
      "unfinished.remove(run);\n            changes++;",
      "unfinished.remove(run);"),
  FORGOTTEN_JOB(
      "forgetting the jobs that were locked at a failover",
      "broker/core/share/Unfinished",
      "for (Run run : all()) {",
      "for (Run run : where(each -> each.lock() == null)) {"),
  OLD_TERM_BY_COUNT(
      "committing an older term's entry by count",
      "raft/Leader",
      "index > raft.commitIndex() && index >= firstIndex",
      "index > raft.commitIndex()"),
  EARLY_SHRINK(
      "shrinking the in-sync set before the controller agrees",
      "raft/InSyncSet",
      ".addAll(accepted)",
      ""),
  GROW_WHILE_BEHIND(
      "growing the in-sync set with a replica that is behind",
      "raft/InSyncSet",
      "follower.matchIndex() >= neededToJoin(leader)",
      "true"),
  WIPED_REPLICA_VOTES(
      "a wiped replica that votes",
      "broker/core/node/Node",
      ".setIncarnation(identity.incarnation())",
      ".setIncarnation(1 + settings.nodeId())"),
  LATE_COMPLETION(
      "a late disk completion applied after a truncation",
      "raft/RaftLog",
      "sync.index = Math.min(sync.index, index);",
      ""),
  EARLY_HAND_OVER(
      "giving a member a partition that another still holds",
      "broker/core/group/AssignedGroup",
      "member.held()), taken);",
      "member.held()), Set.of());"),
  DAMAGED_IS_ABSENT(
      "a read that passes over a damaged batch",
      "broker/core/partition/read/BatchRead",
      "damaged != null && damaged.head().kind() == Entry.Kind.RECORDS",
      "false"),
  SKIP_UNASKED(
      "giving records up with no order to",
      "broker/core/replica/CopySearch",
      "rules().isSkipped(head.index(), head.term())",
      "head.kind() == Entry.Kind.RECORDS"),
  ABORTED_READ(
      "serving aborted records",
      "broker/core/partition/transaction/Outcomes",
      "aborts.find(header.producerId(), header.baseOffset()) != null",
      "false"),
  TORN_TRANSACTION(
      "offsets that outlive their aborted transaction",
      "broker/core/group/StagedOffsets",
      "marker.getCommit() && !isOutranked(",
      "!isOutranked("),
  ABORTED_REST(
      "aborting the rest of a commit after a failover",
      "broker/core/transaction/Markers",
      "Marker marker = ending.getMarker();",
      "Marker marker = ending.getMarker(); if (marker.getCoordinatorEpoch() != (int) context.term())"
          + " { marker = marker.toBuilder().setCommit(false).build(); }"),
  LOST_COMMIT(
      "answering a commit before it is stored",
      "broker/core/transaction/Transitions",
      "ledger.put(id, ended);",
      "if (keepEpoch) { ledger.put(id, ended); } else { ledger.putLazily(id, ended); }"),
  STUCK_STABLE_OFFSET(
      "a transaction that never times out",
      "broker/core/transaction/Transitions",
      "now() >= id.row.getOpen().getDeadlineMs()",
      "false"),
  DELAYED_END(
      "obeying a delayed EndTxn",
      "broker/core/transaction/ProducerCalls",
      "if (!origin.getVersion1())",
      "if (true)");

  private final String description;
  private final String className;
  private final String right;
  private final String wrong;

  PlantedBug(String description, String className, String right, String wrong) {
    this.description = description;
    this.className = className;
    this.right = right;
    this.wrong = wrong;
  }

  String description() {
    return description;
  }

  Path file(Path root) {
    String module = className.substring(0, className.indexOf('/'));
    return root.resolve(module + "/src/main/java/dev/quorumlog/" + className + ".java");
  }

  /** The file's text with the bug in it. */
  String plantIn(Path root) throws IOException {
    String source = Files.readString(file(root));
    int at = source.indexOf(right);
    if (at < 0 || at != source.lastIndexOf(right)) {
      throw new IllegalStateException(this + " needs `" + right + "` once in " + file(root));
    }
    return source.replace(right, wrong);
  }
}
