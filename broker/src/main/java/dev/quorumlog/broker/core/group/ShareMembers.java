package dev.quorumlog.broker.core.group;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A coordinator's share groups, as far as the delivery of records depends on their members. */
public final class ShareMembers {
  private final GroupRows rows;
  private final LiveGroups groups;

  ShareMembers(GroupRows rows, LiveGroups groups) {
    this.rows = rows;
    this.groups = groups;
  }

  /** Refuses unless there is a share group of that name. */
  public void require(String group) {
    if (find(group) == null) {
      throw new RefusedException(
          ErrorCode.GROUP_ID_NOT_FOUND,
          "There is no share group %s. `quorumlog group list` shows those that exist."
              .formatted(Refusals.quote(group)));
    }
  }

  /** Refuses unless there is a share group of that name, with no members. */
  public void requireEmpty(String name) {
    require(name);
    int members = requireNonNull(find(name)).size();
    if (members > 0) {
      throw new RefusedException(
          ErrorCode.NON_EMPTY_GROUP,
          "Group %s has %d member(s). Stop them first.".formatted(Refusals.quote(name), members));
    }
  }

  /** Makes a share group if the id is free, and replies once it is stored. */
  public void create(String name, Reply<Long> reply) {
    Limits.checkGroupId(name);
    if (groups.find(name) == null && !rows.offsetsOf(name).isEmpty()) {
      throw LiveGroups.otherType(ErrorCode.GROUP_ID_NOT_FOUND, name, GroupType.GROUP_TYPE_CLASSIC);
    }
    groups.findOrCreateAssigned(name, GroupType.GROUP_TYPE_SHARE).store(reply);
  }

  public boolean isMember(String name, String memberId) {
    AssignedGroup group = find(name);
    return group != null && group.roster().find(memberId) != null;
  }

  /** Starts a member's session anew, and gives the topics that it reads; none for a stranger. */
  public List<String> keepAlive(String name, String memberId) {
    AssignedGroup group = find(name);
    AssignedMember member = group == null ? null : group.roster().find(memberId);
    if (group == null || member == null) {
      return List.of();
    }
    group.heard(member);
    return member.topics();
  }

  private @Nullable AssignedGroup find(String name) {
    return groups.find(name) instanceof AssignedGroup group
            && group.type() == GroupType.GROUP_TYPE_SHARE
        ? group
        : null;
  }
}
