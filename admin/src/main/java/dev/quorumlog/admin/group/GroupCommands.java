package dev.quorumlog.admin.group;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Sets;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.quorumlog.admin.cluster.BrokerCommands;
import dev.quorumlog.admin.command.ProtoJson;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "group",
    description = "Inspect consumer and share groups, and change their offsets and settings.")
public final class GroupCommands extends Subcommand {
  private static final String NAME = "The group's name.";

  @Command(name = "list", description = "List the groups.")
  void list() {
    ListGroupsResponse response = admin().listGroups();
    List<GroupSummary> groups =
        ImmutableList.sortedCopyOf(
            Comparator.comparing(GroupSummary::getGroup), response.getGroupsList());
    session()
        .print(
            groups,
            () -> groups.forEach(group -> terminal().print(Terminal.plain(group.getGroup()))));
    if (response.getIncomplete()) {
      throw new QuorumlogException(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "a coordinator did not answer, so groups may be missing. See: quorumlog cluster status",
          false);
    }
  }

  @Command(
      name = "describe",
      description = "Show a group's committed offset, lag and member for each partition.")
  void describe(@Parameters(paramLabel = "G", description = NAME) String name) {
    DescribeGroupResponse group =
        admin().describeGroup(DescribeGroupRequest.newBuilder().setGroup(name).build());
    if (group.getType() == GroupType.GROUP_TYPE_SHARE) {
      new ShareReports(session(), name).describe(group);
      return;
    }
    Map<TopicPartition, Long> committed = committed(session(), name);
    var owners = new HashMap<TopicPartition, GroupMember>();
    for (GroupMember member : group.getMembersList()) {
      for (var each : member.getPartitionsList()) {
        owners.put(new TopicPartition(each.getTopic(), each.getPartition()), member);
      }
    }
    var partitions = new TreeSet<>(committed.keySet());
    partitions.addAll(owners.keySet());
    Map<TopicPartition, OffsetAnswer> ends =
        offsets(List.copyOf(partitions), OffsetQuery.Kind.LATEST);
    // Where nothing is committed yet, all that the partition holds is still to be read.
    var unreadFrom = new HashMap<TopicPartition, Long>();
    offsets(List.copyOf(Sets.difference(partitions, committed.keySet())), OffsetQuery.Kind.EARLIEST)
        .forEach((partition, start) -> unreadFrom.put(partition, start.getOffset()));
    unreadFrom.putAll(committed);

    var table =
        new Table(
            "GROUP",
            "TOPIC",
            "PARTITION",
            "CURRENT-OFFSET",
            "LOG-END-OFFSET",
            "LAG",
            "CONSUMER-ID",
            "HOST",
            "CLIENT-ID");
    var rows = new JsonArray();
    for (TopicPartition partition : partitions) {
      Long offset = committed.get(partition);
      OffsetAnswer latest = ends.get(partition);
      Long end = latest == null ? null : Long.valueOf(latest.getOffset());
      Long from = unreadFrom.get(partition);
      Long lag = from == null || latest == null ? null : Long.valueOf(lag(from, latest));
      GroupMember owner = owners.getOrDefault(partition, GroupMember.getDefaultInstance());
      table.add(
          name,
          partition.topic(),
          partition.partition(),
          offset,
          end,
          lag,
          owner.getMemberId(),
          owner.getClientHost(),
          owner.getClientId());
      var row = new JsonObject();
      row.addProperty("topic", partition.topic());
      row.addProperty("partition", partition.partition());
      row.addProperty("offset", offset);
      row.addProperty("end_offset", end);
      row.addProperty("lag", lag);
      row.addProperty("member_id", owners.containsKey(partition) ? owner.getMemberId() : null);
      rows.add(row);
    }
    JsonObject whole = ProtoJson.of(group);
    whole.add("partitions", rows);
    session()
        .print(
            whole,
            () -> {
              terminal()
                  .say(
                      "State: %s. Members: %s. Coordinator: broker %s. Type: %s.",
                      group.getState(),
                      group.getMembersCount(),
                      group.getCoordinator(),
                      group.getType().name().replace("GROUP_TYPE_", "").toLowerCase(Locale.ROOT));
              table.printTo(terminal());
            });
  }

  @Command(name = "given-up", description = "List the records that a share group has given up.")
  void givenUp(@Parameters(paramLabel = "G", description = NAME) String name) {
    new ShareReports(session(), name).listGivenUp();
  }

  @Command(
      name = "config",
      description = "Change a group's settings or, with no option, show each value and its source.")
  void config(
      @Parameters(paramLabel = "G", description = NAME) String name,
      @Option(names = "--set", paramLabel = "K=V", description = "A value for this group.")
          @Nullable Map<String, String> set,
      @Option(names = "--unset", paramLabel = "K", description = "Go back to the cluster's value.")
          @Nullable List<String> unset) {
    if (set == null && unset == null) {
      var request = DescribeGroupSettingsRequest.newBuilder().setGroup(name).build();
      BrokerCommands.printSettings(session(), admin().describeGroupSettings(request));
      return;
    }
    var request =
        AlterGroupSettingsRequest.newBuilder()
            .setGroup(name)
            .putAllSet(set == null ? Map.of() : set)
            .addAllUnset(unset == null ? List.of() : unset)
            .build();
    admin().alterGroupSettings(request);
    session().print(request, "Updated the settings of group " + name + ".");
  }

  @Command(name = "delete", description = "Delete a group that has no members, with its offsets.")
  void delete(@Parameters(paramLabel = "G", description = NAME) String name) {
    var request = DeleteGroupRequest.newBuilder().setGroup(name).build();
    admin().deleteGroup(request);
    session().print(request, "Deleted group " + name + ".");
  }

  static Map<TopicPartition, Long> committed(Session session, String group) {
    var committed = new TreeMap<TopicPartition, Long>();
    var request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
    for (CommittedOffset each : session.admin().fetchOffsets(request).getOffsetsList()) {
      committed.put(new TopicPartition(each.getTopic(), each.getPartition()), each.getOffset());
    }
    return committed;
  }

  /** Leaves out a partition with no leader, since the rest are still worth seeing. */
  private Map<TopicPartition, OffsetAnswer> offsets(
      List<TopicPartition> partitions, OffsetQuery.Kind kind) {
    List<OffsetAnswer> answers = session().offsets(partitions, kind, Isolation.READ_UNCOMMITTED);
    var ends = new HashMap<TopicPartition, OffsetAnswer>();
    for (int i = 0; i < answers.size(); i++) {
      if (answers.get(i).getRefusal().getCode() == ErrorCode.NONE
          && !answers.get(i).getIsLowerBound()) {
        ends.put(partitions.get(i), answers.get(i));
      }
    }
    return ends;
  }

  /** Markers and aborted records at the end are nothing that is still to be read. */
  private static long lag(long position, OffsetAnswer end) {
    return position >= end.getOffset() - end.getTrailingOffsets() ? 0 : end.getOffset() - position;
  }
}
