package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignablePartition;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData.ReassignableTopic;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableReplicaAssignment;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData.DescribableLogDirTopic;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData.TopicRequest;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData.TopicPartitions;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;

/** Good and bad requests about topics, settings and replicas. */
final class AdminScript {
  private static final String TOPIC = "admin";
  private static final int TOPIC_RESOURCE = 2;
  private static final int BROKER_RESOURCE = 4;
  private static final int TIMEOUT_MILLIS = 30_000;

  private final Transcript out;

  AdminScript(Transcript out) {
    this.out = out;
  }

  static Uuid createAndAwait(Transcript out, String name, String... keysAndValues) {
    CreatableTopic topic = topic(name, 1, 1);
    for (int i = 0; i < keysAndValues.length; i += 2) {
      with(topic, keysAndValues[i], keysAndValues[i + 1]);
    }
    var created = (CreateTopicsResponseData) out.ask(create(topic), 7);
    assertThat(created.topics().find(name).errorMessage()).isNull();
    out.awaitSuccess(RecordScript.offsets(name, 0, -1), 7);
    return created.topics().find(name).topicId();
  }

  void play() {
    Uuid id = createAndAwait(out, TOPIC, "segment.bytes", "2000000");
    discovery(id);
    creation();
    settings();
    replicas();
    growthAndDeletion(id);
  }

  private void discovery(Uuid id) {
    ApiVersionsRequestData hello =
        new ApiVersionsRequestData().setClientSoftwareName("a").setClientSoftwareVersion("1");
    out.codes("ApiVersions", hello, 3);
    out.codes("ApiVersions with a bad name", hello.duplicate().setClientSoftwareName("a b"), 3);
    out.codes(
        "ApiVersions for another cluster", hello.duplicate().setClusterId("other").setNodeId(1), 5);
    out.codes("ApiVersions with half an identity", hello.duplicate().setNodeId(1), 5);
    for (int version = 0; version <= 13; version++) {
      out.whole("metadata v" + version, metadata(TOPIC).setAllowAutoTopicCreation(true), version);
    }
    out.whole("metadata of no topics", new MetadataRequestData(), 12);
    out.whole("metadata of an absent topic", metadata("absent"), 12);
    out.whole("metadata of a bad name", metadata("a b").setAllowAutoTopicCreation(true), 12);
    out.whole("metadata of a bad name, not to be created", metadata("a b"), 12);
    out.codes("metadata that creates", metadata("automatic").setAllowAutoTopicCreation(true), 12);
    out.whole(
        "metadata with rights",
        metadata(TOPIC)
            .setIncludeTopicAuthorizedOperations(true)
            .setIncludeClusterAuthorizedOperations(true),
        10);
    out.whole(
        "metadata by id",
        new MetadataRequestData()
            .setTopics(List.of(new MetadataRequestTopic().setName(null).setTopicId(id))),
        12);
    out.whole(
        "metadata by an unknown id",
        new MetadataRequestData()
            .setTopics(
                List.of(new MetadataRequestTopic().setName(null).setTopicId(new Uuid(5, 6)))),
        12);
    out.whole(
        "describe cluster",
        new DescribeClusterRequestData().setIncludeClusterAuthorizedOperations(true),
        2);
    out.codes(
        "describe controllers", new DescribeClusterRequestData().setEndpointType((byte) 2), 2);
    out.codes(
        "describe unknown endpoints",
        new DescribeClusterRequestData().setEndpointType((byte) 9),
        2);
    out.whole("describe partitions", describe(TOPIC), 0);
    out.whole("describe partitions of no topic", describe("absent"), 0);
  }

  private void creation() {
    out.whole("create", create(topic("plain", 2, 1)), 4);
    out.codes("create with defaults", create(topic("defaults", -1, -1)), 7);
    out.codes("create again", create(topic(TOPIC, 1, 1)), 7);
    out.codes("create twice at once", create(topic("twice", 1, 1), topic("twice", 2, 1)), 7);
    out.codes("validate", create(topic("validated", 1, 1)).setValidateOnly(true), 7);
    out.codes("metadata of a validated topic", metadata("validated"), 12);
    for (String name : List.of("", ".", "a/b", "é", "x".repeat(250))) {
      out.codes("create '" + name + "'", create(topic(name, 1, 1)), 7);
    }
    out.codes("create with no partitions", create(topic("bad", 0, 1)), 7);
    out.codes("create with no replicas", create(topic("bad", 1, 0)), 7);
    out.codes("create with too many replicas", create(topic("bad", 1, 2)), 7);
    out.codes("create with an unknown key", create(with(topic("bad", 1, 1), "no.such", "1")), 7);
    out.codes(
        "create with a bad value", create(with(topic("bad", 1, 1), "retention.ms", "soon")), 7);
    out.codes(
        "create with a null value", create(with(topic("bad", 1, 1), "retention.ms", null)), 7);
    out.codes(
        "create with recompression",
        create(with(topic("zipped", 1, 1), "compression.type", "gzip")),
        7);
    out.codes("create by assignment", create(assigned(topic("assigned", -1, -1), 0, 1)), 7);
    out.codes("create by assignment and count", create(assigned(topic("bad", 1, 1), 0, 1)), 7);
    out.codes("create with a gap", create(assigned(topic("bad", -1, -1), 1, 1)), 7);
    out.codes("create on an unknown broker", create(assigned(topic("bad", -1, -1), 0, 9)), 7);
    out.codes("create twice on a broker", create(assigned(topic("bad", -1, -1), 0, 1, 1)), 7);
  }

  private void settings() {
    out.codes("set", edit(TOPIC_RESOURCE, TOPIC, 0, "retention.ms", "123456"), 1);
    out.codes("append", edit(TOPIC_RESOURCE, TOPIC, 2, "cleanup.policy", "compact"), 1);
    out.awaitText(settingsOf(TOPIC_RESOURCE, TOPIC, "cleanup.policy"), 4, "compact");
    for (String key :
        List.of(
            "retention.ms",
            "cleanup.policy",
            "segment.bytes",
            "min.insync.replicas",
            "retention.bytes")) {
      out.whole("describe " + key, settingsOf(TOPIC_RESOURCE, TOPIC, key), 2);
    }
    out.whole("describe a setting's type", settingsOf(TOPIC_RESOURCE, TOPIC, "retention.ms"), 4);
    out.codes("append to a number", edit(TOPIC_RESOURCE, TOPIC, 2, "retention.ms", "1"), 1);
    out.codes("set an unknown key", edit(TOPIC_RESOURCE, TOPIC, 0, "no.such", "1"), 1);
    out.codes("set a bad value", edit(TOPIC_RESOURCE, TOPIC, 0, "min.insync.replicas", "0"), 1);
    out.codes("set null", edit(TOPIC_RESOURCE, TOPIC, 0, "retention.ms", null), 1);
    out.codes("set on no topic", edit(TOPIC_RESOURCE, "absent", 0, "retention.ms", "1"), 1);
    out.codes("unset", edit(TOPIC_RESOURCE, TOPIC, 1, "retention.ms", null), 1);
    out.codes(
        "set on the cluster", edit(BROKER_RESOURCE, "", 0, "log.retention.ms", "99999999"), 1);
    out.codes("unset on the cluster", edit(BROKER_RESOURCE, "", 1, "log.retention.ms", null), 1);
    out.codes("set on one broker", edit(BROKER_RESOURCE, "1", 0, "num.replica.fetchers", "2"), 1);
    out.codes("describe no topic", settingsOf(TOPIC_RESOURCE, "absent", "retention.ms"), 4);
    out.codes("describe a bad name", settingsOf(TOPIC_RESOURCE, "a b", "retention.ms"), 4);
    out.whole(
        "describe this broker",
        settingsOf(BROKER_RESOURCE, "1", "log.retention.check.interval.ms.absent"),
        2);
    out.codes("describe another broker", settingsOf(BROKER_RESOURCE, "9", "num.partitions"), 4);

    var resource =
        new AlterConfigsRequestData.AlterConfigsResource()
            .setResourceType((byte) TOPIC_RESOURCE)
            .setResourceName(TOPIC);
    resource
        .configs()
        .add(
            new AlterConfigsRequestData.AlterableConfig()
                .setName("retention.bytes")
                .setValue("7777"));
    AlterConfigsRequestData replace = new AlterConfigsRequestData();
    replace.resources().add(resource);
    out.whole("replace settings", replace, 2);
    out.awaitText(settingsOf(TOPIC_RESOURCE, TOPIC, "retention.bytes"), 4, "7777");
    out.whole("describe a dropped setting", settingsOf(TOPIC_RESOURCE, TOPIC, "cleanup.policy"), 2);
  }

  private void replicas() {
    for (int type = 0; type <= 1; type++) {
      out.whole("needless election " + type, elect(type, TOPIC, 0), 2);
      out.whole("election in no topic " + type, elect(type, "absent", 0), 2);
      out.whole("election in no partition " + type, elect(type, TOPIC, 9), 2);
    }
    out.whole("move to the same place", move(TOPIC, List.of(1)), 1);
    out.whole("move to an unknown broker", move(TOPIC, List.of(9)), 1);
    out.whole("move to nowhere", move(TOPIC, List.of()), 1);
    out.whole("move no topic", move("absent", List.of(1)), 1);
    out.whole("cancel no move", move(TOPIC, null), 1);
    out.whole("list moves", new ListPartitionReassignmentsRequestData(), 0);
    DescribeLogDirsRequestData directories = new DescribeLogDirsRequestData();
    directories
        .topics()
        .add(new DescribableLogDirTopic().setTopic(TOPIC).setPartitions(List.of(0, 9)));
    out.whole("log directories", directories, 4);
  }

  private void growthAndDeletion(Uuid id) {
    out.whole("add partitions", grow(TOPIC, 3), 3);
    out.awaitSuccess(RecordScript.offsets(TOPIC, 1, -1), 7);
    out.awaitSuccess(RecordScript.offsets(TOPIC, 2, -1), 7);
    out.whole("describe a page", describe(TOPIC).setResponsePartitionLimit(2), 0);
    out.whole(
        "describe the next page",
        describe(TOPIC)
            .setCursor(
                new DescribeTopicPartitionsRequestData.Cursor()
                    .setTopicName(TOPIC)
                    .setPartitionIndex(2)),
        0);
    out.whole("add no partitions", grow(TOPIC, 3), 3);
    out.whole("remove partitions", grow(TOPIC, 1), 3);
    out.whole("add partitions to no topic", grow("absent", 2), 3);
    out.whole(
        "delete by name",
        new DeleteTopicsRequestData().setTimeoutMs(TIMEOUT_MILLIS).setTopicNames(List.of("plain")),
        5);
    out.whole("delete no topic", delete("absent", Uuid.ZERO_UUID), 6);
    out.whole("delete by name and id", delete(TOPIC, id), 6);
    out.whole("delete by id", delete(null, id), 6);
    out.whole("delete by id again", delete(null, id), 6);
  }

  private static MetadataRequestData metadata(String topic) {
    return new MetadataRequestData()
        .setAllowAutoTopicCreation(false)
        .setTopics(List.of(new MetadataRequestTopic().setName(topic)));
  }

  private static DescribeTopicPartitionsRequestData describe(String topic) {
    return new DescribeTopicPartitionsRequestData()
        .setTopics(List.of(new TopicRequest().setName(topic)));
  }

  static CreatableTopic topic(String name, int partitions, int replicas) {
    return new CreatableTopic()
        .setName(name)
        .setNumPartitions(partitions)
        .setReplicationFactor((short) replicas);
  }

  static CreatableTopic with(CreatableTopic topic, String key, String value) {
    topic.configs().add(new CreatableTopicConfig().setName(key).setValue(value));
    return topic;
  }

  private static CreatableTopic assigned(CreatableTopic topic, int partition, Integer... brokers) {
    topic
        .assignments()
        .add(
            new CreatableReplicaAssignment()
                .setPartitionIndex(partition)
                .setBrokerIds(List.of(brokers)));
    return topic;
  }

  static CreateTopicsRequestData create(CreatableTopic... topics) {
    CreateTopicsRequestData request = new CreateTopicsRequestData();
    request.topics().addAll(List.of(topics));
    return request;
  }

  static DescribeConfigsRequestData settingsOf(int type, String name, String key) {
    return new DescribeConfigsRequestData()
        .setResources(
            List.of(
                new DescribeConfigsResource()
                    .setResourceType((byte) type)
                    .setResourceName(name)
                    .setConfigurationKeys(List.of(key))));
  }

  static IncrementalAlterConfigsRequestData edit(
      int type, String name, int operation, String key, String value) {
    var resource =
        new IncrementalAlterConfigsRequestData.AlterConfigsResource()
            .setResourceType((byte) type)
            .setResourceName(name);
    resource
        .configs()
        .add(
            new IncrementalAlterConfigsRequestData.AlterableConfig()
                .setName(key)
                .setConfigOperation((byte) operation)
                .setValue(value));
    IncrementalAlterConfigsRequestData request = new IncrementalAlterConfigsRequestData();
    request.resources().add(resource);
    return request;
  }

  private static ElectLeadersRequestData elect(int type, String topic, int partition) {
    ElectLeadersRequestData request = new ElectLeadersRequestData().setElectionType((byte) type);
    request
        .topicPartitions()
        .add(new TopicPartitions().setTopic(topic).setPartitions(List.of(partition)));
    return request;
  }

  private static AlterPartitionReassignmentsRequestData move(String topic, List<Integer> replicas) {
    return new AlterPartitionReassignmentsRequestData()
        .setTopics(
            List.of(
                new ReassignableTopic()
                    .setName(topic)
                    .setPartitions(List.of(new ReassignablePartition().setReplicas(replicas)))));
  }

  private static CreatePartitionsRequestData grow(String topic, int count) {
    CreatePartitionsRequestData request =
        new CreatePartitionsRequestData().setTimeoutMs(TIMEOUT_MILLIS);
    request
        .topics()
        .add(new CreatePartitionsTopic().setName(topic).setCount(count).setAssignments(null));
    return request;
  }

  private static DeleteTopicsRequestData delete(String name, Uuid id) {
    return new DeleteTopicsRequestData()
        .setTimeoutMs(TIMEOUT_MILLIS)
        .setTopics(List.of(new DeleteTopicState().setName(name).setTopicId(id)));
  }
}
