package dev.quorumlog.it.kafka;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.records.BatchBuilder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData.AlterShareGroupOffsetsRequestPartition;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData.AlterShareGroupOffsetsRequestTopic;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsRequestData.DeleteShareGroupOffsetsRequestTopic;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData.DescribeShareGroupOffsetsRequestGroup;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData.DescribeShareGroupOffsetsRequestTopic;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData.AlterConfigsResource;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData.AlterableConfig;
import org.apache.kafka.common.message.ListConfigResourcesRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ShareAcknowledgeRequestData;
import org.apache.kafka.common.message.ShareFetchRequestData;
import org.apache.kafka.common.message.ShareFetchResponseData;
import org.apache.kafka.common.message.ShareGroupDescribeRequestData;
import org.apache.kafka.common.message.ShareGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ShareGroupHeartbeatResponseData;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Good and bad requests about share groups. */
final class ShareScript {
  private static final String TOPIC = "queued";
  private static final String GROUP = "workers";
  private static final String MEMBER = "AAAAAAAAAAAAAAAAAAAAAg";
  private static final byte GROUP_RESOURCE = 32;
  private static final int ACCEPT = 1;
  private static final int RELEASE = 2;
  private static final int REJECT = 3;
  private static final int RENEW = 4;

  private final Transcript out;
  private Uuid topicId;
  private int epoch;

  ShareScript(Transcript out) {
    this.out = out;
  }

  void play() {
    AdminScript.createAndAwait(out, TOPIC, "retention.ms", "-1");
    var metadata = (MetadataResponseData) out.ask(new MetadataRequestData().setTopics(null), 12);
    topicId = metadata.topics().find(TOPIC).topicId();
    settings();
    unknownGroup();
    join();
    sessions();
    delivery();
    closing();
    offsets();
  }

  private void settings() {
    out.codes("set an unknown group setting", set("share.nothing", "1"), 1);
    out.codes("set a bad offset reset", set("share.auto.offset.reset", "by_duration:-PT1H"), 1);
    out.codes("set a group setting", set("share.auto.offset.reset", "earliest"), 1);
    out.awaitText(describeSetting("share.auto.offset.reset"), 4, "earliest");
    for (String key :
        List.of(
            "share.auto.offset.reset",
            "share.delivery.count.limit",
            "share.partition.max.record.locks",
            "share.record.lock.duration.ms",
            "share.renew.acknowledge.enable",
            "share.isolation.level",
            "errors.deadletterqueue.copy.record.enable")) {
      out.whole("describe " + key, describeSetting(key), 4);
    }
    out.whole(
        "list groups with settings",
        new ListConfigResourcesRequestData().setResourceTypes(List.of(GROUP_RESOURCE)),
        1);
  }

  private void unknownGroup() {
    out.codes("describe no share group", describe(), 1);
    out.codes("delete offsets of no share group", deleteOffsets(TOPIC), 0);
    out.whole("offsets of no share group", offsetsOf(null), 1);
    out.codes("join a share group with no topics", heartbeat(0), 1);
    out.codes(
        "join a share group with no id",
        heartbeat(0).setSubscribedTopicNames(List.of(TOPIC)).setMemberId(""),
        1);
  }

  private void writeSixJobs() {
    var batch = new BatchBuilder();
    IntStream.range(0, 6).forEach(number -> batch.append(1, null, ByteString.copyFromUtf8("job")));
    var topic = new ProduceRequestData.TopicProduceData().setName(TOPIC);
    topic
        .partitionData()
        .add(
            new ProduceRequestData.PartitionProduceData()
                .setRecords(MemoryRecords.readableRecords(ByteBuffer.wrap(batch.build()))));
    var produce = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(30_000);
    produce.topicData().add(topic);
    out.awaitSuccess(produce, 9);
  }

  private void join() {
    writeSixJobs();
    int[] memberEpoch = {0};
    Patience.await("an assignment")
        .until(
            () -> {
              var heard =
                  (ShareGroupHeartbeatResponseData)
                      out.ask(heartbeat(memberEpoch[0]).setSubscribedTopicNames(List.of(TOPIC)), 1);
              memberEpoch[0] = heard.memberEpoch();
              return heard.assignment() != null && !heard.assignment().topicPartitions().isEmpty();
            });
    out.codes("share heartbeat of a stranger", heartbeat(1).setMemberId("stranger"), 1);
    out.codes("share heartbeat of a later epoch", heartbeat(99), 1);
    out.note(
        "describe a share group",
        Transcript.scrub(out.ask(describe(), 1)).replaceAll("Epoch=\\d+", ""));
    out.whole("list share groups", new ListGroupsRequestData().setTypesFilter(List.of("share")), 5);
  }

  private void sessions() {
    out.codes("share fetch with no session", fetch(1).setShareSessionEpoch(1), 2);
    out.codes("acknowledge with no session", acknowledge(0, 0, ACCEPT).setShareSessionEpoch(1), 2);
    out.codes(
        "open a session by acknowledging", acknowledge(0, 0, ACCEPT).setShareSessionEpoch(0), 2);
    epoch = 0;
    acquire("acquire two records", 2, true);
    out.codes("share fetch with a wrong epoch", fetch(1).setShareSessionEpoch(50), 2);
    epoch--;
  }

  private void delivery() {
    acquire("acquire to the end of a batch", 1, false);
    out.codes("acknowledge with an unknown type", acknowledge(0, 0, 9), 2);
    out.codes("acknowledge with too few types", acknowledge(0, 2, ACCEPT, ACCEPT), 2);
    out.codes("acknowledge backwards", acknowledge(2, 1, ACCEPT), 2);
    out.codes("renew without saying so", acknowledge(0, 0, RENEW), 2);
    out.codes("renew", acknowledge(0, 0, RENEW).setIsRenewAck(true), 2);
    out.codes(
        "acknowledge each in its own way", acknowledge(1, 4, ACCEPT, RELEASE, REJECT, RELEASE), 2);
    out.codes("acknowledge twice", acknowledge(1, 1, ACCEPT), 2);
    out.codes("acknowledge what was released", acknowledge(2, 2, ACCEPT), 2);
    acquire("acquire what was released", 10, true);
    out.codes("accept the first", acknowledge(0, 0, ACCEPT), 1);
    out.awaitText(offsetsOf(null), 1, "startOffset=2");
    out.whole("share offsets", offsetsOf(TOPIC), 1);
    out.codes("close a session", close(), 2);
    reacquire("acquire what a closed session held", 3);
    out.codes("accept one more", acknowledge(2, 2, ACCEPT), 2);
    out.codes("accept the rest", acknowledge(4, 5, ACCEPT), 2);
  }

  /** What a session accepts as it closes is not among what it gives back. */
  private void closing() {
    writeSixJobs();
    acquire("acquire a second batch", 10, true);
    out.codes("accept and close", acknowledge(6, 6, ACCEPT).setShareSessionEpoch(-1), 2);
    out.codes("close a closed session", close(), 2);
    reacquire("acquire what a closing session did not accept", 5);
    ShareFetchRequestData last = fetch(0).setShareSessionEpoch(-1);
    var accepted =
        new ShareFetchRequestData.AcknowledgementBatch()
            .setFirstOffset(7)
            .setLastOffset(7)
            .setAcknowledgeTypes(List.of((byte) ACCEPT));
    last.topics().find(topicId).partitions().find(0).setAcknowledgementBatches(List.of(accepted));
    out.codes("accept and close by a fetch", last, 2);
    reacquire("acquire what a closing fetch did not accept", 4);
    out.codes("release a third delivery", acknowledge(8, 11, RELEASE), 2);
    acquire("acquire near the delivery limit", 10, true);
    out.codes(
        "accept below the start and close", acknowledge(7, 7, ACCEPT).setShareSessionEpoch(-1), 2);
    out.awaitText(offsetsOf(null), 1, "startOffset=8");
    out.whole("share offsets after closing", offsetsOf(TOPIC), 1);
  }

  private void offsets() {
    var delete = new DeleteGroupsRequestData().setGroupsNames(List.of(GROUP));
    out.codes("move a share group with members", alter(TOPIC), 0);
    out.codes("delete offsets of a share group with members", deleteOffsets(TOPIC), 0);
    out.codes("delete a share group with members", delete, 2);
    out.codes("leave a share group", heartbeat(-1), 1);
    out.whole("move a share group", alter(TOPIC), 0);
    out.codes("move a share group in no topic", alter("absent"), 0);
    out.whole("share offsets after a move", offsetsOf(null), 1);
    out.whole("share offsets in no topic", offsetsOf("absent"), 1);
    out.codes("delete share offsets of no topic", deleteOffsets("absent"), 0);
    out.whole("delete share offsets", deleteOffsets(TOPIC), 0);
    out.whole("share offsets once deleted", offsetsOf(null), 1);
    out.codes("delete a share group", delete, 2);
  }

  /** Notes the first answer that has records. */
  private void acquire(String step, int maxRecords, boolean exactly) {
    out.note(
        step,
        Patience.await(step)
            .until(() -> acquireOnce(maxRecords, exactly), records -> !records.isEmpty())
            .toString());
  }

  /**
   * Opens a session, and notes what the last one gave back. Kafka answers a close before it has
   * released all of that, so it may come in several answers, and in any order.
   */
  private void reacquire(String step, int count) {
    epoch = 0;
    List<String> records = new ArrayList<>();
    Patience.await(step)
        .until(
            () -> {
              records.addAll(acquireOnce(10, true));
              return records.size() >= count;
            });
    out.note(step, records.stream().sorted().toList().toString());
  }

  /** Each record as OFFSET#DELIVERIES. */
  private List<String> acquireOnce(int maxRecords, boolean exactly) {
    var request = fetch(maxRecords).setShareAcquireMode((byte) (exactly ? 1 : 0));
    return ((ShareFetchResponseData) out.ask(request, 2))
        .responses().stream()
            .flatMap(topic -> topic.partitions().stream())
            .flatMap(partition -> partition.acquiredRecords().stream())
            .flatMap(
                run ->
                    LongStream.rangeClosed(run.firstOffset(), run.lastOffset())
                        .mapToObj(offset -> offset + "#" + run.deliveryCount()))
            .toList();
  }

  private ShareFetchRequestData fetch(int maxRecords) {
    var topic = new ShareFetchRequestData.FetchTopic().setTopicId(topicId);
    topic.partitions().add(new ShareFetchRequestData.FetchPartition());
    var request =
        new ShareFetchRequestData()
            .setGroupId(GROUP)
            .setMemberId(MEMBER)
            .setShareSessionEpoch(epoch++);
    request.topics().add(topic);
    return request
        .setMaxWaitMs(500)
        .setMinBytes(1)
        .setMaxRecords(maxRecords)
        .setBatchSize(maxRecords);
  }

  private ShareAcknowledgeRequestData acknowledge(long first, long last, int... types) {
    var batch =
        new ShareAcknowledgeRequestData.AcknowledgementBatch()
            .setFirstOffset(first)
            .setLastOffset(last)
            .setAcknowledgeTypes(IntStream.of(types).mapToObj(type -> (byte) type).toList());
    var topic = new ShareAcknowledgeRequestData.AcknowledgeTopic().setTopicId(topicId);
    topic
        .partitions()
        .add(
            new ShareAcknowledgeRequestData.AcknowledgePartition()
                .setAcknowledgementBatches(List.of(batch)));
    var request = new ShareAcknowledgeRequestData().setGroupId(GROUP).setMemberId(MEMBER);
    request.topics().add(topic);
    return request.setShareSessionEpoch(epoch++);
  }

  private static ShareAcknowledgeRequestData close() {
    return new ShareAcknowledgeRequestData()
        .setGroupId(GROUP)
        .setMemberId(MEMBER)
        .setShareSessionEpoch(-1);
  }

  private static ShareGroupHeartbeatRequestData heartbeat(int memberEpoch) {
    return new ShareGroupHeartbeatRequestData()
        .setGroupId(GROUP)
        .setMemberId(MEMBER)
        .setMemberEpoch(memberEpoch);
  }

  private static ShareGroupDescribeRequestData describe() {
    return new ShareGroupDescribeRequestData().setGroupIds(List.of(GROUP));
  }

  /** Of all topics, if it is null. */
  private static DescribeShareGroupOffsetsRequestData offsetsOf(String topic) {
    var named =
        new DescribeShareGroupOffsetsRequestTopic().setTopicName(topic).setPartitions(List.of(0));
    var group = new DescribeShareGroupOffsetsRequestGroup().setGroupId(GROUP);
    return new DescribeShareGroupOffsetsRequestData()
        .setGroups(List.of(group.setTopics(topic == null ? null : List.of(named))));
  }

  private static AlterShareGroupOffsetsRequestData alter(String topic) {
    var request = new AlterShareGroupOffsetsRequestData().setGroupId(GROUP);
    var partition = new AlterShareGroupOffsetsRequestPartition().setStartOffset(1);
    request
        .topics()
        .add(
            new AlterShareGroupOffsetsRequestTopic()
                .setTopicName(topic)
                .setPartitions(List.of(partition)));
    return request;
  }

  private static DeleteShareGroupOffsetsRequestData deleteOffsets(String topic) {
    return new DeleteShareGroupOffsetsRequestData()
        .setGroupId(GROUP)
        .setTopics(List.of(new DeleteShareGroupOffsetsRequestTopic().setTopicName(topic)));
  }

  private static IncrementalAlterConfigsRequestData set(String key, String value) {
    var resource =
        new AlterConfigsResource().setResourceType(GROUP_RESOURCE).setResourceName(GROUP);
    resource.configs().add(new AlterableConfig().setName(key).setValue(value));
    var request = new IncrementalAlterConfigsRequestData();
    request.resources().add(resource);
    return request;
  }

  private static DescribeConfigsRequestData describeSetting(String key) {
    var resource =
        new DescribeConfigsResource().setResourceType(GROUP_RESOURCE).setResourceName(GROUP);
    return new DescribeConfigsRequestData()
        .setResources(List.of(resource.setConfigurationKeys(List.of(key))));
  }
}
