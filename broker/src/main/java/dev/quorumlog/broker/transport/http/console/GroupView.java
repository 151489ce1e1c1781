package dev.quorumlog.broker.transport.http.console;

import dev.quorumlog.broker.transport.http.console.GroupProgress.Standing;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ShareProgress;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a group's page shows: its totals, and one page each of its partitions and its members.
 * Offsets are strings, so that they stay exact in the browser, and null where they are not known.
 *
 * @param held where an open transaction keeps it waiting
 * @param givenUp where it has given records up
 */
record GroupView(
    String group,
    GroupType type,
    String state,
    @Nullable String lag,
    List<String> topics,
    Paging.Page<Row> partitions,
    Paging.Page<Member> members,
    List<Row> held,
    List<Row> givenUp,
    String deadLetterTopic,
    String deadLetterProblem) {
  private static final int MAX_LISTED = 1000;

  record Row(
      String topic,
      int partition,
      @Nullable String committed,
      @Nullable String end,
      @Nullable String lag,
      String member,
      int locked) {}

  record Member(String id, String client, String host, int partitions) {}

  static GroupView of(
      DescribeGroupResponse group,
      List<Standing> all,
      String deadLetterTopic,
      Paging partitions,
      Paging members) {
    Paging.Page<Row> page = partitions.cut(all.stream().map(GroupView::row).toList());
    if (page.pages() > 1) {
      // Nobody would leaf through them all for the one that lags.
      Comparator<Standing> byLag =
          Comparator.comparingLong(each -> each.lag == null ? Long.MAX_VALUE : each.lag);
      page = partitions.cut(all.stream().sorted(byLag.reversed()).map(GroupView::row).toList());
    }
    return new GroupView(
        group.getGroup(),
        group.getType(),
        group.getState(),
        text(total(all)),
        all.stream().map(each -> each.partition.getTopic()).distinct().limit(MAX_LISTED).toList(),
        page,
        members.cut(group.getMembersList().stream().map(GroupView::member).toList()),
        some(all, each -> each.isHeld),
        some(all, each -> hasGivenUp(each.share)),
        deadLetterTopic,
        all.stream()
            .map(each -> each.share.getDeadLetterProblem())
            .filter(problem -> !problem.isEmpty())
            .findFirst()
            .orElse(""));
  }

  private static @Nullable Long total(List<Standing> all) {
    long total = 0;
    for (Standing each : all) {
      if (each.lag == null) {
        return null;
      }
      total += each.lag;
    }
    return total;
  }

  private static boolean hasGivenUp(ShareProgress share) {
    return share.getRejected() + share.getExhausted() + share.getDeleted() > 0;
  }

  private static List<Row> some(List<Standing> all, Predicate<Standing> wanted) {
    return all.stream().filter(wanted).limit(MAX_LISTED).map(GroupView::row).toList();
  }

  private static Row row(Standing each) {
    return new Row(
        each.partition.getTopic(),
        each.partition.getPartition(),
        text(each.committed),
        text(each.end),
        text(each.lag),
        each.member,
        each.share.getLocked());
  }

  private static Member member(GroupMember member) {
    return new Member(
        member.hasInstanceId() ? member.getInstanceId() : member.getMemberId(),
        member.getClientId(),
        member.getClientHost(),
        member.getPartitionsCount());
  }

  private static @Nullable String text(@Nullable Long number) {
    return number == null ? null : number.toString();
  }
}
