package dev.quorumlog.broker.transport.kafka;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import dev.quorumlog.broker.transport.kafka.admin.ConfigChanges;
import dev.quorumlog.broker.transport.kafka.admin.ConfigDescriptions;
import dev.quorumlog.broker.transport.kafka.admin.ReplicaAdministration;
import dev.quorumlog.broker.transport.kafka.admin.TopicAdministration;
import dev.quorumlog.broker.transport.kafka.admin.TopicPages;
import dev.quorumlog.broker.transport.kafka.data.Fetching;
import dev.quorumlog.broker.transport.kafka.data.OffsetLookups;
import dev.quorumlog.broker.transport.kafka.data.Producing;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.group.GroupAdministration;
import dev.quorumlog.broker.transport.kafka.group.GroupOffsets;
import dev.quorumlog.broker.transport.kafka.group.Membership;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;

/**
 * The APIs that are spoken. Kafka's own table is not used at run time, since touching it loads the
 * classes of every API that Kafka has; a test holds the two together.
 */
final class Endpoints {
  private static final int NEVER = Short.MAX_VALUE;
  private static final int SASL_HANDSHAKE = 17;

  static final ImmutableList<Endpoint<?>> ALL =
      ImmutableList.of(
          new Endpoint<>(0, "Produce", 3, 13, 9, ProduceRequestData::new, Producing::produce),
          new Endpoint<>(1, "Fetch", 4, 18, 12, FetchRequestData::new, Fetching::fetch),
          new Endpoint<>(
              2, "ListOffsets", 1, 11, 6, ListOffsetsRequestData::new, OffsetLookups::listOffsets),
          new Endpoint<>(3, "Metadata", 0, 13, 9, MetadataRequestData::new, Discovery::metadata),
          new Endpoint<>(
              8, "OffsetCommit", 2, 9, 8, OffsetCommitRequestData::new, GroupOffsets::commit),
          new Endpoint<>(
              9, "OffsetFetch", 1, 9, 6, OffsetFetchRequestData::new, GroupOffsets::fetch),
          new Endpoint<>(
              10,
              "FindCoordinator",
              0,
              6,
              3,
              FindCoordinatorRequestData::new,
              Membership::findCoordinator),
          new Endpoint<>(11, "JoinGroup", 0, 9, 6, JoinGroupRequestData::new, Membership::join),
          new Endpoint<>(
              12, "Heartbeat", 0, 4, 4, HeartbeatRequestData::new, Membership::heartbeat),
          new Endpoint<>(13, "LeaveGroup", 0, 5, 4, LeaveGroupRequestData::new, Membership::leave),
          new Endpoint<>(14, "SyncGroup", 0, 5, 4, SyncGroupRequestData::new, Membership::sync),
          new Endpoint<>(
              15,
              "DescribeGroups",
              0,
              6,
              5,
              DescribeGroupsRequestData::new,
              GroupAdministration::describe),
          new Endpoint<>(
              16, "ListGroups", 0, 5, 3, ListGroupsRequestData::new, GroupAdministration::list),
          new Endpoint<>(
              18, "ApiVersions", 0, 5, 3, ApiVersionsRequestData::new, Discovery::apiVersions),
          new Endpoint<>(
              19,
              "CreateTopics",
              2,
              7,
              5,
              CreateTopicsRequestData::new,
              TopicAdministration::create),
          new Endpoint<>(
              20,
              "DeleteTopics",
              1,
              6,
              4,
              DeleteTopicsRequestData::new,
              TopicAdministration::delete),
          new Endpoint<>(
              21,
              "DeleteRecords",
              0,
              2,
              2,
              DeleteRecordsRequestData::new,
              TopicAdministration::deleteRecords),
          new Endpoint<>(
              22,
              "InitProducerId",
              0,
              5,
              2,
              InitProducerIdRequestData::new,
              Producing::initProducerId),
          new Endpoint<>(
              23,
              "OffsetForLeaderEpoch",
              2,
              4,
              4,
              OffsetForLeaderEpochRequestData::new,
              OffsetLookups::endsOfEpochs),
          new Endpoint<>(
              32,
              "DescribeConfigs",
              1,
              4,
              4,
              DescribeConfigsRequestData::new,
              ConfigDescriptions::describe),
          new Endpoint<>(
              33, "AlterConfigs", 0, 2, 2, AlterConfigsRequestData::new, ConfigChanges::replace),
          new Endpoint<>(
              35,
              "DescribeLogDirs",
              1,
              5,
              2,
              DescribeLogDirsRequestData::new,
              ReplicaAdministration::describeLogDirs),
          new Endpoint<>(
              37,
              "CreatePartitions",
              0,
              3,
              2,
              CreatePartitionsRequestData::new,
              TopicAdministration::createPartitions),
          new Endpoint<>(
              42,
              "DeleteGroups",
              0,
              3,
              2,
              DeleteGroupsRequestData::new,
              GroupAdministration::delete),
          new Endpoint<>(
              43,
              "ElectLeaders",
              0,
              2,
              2,
              ElectLeadersRequestData::new,
              ReplicaAdministration::electLeaders),
          new Endpoint<>(
              44,
              "IncrementalAlterConfigs",
              0,
              1,
              1,
              IncrementalAlterConfigsRequestData::new,
              ConfigChanges::alter),
          new Endpoint<>(
              45,
              "AlterPartitionReassignments",
              0,
              1,
              0,
              AlterPartitionReassignmentsRequestData::new,
              ReplicaAdministration::reassign),
          new Endpoint<>(
              46,
              "ListPartitionReassignments",
              0,
              0,
              0,
              ListPartitionReassignmentsRequestData::new,
              ReplicaAdministration::listReassignments),
          new Endpoint<>(
              47, "OffsetDelete", 0, 0, NEVER, OffsetDeleteRequestData::new, GroupOffsets::delete),
          new Endpoint<>(
              60,
              "DescribeCluster",
              0,
              2,
              0,
              DescribeClusterRequestData::new,
              Discovery::describeCluster),
          new Endpoint<>(
              Endpoint.CONSUMER_GROUP_HEARTBEAT,
              "ConsumerGroupHeartbeat",
              0,
              1,
              0,
              ConsumerGroupHeartbeatRequestData::new,
              Membership::refuseNewProtocol),
          new Endpoint<>(
              75,
              "DescribeTopicPartitions",
              0,
              0,
              0,
              DescribeTopicPartitionsRequestData::new,
              TopicPages::describe));

  private static final ImmutableMap<Integer, Endpoint<?>> BY_KEY =
      Maps.uniqueIndex(ALL, Endpoint::key);

  private Endpoints() {}

  /** The endpoint for a request, which must be one that can be answered. */
  static Endpoint<?> find(int key, short version) {
    Endpoint<?> endpoint = BY_KEY.get(key);
    if (endpoint == null) {
      throw new BadRequestException(
          key == SASL_HANDSHAKE
              ? "it asked for SASL, and this listener has none or it has signed in already"
              : "it asked for API key " + key + ", which is not supported");
    }
    if (!endpoint.supports(version) && key != Endpoint.API_VERSIONS) {
      throw new BadRequestException(
          "it asked for %s v%d, and only v%d to v%d are supported"
              .formatted(endpoint.name(), version, endpoint.oldest(), endpoint.newest()));
    }
    return endpoint;
  }
}
