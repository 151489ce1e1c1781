package dev.quorumlog.broker.transport.kafka.data;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.Partitions;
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
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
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

  /** {@code report} puts what was found into the partition's place in the answer. */
  private record Lookup(OffsetQuery query, int clientEpoch, Consumer<OffsetAnswer> report) {}

  private OffsetLookups() {}

  public static CompletableFuture<ListOffsetsResponseData> listOffsets(
      Exchange exchange, ListOffsetsRequestData request) {
    var answer = new ListOffsetsResponseData();
    List<Lookup> lookups = new ArrayList<>();
    for (ListOffsetsTopic topic : request.topics()) {
      var topicAnswer = new ListOffsetsTopicResponse().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (ListOffsetsPartition partition : topic.partitions()) {
        OffsetQuery query =
            query(topic.name(), partition.partitionIndex(), kind(partition.timestamp()))
                .setIsolation(Fetching.isolation(request.isolationLevel()))
                .setTimestamp(Math.max(0, partition.timestamp()))
                .build();
        Consumer<OffsetAnswer> report =
            found -> topicAnswer.partitions().add(offset(partition, found, exchange.version()));
        lookups.add(new Lookup(query, partition.currentLeaderEpoch(), report));
      }
    }
    return lookUp(exchange, lookups).thenApply(reported -> answer);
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
    var answer = new OffsetForLeaderEpochResponseData();
    List<Lookup> lookups = new ArrayList<>();
    for (OffsetForLeaderTopic topic : request.topics()) {
      var topicAnswer = new OffsetForLeaderTopicResult().setTopic(topic.topic());
      answer.topics().add(topicAnswer);
      for (OffsetForLeaderPartition partition : topic.partitions()) {
        OffsetQuery query =
            query(topic.topic(), partition.partition(), Kind.END_OF_EPOCH)
                .setLeaderEpoch(partition.leaderEpoch())
                .build();
        Consumer<OffsetAnswer> report =
            found -> topicAnswer.partitions().add(endOfEpoch(partition, found));
        lookups.add(new Lookup(query, partition.currentLeaderEpoch(), report));
      }
    }
    return lookUp(exchange, lookups).thenApply(reported -> answer);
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
    return Partitions.query(Partitions.of(topic, partition), kind);
  }

  /** Reports to each look-up, in order. */
  private static CompletableFuture<Void> lookUp(Exchange exchange, List<Lookup> lookups) {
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
                    .thenAccept(view -> fence(exchange, lookups, outcome, view)));
  }

  private static void fence(
      Exchange exchange,
      List<Lookup> lookups,
      Outcome<ListOffsetsResponse> outcome,
      ClusterView view) {
    for (int index = 0; index < lookups.size(); index++) {
      Lookup lookup = lookups.get(index);
      OffsetQuery query = lookup.query();
      Optional<PartitionInfo> known = view.partition(query.getTopic(), query.getPartition());
      ErrorCode verdict = ClusterView.checkEpoch(known, lookup.clientEpoch());
      OffsetAnswer found;
      if (outcome.isRefused() || verdict != ErrorCode.NONE) {
        found = Refusals.ofQuery(outcome.refusalOr(all -> Refusals.of(verdict, "")));
      } else {
        found = LowerBounds.refuseIfUnsure(query.getKind(), outcome.value().getAnswers(index));
        if (isOfFutureEpoch(query, found, known)) {
          found = found.toBuilder().setOffset(-1).setLeaderEpoch(-1).build();
        } else if (mayBeTooEarly(query, found) && !exchange.hasKeptAsking(query)) {
          found = Refusals.ofQuery(Refusals.of(ErrorCode.OFFSET_NOT_AVAILABLE, ""));
        }
      }
      lookup.report().accept(found);
    }
  }

  /** Whether it is a place to start from which a leader may have deleted the records. */
  private static boolean mayBeTooEarly(OffsetQuery query, OffsetAnswer found) {
    return found.getIsLowerBound() && !found.hasRefusal() && query.getKind() != Kind.END_OF_EPOCH;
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
