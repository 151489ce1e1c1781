package dev.quorumlog.admin.copy;

import com.google.common.collect.Lists;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SharePosition;
import dev.quorumlog.v1.ShareProgress;
import java.util.List;
import java.util.function.Function;

/** Gives groups their places in the target. One that has members there is left alone. */
public record Groups(Admin admin) {
  private static final int PARTITIONS_IN_CALL = 2000;

  /** Says whether it did. */
  public boolean commit(String group, List<Commit> commits) {
    return store(
        Lists.transform(commits, Commit::asOffset),
        some -> {
          var request = CommitOffsetsRequest.newBuilder().setGroup(group).addAllOffsets(some);
          return admin.commitOffsets(request.build()).getResultsList();
        });
  }

  /** The same for a share group. */
  public boolean place(String group, List<SharePosition> positions) {
    return store(
        positions,
        some -> {
          var request = AlterShareOffsetsRequest.newBuilder().setGroup(group).addAllPositions(some);
          return admin.alterShareOffsets(request.build()).getResultsList();
        });
  }

  public List<Commit> commits(String group) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
    return Lists.transform(admin.fetchOffsets(request).getOffsetsList(), Commit::of);
  }

  public List<SharePosition> positions(String group) {
    var request = DescribeShareOffsetsRequest.newBuilder().setGroup(group).build();
    return Lists.transform(
        admin.describeShareOffsets(request).getPartitionsList(), ShareProgress::getPosition);
  }

  /** For a group of any type. A share group's offsets are where its unfinished records begin. */
  public List<Commit> offsets(GroupSummary group) {
    return group.getType() != GroupType.GROUP_TYPE_SHARE
        ? commits(group.getGroup())
        : Lists.transform(
            positions(group.getGroup()),
            at -> new Commit(at.getTopic(), at.getPartition(), at.getStartOffset(), ""));
  }

  private static <T> boolean store(List<T> items, Function<List<T>, List<Refusal>> call) {
    try {
      Lists.partition(items, PARTITIONS_IN_CALL)
          .forEach(some -> call.apply(some).forEach(Problems::throwIfRefused));
      return true;
    } catch (QuorumlogException e) {
      // The last says that a group of another type has the name.
      return switch (e.code()) {
        case UNKNOWN_MEMBER_ID, NON_EMPTY_GROUP, GROUP_ID_NOT_FOUND -> false;
        default -> throw e;
      };
    }
  }
}
