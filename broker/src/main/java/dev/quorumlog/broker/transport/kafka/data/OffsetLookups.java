package dev.quorumlog.broker.transport.kafka.data;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.OffsetQuery.Kind;
import dev.quorumlog.v1.PartitionInfo;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsTopicResponse;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.EpochEndOffset;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.OffsetForLeaderTopicResult;

/** ListOffsets and OffsetForLeaderEpoch. */
public final class OffsetLookups {
  private static final long LATEST = -1;
  private static final long EARLIEST = -2;
  private static final long MAX_TIMESTAMP = -3;
  private static final long EARLIEST_LOCAL = -4;
  private static final long LATEST_TIERED = -5;
  private static final long EARLIEST_PENDING_UPLOAD = -6;

  /** For each of the timestamps from -1 down, the version that introduced it. */
  private static final int[] FIRST_VERSIONS = {1, 1, 7, 8, 9, 11};

  private record Lookup(OffsetQuery query, int clientEpoch) {}

  private OffsetLookups() {}

  public static CompletableFuture<ListOffsetsResponseData> listOffsets(
      Exchange exchange, ListOffsetsRequestData request) {
    List<Lookup> lookups = new ArrayList<>();
    for (ListOffsetsTopic topic : request.topics()) {
      for (ListOffsetsPartition partition : topic.partitions()) {
        OffsetQuery query =
            query(topic.name(), partition.partitionIndex(), kind(partition.timestamp()))
                .setTimestamp(Math.max(0, partition.timestamp()))
                .build();
        lookups.add(new Lookup(query, partition.currentLeaderEpoch()));
      }
    }
    return lookUp(exchange, lookups)
        .thenApply(
            found -> {
              ListOffsetsResponseData answer = new ListOffsetsResponseData();
              for (ListOffsetsTopic topic : request.topics()) {
                ListOffsetsTopicResponse topicAnswer =
                    new ListOffsetsTopicResponse().setName(topic.name());
                answer.topics().add(topicAnswer);
                for (ListOffsetsPartition partition : topic.partitions()) {
                  topicAnswer.partitions().add(offset(partition, found.next(), exchange.version()));
                }
              }
              return answer;
            });
  }

  private static Kind kind(long timestamp) {
    if (timestamp >= 0) {
      return Kind.TIMESTAMP;
    }
    if (timestamp == MAX_TIMESTAMP) {
      return Kind.MAX_TIMESTAMP;
    }
    return timestamp == LATEST ? Kind.LATEST : Kind.EARLIEST;
  }

  private static ListOffsetsPartitionResponse offset(
      ListOffsetsPartition asked, OffsetAnswer found, short version) {
    ListOffsetsPartitionResponse answer =
        new ListOffsetsPartitionResponse().setPartitionIndex(asked.partitionIndex());
    long timestamp = asked.timestamp();
    if (timestamp < 0
        && (timestamp < EARLIEST_PENDING_UPLOAD
            || version < FIRST_VERSIONS[(int) -timestamp - 1])) {
      return answer.setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_VERSION));
    }
    if (Codes.isRefusal(found.getRefusal())) {
      boolean understood =
          version >= 5 && found.getRefusal().getCode() == ErrorCode.OFFSET_NOT_AVAILABLE;
      return answer.setErrorCode(
          understood ? Codes.of(found.getRefusal()) : Codes.ofRead(found.getRefusal()));
    }
    if (timestamp == LATEST_TIERED || timestamp == EARLIEST_PENDING_UPLOAD) {
      return answer;
    }
    boolean isEdge = timestamp == LATEST || timestamp == EARLIEST || timestamp == EARLIEST_LOCAL;
    return answer
        .setOffset(found.getOffset())
        .setTimestamp(isEdge ? -1 : found.getTimestamp())
        .setLeaderEpoch(version >= 4 ? found.getLeaderEpoch() : -1);
  }

  public static CompletableFuture<OffsetForLeaderEpochResponseData> endsOfEpochs(
      Exchange exchange, OffsetForLeaderEpochRequestData request) {
    List<Lookup> lookups = new ArrayList<>();
    for (OffsetForLeaderTopic topic : request.topics()) {
      for (OffsetForLeaderPartition partition : topic.partitions()) {
        OffsetQuery query =
            query(topic.topic(), partition.partition(), Kind.END_OF_EPOCH)
                .setLeaderEpoch(partition.leaderEpoch())
                .build();
        lookups.add(new Lookup(query, partition.currentLeaderEpoch()));
      }
    }
    return lookUp(exchange, lookups)
        .thenApply(
            found -> {
              OffsetForLeaderEpochResponseData answer = new OffsetForLeaderEpochResponseData();
              for (OffsetForLeaderTopic topic : request.topics()) {
                OffsetForLeaderTopicResult topicAnswer =
                    new OffsetForLeaderTopicResult().setTopic(topic.topic());
                answer.topics().add(topicAnswer);
                for (OffsetForLeaderPartition partition : topic.partitions()) {
                  topicAnswer.partitions().add(endOfEpoch(partition, found.next()));
                }
              }
              return answer;
            });
  }

  private static EpochEndOffset endOfEpoch(OffsetForLeaderPartition asked, OffsetAnswer found) {
    EpochEndOffset answer = new EpochEndOffset().setPartition(asked.partition());
    if (Codes.isRefusal(found.getRefusal())) {
      return answer.setErrorCode(Codes.ofRead(found.getRefusal()));
    }
    if (asked.leaderEpoch() < 0) {
      return answer;
    }
    if (found.getIsLowerBound()) {
      // A replica with no leader may be behind the consumer, who would take that for a truncation.
      // The consumer asks again when there is a new leader.
      return answer.setLeaderEpoch(asked.leaderEpoch()).setEndOffset(Long.MAX_VALUE);
    }
    return answer.setLeaderEpoch(found.getLeaderEpoch()).setEndOffset(found.getOffset());
  }

  private static OffsetQuery.Builder query(String topic, int partition, Kind kind) {
    return OffsetQuery.newBuilder().setTopic(topic).setPartition(partition).setKind(kind);
  }

  /** An answer for each look-up, in order. */
  private static CompletableFuture<Iterator<OffsetAnswer>> lookUp(
      Exchange exchange, List<Lookup> lookups) {
    ListOffsetsRequest request =
        ListOffsetsRequest.newBuilder()
            .addAllQueries(Lists.transform(lookups, Lookup::query))
            .build();
    Stream<String> withEpochs =
        lookups.stream()
            .filter(
                lookup ->
                    lookup.clientEpoch() >= 0 || lookup.query().getKind() == Kind.END_OF_EPOCH)
            .map(lookup -> lookup.query().getTopic());
    return exchange
        .call(LogOperations.LIST_OFFSETS, request)
        .thenCompose(
            outcome ->
                exchange
                    .view(ClusterView.named(withEpochs))
                    .thenApply(view -> fence(lookups, outcome, view)));
  }

  private static Iterator<OffsetAnswer> fence(
      List<Lookup> lookups, Outcome<ListOffsetsResponse> outcome, ClusterView view) {
    List<OffsetAnswer> answers = new ArrayList<>();
    for (Lookup lookup : lookups) {
      Optional<PartitionInfo> known =
          view.partition(lookup.query().getTopic(), lookup.query().getPartition());
      ErrorCode verdict = ClusterView.checkEpoch(known, lookup.clientEpoch());
      if (outcome.isRefused() || verdict != ErrorCode.NONE) {
        answers.add(
            OffsetAnswer.newBuilder()
                .setRefusal(outcome.refusalOr(found -> Refusals.of(verdict, "")))
                .build());
      } else {
        OffsetAnswer found =
            LowerBounds.refuseIfUnsure(
                lookup.query().getKind(), outcome.value().getAnswers(answers.size()));
        answers.add(
            isOfFutureEpoch(lookup.query(), found, known)
                ? found.toBuilder().setOffset(-1).setLeaderEpoch(-1).build()
                : found);
      }
    }
    return answers.iterator();
  }

  /** Such an epoch is from an earlier topic of this name, and has no end in this one. */
  private static boolean isOfFutureEpoch(
      OffsetQuery query, OffsetAnswer found, Optional<PartitionInfo> known) {
    return query.getKind() == Kind.END_OF_EPOCH
        && query.getLeaderEpoch() > found.getLeaderEpoch()
        && known
            .filter(PartitionInfo::hasLeader)
            .filter(info -> query.getLeaderEpoch() > info.getLeaderEpoch())
            .isPresent();
  }
}
