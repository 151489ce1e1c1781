package dev.quorumlog.it.kafka;

import com.google.protobuf.ByteString;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;

/** Good and bad requests about consumer groups. */
final class GroupScript {
  private static final String TOPIC = "grouped";
  private static final String GROUP = "g";

  private final Transcript out;

  GroupScript(Transcript out) {
    this.out = out;
  }

  void play() {
    AdminScript.createAndAwait(out, TOPIC, "retention.ms", "-1");
    out.awaitSuccess(new FindCoordinatorRequestData().setKey(GROUP), 2);
    out.awaitSuccess(fetch(GROUP, TOPIC), 7);
    out.whole("find a coordinator", new FindCoordinatorRequestData().setKey(GROUP), 0);
    out.whole(
        "find coordinators",
        new FindCoordinatorRequestData().setCoordinatorKeys(List.of(GROUP, "h")),
        4);
    out.codes("find the coordinator of no name", new FindCoordinatorRequestData().setKey(""), 2);
    unknownGroup();
    membership();
    staticMember();
    offsets();
  }

  private void unknownGroup() {
    out.whole("describe no group", describe("absent"), 5);
    out.whole("describe no group in v6", describe("absent"), 6);
    out.whole("delete no group", delete("absent"), 2);
    out.whole("heartbeat in no group", heartbeat("m", 1).setGroupId("absent"), 4);
    out.codes("sync in no group", sync("m", 1).setGroupId("absent"), 5);
    out.codes(
        "leave no group", new LeaveGroupRequestData().setGroupId("absent").setMemberId("m"), 1);
    out.whole("offsets of no group", fetch("absent", TOPIC), 7);
    out.whole("delete offsets of no group", deleteOffsets("absent", TOPIC), 0);
    out.whole("commit as a member of no group", commit("m", 1, TOPIC, "").setGroupId("absent"), 8);
    out.whole(
        "commit as a member of no group in v9", commit("m", 1, TOPIC, "").setGroupId("absent"), 9);
  }

  private void membership() {
    out.codes("join with no group name", join("").setGroupId(""), 5);
    out.codes("join with a short session", join("").setSessionTimeoutMs(1), 5);
    out.codes("join with no protocol type", join("").setProtocolType(""), 5);
    out.codes("join as an unknown member", join("stranger"), 5);
    JoinGroupResponseData invited = (JoinGroupResponseData) out.ask(join(""), 5);
    out.note("join with no id", Transcript.scrub(invited));
    String member = invited.memberId();
    out.whole("join", join(member), 9);
    out.codes("commit before sync", commit(member, 1, TOPIC, ""), 8);
    out.codes("sync in another generation", sync(member, 7), 5);
    out.codes("sync with another protocol", sync(member, 1).setProtocolName("other"), 5);
    out.whole("sync", sync(member, 1), 5);
    out.codes("join with another protocol type", join("").setProtocolType("connect"), 3);
    out.whole("heartbeat", heartbeat(member, 1), 4);
    out.whole("heartbeat in another generation", heartbeat(member, 7), 4);
    out.whole("heartbeat of a stranger", heartbeat("stranger", 1), 4);
    out.whole("describe a group", describe(GROUP).setIncludeAuthorizedOperations(true), 5);
    out.whole(
        "list stable groups", new ListGroupsRequestData().setStatesFilter(List.of("stable")), 5);
    out.whole(
        "list groups of another type",
        new ListGroupsRequestData().setTypesFilter(List.of("share")),
        5);
    out.whole("commit", commit(member, 1, TOPIC, "note"), 8);
    out.whole("commit in another generation", commit(member, 7, TOPIC, ""), 8);
    out.whole("commit as a stranger", commit("stranger", 1, TOPIC, ""), 8);
    out.whole("commit from outside a live group", commit("", -1, TOPIC, ""), 8);
    out.whole("delete a live group", delete(GROUP), 2);
    out.whole("delete offsets in use", deleteOffsets(GROUP, TOPIC), 0);
    out.whole("leave as a stranger", leave("stranger", null), 4);
    out.whole("leave", leave(member, null), 4);
    out.whole("describe an empty group", describe(GROUP), 5);
  }

  private void staticMember() {
    JoinGroupResponseData first =
        (JoinGroupResponseData) out.ask(join("").setGroupInstanceId("i"), 9);
    out.note("static join", Transcript.scrub(first));
    out.whole(
        "static sync", sync(first.memberId(), first.generationId()).setGroupInstanceId("i"), 5);
    out.whole("static leader returns", join("").setGroupInstanceId("i"), 9);
    out.whole("static leader returns in v5", join("").setGroupInstanceId("i"), 5);
    out.whole(
        "replaced static member",
        heartbeat(first.memberId(), first.generationId()).setGroupInstanceId("i"),
        4);
    out.whole("remove a static member", leave("", "i"), 4);
  }

  private void offsets() {
    for (int version = 1; version <= 7; version++) {
      out.whole("fetch offsets v" + version, fetch(GROUP, TOPIC), version);
    }
    out.whole("fetch all offsets", fetch(GROUP, TOPIC).setTopics(null), 7);
    out.whole("fetch no offsets", fetch(GROUP, TOPIC).setTopics(List.of()), 7);
    out.whole("fetch offsets of no topic", fetch(GROUP, "absent"), 7);
    out.whole(
        "fetch offsets of groups",
        new OffsetFetchRequestData()
            .setGroups(List.of(new OffsetFetchRequestGroup().setGroupId(GROUP).setTopics(null))),
        9);
    out.whole("commit from outside", commit("", -1, TOPIC, null), 2);
    out.whole("commit to no topic", commit("", -1, "absent", ""), 8);
    out.whole("commit a long note", commit("", -1, TOPIC, "x".repeat(5000)), 8);
    for (int count : List.of(4096, 4097)) {
      out.whole("commit " + count + " accents", commit("", -1, TOPIC, "é".repeat(count)), 8);
    }
    out.whole("delete offsets", deleteOffsets(GROUP, TOPIC), 0);
    out.whole("delete offsets of no topic", deleteOffsets(GROUP, "absent"), 0);
    out.whole("fetch deleted offsets", fetch(GROUP, TOPIC), 7);
    out.whole("delete a group", delete(GROUP), 2);
    out.whole("list groups", new ListGroupsRequestData(), 0);
  }

  private static JoinGroupRequestData join(String member) {
    JoinGroupRequestData request =
        new JoinGroupRequestData()
            .setGroupId(GROUP)
            .setMemberId(member)
            .setProtocolType("consumer")
            .setSessionTimeoutMs(120_000)
            .setRebalanceTimeoutMs(120_000);
    byte[] subscription =
        ByteString.copyFrom(
                ConsumerProtocol.serializeSubscription(new Subscription(List.of(TOPIC))))
            .toByteArray();
    request
        .protocols()
        .add(new JoinGroupRequestProtocol().setName("range").setMetadata(subscription));
    return request;
  }

  private static SyncGroupRequestData sync(String member, int generation) {
    return new SyncGroupRequestData()
        .setGroupId(GROUP)
        .setMemberId(member)
        .setGenerationId(generation)
        .setProtocolType("consumer")
        .setProtocolName("range")
        .setAssignments(
            List.of(
                new SyncGroupRequestAssignment()
                    .setMemberId(member)
                    .setAssignment(new byte[] {1, 2})));
  }

  private static HeartbeatRequestData heartbeat(String member, int generation) {
    return new HeartbeatRequestData()
        .setGroupId(GROUP)
        .setMemberId(member)
        .setGenerationId(generation);
  }

  private static LeaveGroupRequestData leave(String member, String instance) {
    return new LeaveGroupRequestData()
        .setGroupId(GROUP)
        .setMembers(
            List.of(
                new LeaveGroupRequestData.MemberIdentity()
                    .setMemberId(member)
                    .setGroupInstanceId(instance)));
  }

  private static OffsetCommitRequestData commit(
      String member, int generation, String topic, String note) {
    OffsetCommitRequestPartition offset =
        new OffsetCommitRequestPartition().setCommittedOffset(42).setCommittedMetadata(note);
    return new OffsetCommitRequestData()
        .setGroupId(GROUP)
        .setMemberId(member)
        .setGenerationIdOrMemberEpoch(generation)
        .setTopics(
            List.of(new OffsetCommitRequestTopic().setName(topic).setPartitions(List.of(offset))));
  }

  static OffsetFetchRequestData fetch(String group, String topic) {
    return new OffsetFetchRequestData()
        .setGroupId(group)
        .setTopics(
            List.of(new OffsetFetchRequestTopic().setName(topic).setPartitionIndexes(List.of(0))));
  }

  private static OffsetDeleteRequestData deleteOffsets(String group, String topic) {
    OffsetDeleteRequestData request = new OffsetDeleteRequestData().setGroupId(group);
    request
        .topics()
        .add(
            new OffsetDeleteRequestTopic()
                .setName(topic)
                .setPartitions(List.of(new OffsetDeleteRequestPartition())));
    return request;
  }

  private static DescribeGroupsRequestData describe(String group) {
    return new DescribeGroupsRequestData().setGroups(List.of(group));
  }

  private static DeleteGroupsRequestData delete(String group) {
    return new DeleteGroupsRequestData().setGroupsNames(List.of(group));
  }
}
