package dev.quorumlog.it.kafka;

import dev.quorumlog.it.kit.Patience;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData.TopicPartitions;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;

/** Good and bad requests of the consumer protocol. */
final class ConsumerGroupScript {
  private static final String TOPIC = "consumed";
  private static final String GROUP = "new";

  private final Transcript out;
  private final Map<String, Integer> epochs = new HashMap<>();
  private Uuid topicId = Uuid.ZERO_UUID;

  ConsumerGroupScript(Transcript out) {
    this.out = out;
  }

  void play() {
    topicId = AdminScript.createAndAwait(out, TOPIC, "retention.ms", "-1");
    out.awaitSuccess(fetch(null, -1, topicId), 10);
    badHeartbeats();
    membership();
    staticMember();
    out.codes("describe an empty consumer group", describe(GROUP), 1);
    out.whole(
        "delete a consumer group", new DeleteGroupsRequestData().setGroupsNames(List.of(GROUP)), 2);
    out.codes("describe no consumer group", describe(GROUP), 1);
  }

  private void badHeartbeats() {
    out.codes("new join with no group", join("a").setGroupId(""), 1);
    out.codes("new join with no id", join(""), 1);
    out.codes("new join with no topics", join("a").setSubscribedTopicNames(null), 1);
    out.codes("new join with partitions", join("a").setTopicPartitions(owning(0)), 1);
    out.codes("new join with an empty instance id", join("a").setInstanceId(""), 1);
    out.codes("new join with an unknown assignor", join("a").setServerAssignor("best"), 1);
    out.codes("new join with a bad pattern", join("a").setSubscribedTopicRegex("("), 1);
    out.codes("new heartbeat with epoch -3", heartbeat("a", -3), 1);
    out.codes("pause of a dynamic member", heartbeat("a", -2), 1);
    out.codes("new heartbeat in no group", heartbeat("a", 1).setGroupId("absent"), 1);
  }

  private void membership() {
    out.note("first assignment", await(join("a"), 1));
    int first = epochs.get("a");
    out.note("first assignment taken", await(heartbeat("a").setTopicPartitions(owning(0)), 1));
    out.codes("new heartbeat of a stranger", heartbeat("stranger", 1), 1);
    out.codes("new heartbeat from the future", heartbeat("a", 99), 1);
    out.note(
        "describe a consumer group",
        Transcript.scrub(out.ask(describe(GROUP).setIncludeAuthorizedOperations(true), 1))
            .replaceAll("Epoch=\\d+", "Epoch=_"));
    var asClassic = new DescribeGroupsRequestData().setGroups(List.of(GROUP));
    out.codes("describe a consumer group as classic", asClassic, 6);
    out.whole("describe a consumer group as classic in v5", asClassic, 5);
    out.whole(
        "list consumer groups", new ListGroupsRequestData().setTypesFilter(List.of("consumer")), 5);
    out.whole("commit by epoch", commit("a", first, topicId), 10);
    out.whole("commit by a future epoch", commit("a", 99, topicId), 10);
    out.whole("commit by a stranger's epoch", commit("stranger", 1, topicId), 10);
    out.whole("commit from outside a consumer group", commit("", -1, topicId), 10);
    out.whole("commit to no topic id", commit("a", first, new Uuid(7, 7)), 10);
    out.whole("fetch by topic id", fetch("a", first, topicId), 10);
    out.whole("fetch by no topic id", fetch("a", first, new Uuid(7, 7)), 10);
    var all = fetch(null, -1, topicId);
    all.groups().get(0).setTopics(null);
    out.whole("fetch all by topic id", all, 10);
    out.whole(
        "delete a live consumer group",
        new DeleteGroupsRequestData().setGroupsNames(List.of(GROUP)),
        2);

    out.note("second member", await(join("b").setSubscribedTopicNames(List.of("absent")), 0));
    await(heartbeat("a").setTopicPartitions(owning(0)), 1);
    out.whole("commit by an earlier epoch", commit("a", first, topicId), 10);
    out.whole("fetch by another epoch", fetch("a", 99, topicId), 10);

    out.note(
        "subscribe by pattern",
        await(heartbeat("b").setSubscribedTopicRegex("cons.{4}").setTopicPartitions(List.of()), 0));
    out.whole("new leave", heartbeat("a", -1), 1);
    out.note("partition handed on", await(heartbeat("b").setTopicPartitions(List.of()), 1));
    out.whole("last new leave", heartbeat("b", -1), 1);
  }

  private void staticMember() {
    out.note("new static join", await(join("s").setInstanceId("i"), 1));
    out.codes("new static join in use", join("t").setInstanceId("i"), 1);
    out.whole("new static pause", heartbeat("s", -2).setInstanceId("i"), 1);
    out.note("new static return", await(join("t").setInstanceId("i"), 1));
    out.codes("replaced new static member", heartbeat("s").setInstanceId("i"), 1);
    out.whole(
        "remove a new static member",
        new LeaveGroupRequestData()
            .setGroupId(GROUP)
            .setMembers(
                List.of(new LeaveGroupRequestData.MemberIdentity().setGroupInstanceId("i"))),
        4);
  }

  /** Heartbeats, with every field, until the member has that many partitions. */
  private String await(ConsumerGroupHeartbeatRequestData first, int partitions) {
    var request = first.duplicate().setRebalanceTimeoutMs(60_000);
    if (request.subscribedTopicNames() == null) {
      request.setSubscribedTopicNames(List.of(first.memberId().equals("b") ? "absent" : TOPIC));
    }
    var last =
        Patience.await("an assignment of " + partitions)
            .until(
                () -> {
                  var answer = (ConsumerGroupHeartbeatResponseData) out.ask(request, 1);
                  request.setMemberEpoch(answer.memberEpoch());
                  return answer;
                },
                answer ->
                    answer.errorCode() != 0
                        || (answer.assignment() != null
                            && answer.assignment().topicPartitions().size() == partitions));
    epochs.put(first.memberId(), last.memberEpoch());
    return Transcript.scrub(last.errorCode() + " " + last.assignment());
  }

  private static ConsumerGroupHeartbeatRequestData join(String member) {
    return heartbeat(member, 0)
        .setRebalanceTimeoutMs(60_000)
        .setSubscribedTopicNames(List.of(TOPIC))
        .setTopicPartitions(List.of());
  }

  private ConsumerGroupHeartbeatRequestData heartbeat(String member) {
    return heartbeat(member, epochs.get(member));
  }

  private static ConsumerGroupHeartbeatRequestData heartbeat(String member, int epoch) {
    return new ConsumerGroupHeartbeatRequestData()
        .setGroupId(GROUP)
        .setMemberId(member)
        .setMemberEpoch(epoch);
  }

  private List<TopicPartitions> owning(int partition) {
    return List.of(new TopicPartitions().setTopicId(topicId).setPartitions(List.of(partition)));
  }

  private static ConsumerGroupDescribeRequestData describe(String group) {
    return new ConsumerGroupDescribeRequestData().setGroupIds(List.of(group));
  }

  private static OffsetCommitRequestData commit(String member, int epoch, Uuid topic) {
    var offset = new OffsetCommitRequestPartition().setCommittedOffset(42);
    return new OffsetCommitRequestData()
        .setGroupId(GROUP)
        .setMemberId(member)
        .setGenerationIdOrMemberEpoch(epoch)
        .setTopics(
            List.of(
                new OffsetCommitRequestTopic().setTopicId(topic).setPartitions(List.of(offset))));
  }

  private static OffsetFetchRequestData fetch(String member, int epoch, Uuid topic) {
    var asked = new OffsetFetchRequestTopics().setTopicId(topic).setPartitionIndexes(List.of(0));
    return new OffsetFetchRequestData()
        .setGroups(
            List.of(
                new OffsetFetchRequestGroup()
                    .setGroupId(GROUP)
                    .setMemberId(member)
                    .setMemberEpoch(epoch)
                    .setTopics(List.of(asked))));
  }
}
