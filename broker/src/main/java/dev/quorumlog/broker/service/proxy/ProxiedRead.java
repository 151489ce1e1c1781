package dev.quorumlog.broker.service.proxy;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.PlainRecords;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.CompletableFuture;

/** One fetch of plain records, from whichever broker serves the partition. */
public final class ProxiedRead {
  private static final int DEFAULT_RECORDS = 500;
  private static final int MAX_RECORDS = 100_000;
  private static final int DEFAULT_BYTES = 1 << 20;
  private static final int MAX_BYTES = 8 << 20;
  private static final int MAX_WAIT_MILLIS = 30_000;
  static final int FORWARD_MILLIS = 5000;

  private final Routes routes;
  private final FetchRequest request;
  private final int maxRecords;
  private final int maxBytes;
  private final long waitEndMillis;

  private ProxiedRead(Routes routes, FetchRequest request) {
    this.routes = routes;
    this.request = request;
    maxRecords = bounded(request.getMaxRecords(), DEFAULT_RECORDS, MAX_RECORDS);
    maxBytes = bounded(request.getMaxBytes(), DEFAULT_BYTES, MAX_BYTES);
    waitEndMillis = routes.clock().nowMillis() + Math.min(MAX_WAIT_MILLIS, request.getMaxWaitMs());
  }

  /** Reads what the request asks for. */
  public static CompletableFuture<FetchResponse> start(Routes routes, FetchRequest request) {
    if (request.getMaxRecords() < 0 || request.getMaxBytes() < 0 || request.getMaxWaitMs() < 0) {
      return CompletableFuture.failedFuture(
          RefusedException.invalid("max_records, max_bytes and max_wait_ms cannot be below 0."));
    }
    ProxiedRead read = new ProxiedRead(routes, request);
    return routes.retrying(read::attempt, Math.min(MAX_WAIT_MILLIS, request.getMaxWaitMs()));
  }

  private CompletableFuture<FetchResponse> attempt() {
    return routes
        .topic(
            Routes.between(request.getPartition(), request.getPartition())
                .addTopics(request.getTopic()))
        .thenCompose(
            topic -> {
              int broker = Routes.serverOf(topic, request.getPartition());
              return request.hasOffset()
                  ? read(broker, request.getOffset())
                  : firstOffset(broker).thenCompose(offset -> read(broker, offset));
            });
  }

  private CompletableFuture<Long> firstOffset(int broker) {
    var query =
        Partitions.query(
            Partitions.of(request.getTopic(), request.getPartition()), OffsetQuery.Kind.EARLIEST);
    var list = ListOffsetsRequest.newBuilder().addQueries(query).build();
    return routes
        .brokers()
        .callNode(broker, LogOperations.LIST_OFFSETS, list, FORWARD_MILLIS)
        .thenApply(
            response -> {
              OffsetAnswer answer = response.getAnswers(0);
              if (answer.hasRefusal()) {
                throw new RefusedException(Routes.fromServer(answer.getRefusal()));
              }
              return answer.getOffset();
            });
  }

  private CompletableFuture<FetchResponse> read(int broker, long offset) {
    int waitMillis = (int) Math.max(0, waitEndMillis - routes.clock().nowMillis());
    var read =
        PartitionRead.newBuilder()
            .setTopic(request.getTopic())
            .setPartition(request.getPartition())
            .setOffset(offset)
            .setIsolationValue(request.getIsolationValue())
            .setMaxBytes(maxBytes);
    if (request.hasLastEpoch()) {
      read.setLastEpoch(request.getLastEpoch());
    }
    var batches =
        ReadRequest.newBuilder().addReads(read).setMaxBytes(maxBytes).setMaxWaitMs(waitMillis);
    return routes
        .brokers()
        .callNode(broker, LogOperations.FETCH_BATCHES, batches.build(), waitMillis + FORWARD_MILLIS)
        .thenApplyAsync(response -> unpack(response.getResults(0), offset), routes.workers());
  }

  private FetchResponse unpack(ReadResult result, long offset) {
    if (result.hasRefusal()) {
      Refusal refusal = Routes.fromServer(result.getRefusal());
      if (refusal.getCode() == ErrorCode.OFFSET_OUT_OF_RANGE && !request.hasOffset()) {
        // Retention moved the first offset between the two calls.
        refusal = refusal.toBuilder().setCode(ErrorCode.OFFSET_NOT_AVAILABLE).build();
      }
      throw new RefusedException(refusal);
    }
    Page page = new Page(offset);
    if (result.hasLastEpoch()) {
      page.response.setLastEpoch(result.getLastEpoch());
    }
    for (ByteString batch : result.getBatchesList()) {
      BatchHeader header = BatchHeader.of(batch);
      long before = page.next;
      Batches.forEach(batch, page::offer);
      if (!page.full) {
        page.next = Math.max(page.next, header.lastOffset() + 1);
      }
      if (page.next > before) {
        page.response.setLastEpoch(header.leaderEpoch());
      }
      if (page.full) {
        break;
      }
    }
    return page.response
        .setNextOffset(page.next)
        .setStartOffset(result.getStartOffset())
        .setEndOffset(result.getEndOffset())
        .setStableOffset(
            result.hasStableOffset() ? result.getStableOffset() : result.getEndOffset())
        .setEndIsLowerBound(result.getEndIsLowerBound())
        .build();
  }

  private static int bounded(int asked, int usual, int most) {
    return asked == 0 ? usual : Math.min(asked, most);
  }

  /** The records that fit the request's limits. */
  private final class Page {
    private final FetchResponse.Builder response = FetchResponse.newBuilder();
    private long next;
    private long bytes;
    private boolean full;

    Page(long offset) {
      next = offset;
    }

    void offer(LogRecord record) {
      if (full || record.offset() < next) {
        return;
      }
      PlainRecord plain = PlainRecords.of(record);
      bytes += plain.getSerializedSize();
      int count = response.getRecordsCount();
      full = count >= maxRecords || (count > 0 && bytes > maxBytes);
      if (!full) {
        response.addRecords(plain);
        next = record.offset() + 1;
      }
    }
  }
}
