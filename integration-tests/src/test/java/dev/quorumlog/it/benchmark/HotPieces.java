package dev.quorumlog.it.benchmark;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.transport.kafka.wire.AnswerOutput;
import dev.quorumlog.broker.transport.kafka.wire.StoredBatches;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;

/** What is done to each batch of 16 KiB on its way from a producer to a consumer, under JMH. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
public class HotPieces {
  private static final int RECORDS = 45;

  private final ByteString value = ByteString.copyFrom(new byte[Contender.RECORD_BYTES]);
  private final byte[] batch = build();
  private final ByteString stored = ByteString.copyFrom(batch);

  @Benchmark
  public byte[] build() {
    BatchBuilder builder = new BatchBuilder();
    for (int record = 0; record < RECORDS; record++) {
      builder.append(1_000_000 + record, null, value);
    }
    return builder.build();
  }

  @Benchmark
  public CheckedBatch check() throws InvalidBatchException {
    return CheckedBatch.check(batch);
  }

  @Benchmark
  public void answerFetchOf64() {
    var partition =
        new PartitionData().setRecords(StoredBatches.of(Collections.nCopies(64, stored)));
    var answer =
        new FetchResponseData()
            .setResponses(List.of(new FetchableTopicResponse().setPartitions(List.of(partition))));
    AnswerOutput.encode(PooledByteBufAllocator.DEFAULT, 1, (short) 1, answer, (short) 17)
        .forEach(ByteBuf::release);
  }

  @Benchmark
  public void unpack(Blackhole sink) {
    Batches.forEach(stored, sink::consume);
  }
}
