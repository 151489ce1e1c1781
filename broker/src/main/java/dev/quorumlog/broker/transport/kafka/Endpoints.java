package dev.quorumlog.broker.transport.kafka;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.quorumlog.broker.transport.kafka.admin.AclAdministration;
import dev.quorumlog.broker.transport.kafka.admin.ConfigChanges;
import dev.quorumlog.broker.transport.kafka.admin.ConfigDescriptions;
import dev.quorumlog.broker.transport.kafka.admin.ConfigResources;
import dev.quorumlog.broker.transport.kafka.admin.MetadataQuorum;
import dev.quorumlog.broker.transport.kafka.admin.QuotaAdministration;
import dev.quorumlog.broker.transport.kafka.admin.ReplicaAdministration;
import dev.quorumlog.broker.transport.kafka.admin.ScramAdministration;
import dev.quorumlog.broker.transport.kafka.admin.TopicAdministration;
import dev.quorumlog.broker.transport.kafka.admin.TopicPages;
import dev.quorumlog.broker.transport.kafka.data.Fetching;
import dev.quorumlog.broker.transport.kafka.data.OffsetLookups;
import dev.quorumlog.broker.transport.kafka.data.ProducerStates;
import dev.quorumlog.broker.transport.kafka.data.Producing;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.group.AssignedMembership;
import dev.quorumlog.broker.transport.kafka.group.GroupAdministration;
import dev.quorumlog.broker.transport.kafka.group.GroupOffsets;
import dev.quorumlog.broker.transport.kafka.group.Membership;
import dev.quorumlog.broker.transport.kafka.group.OffsetsById;
import dev.quorumlog.broker.transport.kafka.share.ShareAcknowledging;
import dev.quorumlog.broker.transport.kafka.share.ShareFetching;
import dev.quorumlog.broker.transport.kafka.share.ShareGroupOffsets;
import dev.quorumlog.broker.transport.kafka.share.ShareMembership;
import dev.quorumlog.broker.transport.kafka.transaction.Transacting;
import dev.quorumlog.broker.transport.kafka.transaction.TransactionAdministration;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeQuorumRequestData;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.ElectLeadersRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListConfigResourcesRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListPartitionReassignmentsRequestData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ShareAcknowledgeRequestData;
import org.apache.kafka.common.message.ShareFetchRequestData;
import org.apache.kafka.common.message.ShareGroupDescribeRequestData;
import org.apache.kafka.common.message.ShareGroupHeartbeatRequestData;
import org.apache.kafka.common.message.StreamsGroupHeartbeatRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.protocol.ApiMessage;

/**
 * The APIs that are spoken. Kafka's own table is not used at run time, since touching it loads the
 * classes of every API that Kafka has; a test holds the two together.
 */
final class Endpoints {
  private static final int NEVER = Short.MAX_VALUE;

  private record Spoken(int key, String name, int oldest, int newest, int firstFlexible) {
    <Q extends ApiMessage> Endpoint<Q> by(
        Supplier<Q> emptyRequest,
        BiFunction<Exchange, Q, CompletableFuture<? extends ApiMessage>> translation) {
      return new Endpoint<>(key, name, oldest, newest, firstFlexible, emptyRequest, translation);
    }
  }

  static final ImmutableList<Endpoint<?>> ALL =
      ImmutableList.of(
          new Spoken(0, "Produce", 3, 13, 9).by(ProduceRequestData::new, Producing::produce),
          new Spoken(1, "Fetch", 4, 18, 12).by(FetchRequestData::new, Fetching::fetch),
          new Spoken(2, "ListOffsets", 1, 11, 6)
              .by(ListOffsetsRequestData::new, OffsetLookups::listOffsets),
          new Spoken(3, "Metadata", 0, 13, 9).by(MetadataRequestData::new, Discovery::metadata),
          new Spoken(8, "OffsetCommit", 2, 10, 8)
              .by(OffsetCommitRequestData::new, OffsetsById::commit),
          new Spoken(9, "OffsetFetch", 1, 10, 6)
              .by(OffsetFetchRequestData::new, OffsetsById::fetch),
          new Spoken(10, "FindCoordinator", 0, 6, 3)
              .by(FindCoordinatorRequestData::new, Membership::findCoordinator),
          new Spoken(11, "JoinGroup", 0, 9, 6).by(JoinGroupRequestData::new, Membership::join),
          new Spoken(12, "Heartbeat", 0, 4, 4).by(HeartbeatRequestData::new, Membership::heartbeat),
          new Spoken(13, "LeaveGroup", 0, 5, 4).by(LeaveGroupRequestData::new, Membership::leave),
          new Spoken(14, "SyncGroup", 0, 5, 4).by(SyncGroupRequestData::new, Membership::sync),
          new Spoken(15, "DescribeGroups", 0, 6, 5)
              .by(DescribeGroupsRequestData::new, GroupAdministration::describe),
          new Spoken(16, "ListGroups", 0, 5, 3)
              .by(ListGroupsRequestData::new, GroupAdministration::list),
          new Spoken(18, "ApiVersions", 0, 5, 3)
              .by(ApiVersionsRequestData::new, Discovery::apiVersions),
          new Spoken(19, "CreateTopics", 2, 7, 5)
              .by(CreateTopicsRequestData::new, TopicAdministration::create),
          new Spoken(20, "DeleteTopics", 1, 6, 4)
              .by(DeleteTopicsRequestData::new, TopicAdministration::delete),
          new Spoken(21, "DeleteRecords", 0, 2, 2)
              .by(DeleteRecordsRequestData::new, TopicAdministration::deleteRecords),
          new Spoken(22, "InitProducerId", 0, 5, 2)
              .by(InitProducerIdRequestData::new, Transacting::init),
          new Spoken(23, "OffsetForLeaderEpoch", 2, 4, 4)
              .by(OffsetForLeaderEpochRequestData::new, OffsetLookups::endsOfEpochs),
          new Spoken(27, "WriteTxnMarkers", 1, 2, 1)
              .by(WriteTxnMarkersRequestData::new, ProducerStates::abort),
          new Spoken(29, "DescribeAcls", 1, 3, 2)
              .by(DescribeAclsRequestData::new, AclAdministration::describe),
          new Spoken(30, "CreateAcls", 1, 3, 2)
              .by(CreateAclsRequestData::new, AclAdministration::create),
          new Spoken(31, "DeleteAcls", 1, 3, 2)
              .by(DeleteAclsRequestData::new, AclAdministration::delete),
          new Spoken(24, "AddPartitionsToTxn", 0, 3, 3)
              .by(AddPartitionsToTxnRequestData::new, Transacting::addPartitions),
          new Spoken(25, "AddOffsetsToTxn", 0, 4, 3)
              .by(AddOffsetsToTxnRequestData::new, Transacting::addOffsets),
          new Spoken(26, "EndTxn", 0, 5, 3).by(EndTxnRequestData::new, Transacting::end),
          new Spoken(28, "TxnOffsetCommit", 0, 5, 3)
              .by(TxnOffsetCommitRequestData::new, Transacting::commitOffsets),
          new Spoken(32, "DescribeConfigs", 1, 4, 4)
              .by(DescribeConfigsRequestData::new, ConfigDescriptions::describe),
          new Spoken(33, "AlterConfigs", 0, 2, 2)
              .by(AlterConfigsRequestData::new, ConfigChanges::replace),
          new Spoken(35, "DescribeLogDirs", 1, 5, 2)
              .by(DescribeLogDirsRequestData::new, ReplicaAdministration::describeLogDirs),
          new Spoken(37, "CreatePartitions", 0, 3, 2)
              .by(CreatePartitionsRequestData::new, TopicAdministration::createPartitions),
          new Spoken(42, "DeleteGroups", 0, 3, 2)
              .by(DeleteGroupsRequestData::new, GroupAdministration::delete),
          new Spoken(43, "ElectLeaders", 0, 2, 2)
              .by(ElectLeadersRequestData::new, ReplicaAdministration::electLeaders),
          new Spoken(44, "IncrementalAlterConfigs", 0, 1, 1)
              .by(IncrementalAlterConfigsRequestData::new, ConfigChanges::alter),
          new Spoken(45, "AlterPartitionReassignments", 0, 1, 0)
              .by(AlterPartitionReassignmentsRequestData::new, ReplicaAdministration::reassign),
          new Spoken(46, "ListPartitionReassignments", 0, 0, 0)
              .by(
                  ListPartitionReassignmentsRequestData::new,
                  ReplicaAdministration::listReassignments),
          new Spoken(47, "OffsetDelete", 0, 0, NEVER)
              .by(OffsetDeleteRequestData::new, GroupOffsets::delete),
          new Spoken(48, "DescribeClientQuotas", 0, 1, 1)
              .by(DescribeClientQuotasRequestData::new, QuotaAdministration::describe),
          new Spoken(49, "AlterClientQuotas", 0, 1, 1)
              .by(AlterClientQuotasRequestData::new, QuotaAdministration::alter),
          new Spoken(50, "DescribeUserScramCredentials", 0, 0, 0)
              .by(DescribeUserScramCredentialsRequestData::new, ScramAdministration::describe),
          new Spoken(51, "AlterUserScramCredentials", 0, 0, 0)
              .by(AlterUserScramCredentialsRequestData::new, ScramAdministration::alter),
          new Spoken(55, "DescribeQuorum", 0, 2, 0)
              .by(DescribeQuorumRequestData::new, MetadataQuorum::describe),
          new Spoken(60, "DescribeCluster", 0, 2, 0)
              .by(DescribeClusterRequestData::new, Discovery::describeCluster),
          new Spoken(61, "DescribeProducers", 0, 0, 0)
              .by(DescribeProducersRequestData::new, ProducerStates::describe),
          new Spoken(68, "ConsumerGroupHeartbeat", 0, 1, 0)
              .by(ConsumerGroupHeartbeatRequestData::new, AssignedMembership::heartbeat),
          new Spoken(88, "StreamsGroupHeartbeat", 0, 0, 0)
              .by(StreamsGroupHeartbeatRequestData::new, AssignedMembership::refuseStreams),
          new Spoken(69, "ConsumerGroupDescribe", 0, 1, 0)
              .by(ConsumerGroupDescribeRequestData::new, AssignedMembership::describe),
          new Spoken(65, "DescribeTransactions", 0, 0, 0)
              .by(DescribeTransactionsRequestData::new, TransactionAdministration::describe),
          new Spoken(66, "ListTransactions", 0, 2, 0)
              .by(ListTransactionsRequestData::new, TransactionAdministration::list),
          new Spoken(74, "ListConfigResources", 0, 1, 0)
              .by(ListConfigResourcesRequestData::new, ConfigResources::list),
          new Spoken(76, "ShareGroupHeartbeat", 1, 1, 0)
              .by(ShareGroupHeartbeatRequestData::new, ShareMembership::heartbeat),
          new Spoken(77, "ShareGroupDescribe", 1, 1, 0)
              .by(ShareGroupDescribeRequestData::new, ShareMembership::describe),
          new Spoken(78, "ShareFetch", 1, 2, 0)
              .by(ShareFetchRequestData::new, ShareFetching::fetch),
          new Spoken(79, "ShareAcknowledge", 1, 2, 0)
              .by(ShareAcknowledgeRequestData::new, ShareAcknowledging::acknowledge),
          new Spoken(90, "DescribeShareGroupOffsets", 0, 1, 0)
              .by(DescribeShareGroupOffsetsRequestData::new, ShareGroupOffsets::describe),
          new Spoken(91, "AlterShareGroupOffsets", 0, 0, 0)
              .by(AlterShareGroupOffsetsRequestData::new, ShareGroupOffsets::alter),
          new Spoken(92, "DeleteShareGroupOffsets", 0, 0, 0)
              .by(DeleteShareGroupOffsetsRequestData::new, ShareGroupOffsets::delete),
          new Spoken(75, "DescribeTopicPartitions", 0, 0, 0)
              .by(DescribeTopicPartitionsRequestData::new, TopicPages::describe));

  private static final ImmutableMap<Integer, Endpoint<?>> BY_KEY =
      Maps.uniqueIndex(
          Iterables.concat(ALL, List.of(Session.HANDSHAKE, Session.AUTHENTICATE)), Endpoint::key);

  private Endpoints() {}

  /** The endpoint for a request, which must be one that can be answered. */
  static Endpoint<?> find(int key, short version) {
    Endpoint<?> endpoint = BY_KEY.get(key);
    if (endpoint == null) {
      throw new BadRequestException("it asked for API key " + key + ", which is not supported");
    }
    if (!endpoint.supports(version) && key != Endpoint.API_VERSIONS) {
      throw new BadRequestException(
          "it asked for %s v%d, and only v%d to v%d are supported"
              .formatted(endpoint.name(), version, endpoint.oldest(), endpoint.newest()));
    }
    return endpoint;
  }
}
