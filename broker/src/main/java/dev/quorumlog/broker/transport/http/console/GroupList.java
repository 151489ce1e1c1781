package dev.quorumlog.broker.transport.http.console;

import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.transport.http.monitor.GroupLags;
import dev.quorumlog.broker.transport.http.monitor.GroupLags.Lag;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListGroupsResponse;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One page of groups, with the one that is furthest behind first. */
record GroupList(Paging.Page<Row> page, boolean incomplete, boolean lagsComplete, long lagAgeMs) {
  private static final int TOPICS_NAMED = 3;

  /** The lag is null if the survey has no topic for the group. */
  record Row(
      String group,
      GroupType type,
      String state,
      int members,
      List<String> someTopics,
      int topics,
      @Nullable String lag) {}

  private record Behind(GroupSummary group, List<String> topics, long lag) {
    Row row() {
      return new Row(
          group.getGroup(),
          group.getType(),
          group.getState(),
          group.getMembers(),
          topics.stream().limit(TOPICS_NAMED).toList(),
          topics.size(),
          topics.isEmpty() ? null : Long.toString(lag));
    }
  }

  /** {@code listed} holds only what the viewer may see, whereas the survey is of everything. */
  static GroupList of(ListGroupsResponse listed, GroupLags survey, Rights rights, Paging paging) {
    ListMultimap<String, Lag> lags =
        Multimaps.index(
            survey.lags().stream().filter(lag -> rights.show(TOPIC, lag.topic())).iterator(),
            Lag::group);
    List<Row> rows =
        listed.getGroupsList().stream()
            .map(group -> behind(group, lags.get(group.getGroup())))
            .filter(
                each ->
                    paging.matches(each.group().getGroup())
                        || each.topics().stream().anyMatch(paging::matches))
            .sorted(
                Comparator.comparingLong(Behind::lag)
                    .reversed()
                    .thenComparing(each -> each.group().getGroup()))
            .map(Behind::row)
            .toList();
    long age = survey.lags().isEmpty() ? 0 : System.currentTimeMillis() - survey.timeMs();
    return new GroupList(paging.cut(rows), listed.getIncomplete(), survey.complete(), age);
  }

  private static Behind behind(GroupSummary group, List<Lag> lags) {
    return new Behind(
        group, lags.stream().map(Lag::topic).toList(), lags.stream().mapToLong(Lag::offsets).sum());
  }
}
