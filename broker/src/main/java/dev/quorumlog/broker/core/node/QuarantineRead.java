package dev.quorumlog.broker.core.node;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.PlainRecords;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.DiscardedTransactions;
import dev.quorumlog.broker.core.partition.DiscardedTransactions.Ending;
import dev.quorumlog.broker.core.partition.read.BatchRead;
import dev.quorumlog.broker.core.replica.EntryStart;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Repairs;
import dev.quorumlog.internal.EntryRequest;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.LossRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ReadLossesResponse;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One page of a loss export. A damaged batch is read from another broker that gave it up too. */
record QuarantineRead(
    Services services,
    Repairs repairs,
    GroupId group,
    ReadLossesRequest request,
    Reply<ReadLossesResponse> reply) {
  private static final int PAGE_BYTES = 1 << 20;

  private record Page(ReadLossesResponse response, @Nullable DamagedEntry blockedBy) {}

  void start() {
    LostRange range = request.getRange();
    BatchRead batches =
        new BatchRead(
            range.getQuarantineId(), 1, Long.MAX_VALUE - 1, range.getFirstOffset(), PAGE_BYTES);
    read(
        store -> {
          BatchRead.Found found = batches.run(store, PAGE_BYTES);
          return new Page(
              page(store, found.batches()), found.batches().isEmpty() ? found.damaged() : null);
        },
        page -> {
          DamagedEntry damaged = page.blockedBy();
          if (damaged == null || EntryStart.offset(damaged.head()) > range.getLastOffset()) {
            reply.done(page.response());
          } else {
            ask(damaged.head(), holders().iterator());
          }
        });
  }

  private SortedSet<Integer> holders() {
    SortedSet<Integer> brokers = new TreeSet<>();
    for (LossRecord record : services.metadata().losses(group)) {
      record.getQuarantinesList().forEach(lot -> brokers.add(lot.getBroker()));
    }
    return brokers;
  }

  private void ask(Entry head, Iterator<Integer> brokers) {
    if (!brokers.hasNext()) {
      giveUp(head);
      return;
    }
    repairs.fetch(
        brokers.next(),
        EntryRequest.newBuilder()
            .setGroup(group.toName())
            .setIndex(head.index())
            .setTerm(head.term())
            .build(),
        Reply.of(
            answer -> {
              if (answer.getHolding() == EntryResponse.Holding.COPY) {
                read(store -> page(store, List.of(answer.getPayload())), reply::done);
              } else {
                ask(head, brokers);
              }
            },
            refusal -> ask(head, brokers)));
  }

  private void giveUp(Entry head) {
    LostRange range = request.getRange();
    long first = Math.max(range.getFirstOffset(), EntryStart.offset(head));
    long last = Math.min(range.getLastOffset(), head.position().endOffset() - 1);
    if (request.getPassDamage()) {
      reply.done(
          ReadLossesResponse.newBuilder()
              .setNextOffset(last + 1)
              .setDamaged(LostRange.newBuilder().setFirstOffset(first).setLastOffset(last))
              .build());
    } else {
      reply.refuse(
          Refusals.of(
              ErrorCode.CORRUPT_MESSAGE,
              "Offsets %s-%s are damaged in every quarantine that can be reached."
                  .formatted(first, last)));
    }
  }

  private ReadLossesResponse page(StoreReader store, List<ByteString> batches) {
    LostRange range = request.getRange();
    ReadLossesResponse.Builder response =
        ReadLossesResponse.newBuilder().setNextOffset(range.getLastOffset() + 1);
    Map<Long, Ending> endings =
        batches.stream().noneMatch(BatchHeader::isTransactional)
            ? Map.of()
            : DiscardedTransactions.endings(
                store,
                new LogRange(range.getQuarantineId(), 1, Long.MAX_VALUE - 1),
                range.getFirstOffset(),
                BatchHeader.of(batches.get(batches.size() - 1)).lastOffset());
    for (ByteString batch : batches) {
      BatchHeader header = BatchHeader.of(batch);
      Ending ending =
          header.isTransactional()
              ? endings.getOrDefault(header.baseOffset(), Ending.UNDECIDED)
              : Ending.COMMITTED;
      for (LogRecord record : header.isMarker() ? List.<LogRecord>of() : Batches.records(batch)) {
        if (record.offset() >= range.getFirstOffset() && record.offset() <= range.getLastOffset()) {
          add(response, record, ending);
        }
      }
      response.setNextOffset(
          Math.min(range.getLastOffset(), BatchHeader.of(batch).lastOffset()) + 1);
    }
    return response.build();
  }

  private void add(ReadLossesResponse.Builder response, LogRecord record, Ending ending) {
    if (ending == Ending.ABORTED) {
      response.setAbortedRecords(response.getAbortedRecords() + 1);
    } else if (ending == Ending.UNDECIDED && request.getIsolation() != Isolation.READ_UNCOMMITTED) {
      response.setUndecidedRecords(response.getUndecidedRecords() + 1);
    } else {
      response.addRecords(PlainRecords.of(record));
    }
  }

  private <T> void read(Function<StoreReader, T> read, Consumer<T> then) {
    services.env().disk().tryRead(read, then, () -> reply.refuse(Refusals.failedRead()));
  }
}
