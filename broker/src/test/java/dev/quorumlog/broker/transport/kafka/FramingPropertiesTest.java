package dev.quorumlog.broker.transport.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.transport.kafka.exchange.Endpoint;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.slf4j.LoggerFactory;

class FramingPropertiesTest {
  private final ch.qos.logback.classic.Logger logger =
      (ch.qos.logback.classic.Logger) LoggerFactory.getLogger(Connection.class);
  private final ListAppender<ILoggingEvent> log = new ListAppender<>();

  @BeforeProperty
  void captureLog() {
    log.start();
    logger.addAppender(log);
    logger.setAdditive(false);
  }

  @AfterProperty
  void restoreLog() {
    logger.detachAppender(log);
    logger.setAdditive(true);
  }

  @Property(seed = "1", tries = 150)
  void writesArriveWholeAndAreAnsweredInOrderHoweverTheyAreCutAndCompleted(@ForAll long seed) {
    Random random = new Random(seed);
    FakeApi api = new FakeApi();
    FakeClient client = new FakeClient(api);
    List<byte[]> batches = new ArrayList<>();
    List<Integer> versions = new ArrayList<>();
    ByteBuf stream = Unpooled.buffer();
    for (int count = 1 + random.nextInt(8); count > 0; count--) {
      versions.add(7 + random.nextInt(7));
      batches.add(randomBatch(random, Compression.values()[random.nextInt(5)]));
      int index = batches.size() - 1;
      stream.writeBytes(
          Frames.of(Frames.produce(-1, batches.get(index)), versions.get(index), index));
    }

    while (stream.isReadable()) {
      int piece = 1 + random.nextInt(random.nextBoolean() ? 9 : 9000);
      client.send(ByteBufUtil.getBytes(stream.readSlice(Math.min(piece, stream.readableBytes()))));
    }
    assertThat(api.appends).hasSameSizeAs(batches);
    List<Integer> order = new ArrayList<>(IntStream.range(0, batches.size()).boxed().toList());
    Collections.shuffle(order, random);
    for (int index : order) {
      api.appends.get(index).succeed(100 + index);
      client.run();
    }

    for (int index = 0; index < batches.size(); index++) {
      assertThat(api.appends.get(index).writes().get(0).batch().bytes().toByteArray())
          .isEqualTo(batches.get(index));
      var answer = client.answer(new ProduceResponseData(), versions.get(index));
      assertThat(answer.correlationId()).isEqualTo(index);
      assertThat(partitions(answer.body()).get(0).baseOffset()).isEqualTo(100 + index);
    }
    assertThat(api.memory().usedBytes() + api.answerMemory().usedBytes()).isZero();
  }

  @Property(seed = "2", tries = 2000)
  void aDamagedRequestCostsAtMostOneWarningAndLeaksNothing(@ForAll long seed) {
    Random random = new Random(seed);
    Endpoint<?> endpoint = Endpoints.ALL.get(random.nextInt(Endpoints.ALL.size()));
    ApiMessage request =
        switch (random.nextInt(4)) {
          case 0 -> Frames.produce(1, Frames.batch(random.nextInt(20_000)));
          case 1 -> Frames.fetch(0);
          default -> endpoint.emptyRequest().get();
        };
    byte[] frame =
        Frames.of(
            request,
            Endpoints.find(request.apiKey(), ApiKeys.forId(request.apiKey()).oldestVersion())
                .newest(),
            0);
    for (int damage = 1 + random.nextInt(3); damage > 0; damage--) {
      // The size's top byte is spared, since frames of many megabytes would only be slow.
      frame[1 + random.nextInt(Math.min(frame.length, 100) - 1)] = (byte) random.nextInt();
    }
    log.list.clear();
    FakeApi api = new FakeApi();
    FakeClient client = new FakeClient(api);

    client.send(
        random.nextInt(4) == 0 ? Arrays.copyOf(frame, random.nextInt(frame.length)) : frame);
    api.appends.forEach(append -> append.succeed(0));
    while (!api.calls.isEmpty()) {
      api.calls
          .remove()
          .answer()
          .completeExceptionally(new RefusedException(ErrorCode.REQUEST_TIMED_OUT, "late"));
      client.run();
    }
    boolean closedByListener = !client.isOpen();
    client.hasAnswer();
    client.channel.close();

    assertThat(log.list)
        .hasSizeBetween(closedByListener ? 1 : 0, 1)
        .allMatch(line -> line.getLevel() == Level.WARN);
    assertThat(api.memory().usedBytes() + api.answerMemory().usedBytes()).isZero();
    assertThat(api.shared.ordinaryFrames().usedBytes()).isZero();
    assertThat(api.shared.largeFrames().usedBytes()).isZero();
  }

  @Property(seed = "3", tries = 300)
  void aBatchWithAFlippedBitIsRefusedAndItsNeighbourIsWritten(@ForAll long seed) {
    Random random = new Random(seed);
    byte[] bad = randomBatch(random, Compression.values()[random.nextInt(5)]);
    bad[17 + random.nextInt(bad.length - 17)] ^= (byte) (1 << random.nextInt(8));

    assertRefusedBesideAGoodBatch(bad, ErrorCode.CORRUPT_MESSAGE);
  }

  @Property(seed = "4", tries = 300)
  void aBatchWhoseCountOrOffsetsLieIsRefusedDespiteItsCrc(@ForAll long seed) {
    Random random = new Random(seed);
    ByteBuffer bad = ByteBuffer.wrap(randomBatch(random, Compression.values()[random.nextInt(5)]));
    int lie = random.nextBoolean() ? -1 - random.nextInt(5) : 1 + random.nextInt(1 << 30);
    for (int field : List.of(List.of(23), List.of(57), List.of(23, 57)).get(random.nextInt(3))) {
      bad.putInt(field, bad.getInt(field) + lie);
    }
    CRC32C crc = new CRC32C();
    crc.update(bad.array(), 21, bad.capacity() - 21);
    bad.putInt(17, (int) crc.getValue());

    assertRefusedBesideAGoodBatch(bad.array(), ErrorCode.INVALID_RECORD);
  }

  @Property(seed = "5", tries = 30)
  void aFetchAnswerOfAnySizeReadsBackThroughKafkasOwnCodec(@ForAll long seed) {
    Random random = new Random(seed);
    FakeApi api = new FakeApi();
    int version = 4 + random.nextInt(15);
    FetchRequestData request = Frames.fetch(-1);
    request
        .topics()
        .get(0)
        .setPartitions(
            IntStream.range(0, 3000)
                .mapToObj(index -> new FetchPartition().setPartition(index))
                .toList());
    FakeClient client = new FakeClient(api).send(request, version);
    ReadResponse.Builder read = ReadResponse.newBuilder();
    for (int index = 0; index < 3000; index++) {
      byte[] bytes = new byte[random.nextInt(index == 5 ? 300_000 : 200)];
      random.nextBytes(bytes);
      read.addResults(
          ReadResult.newBuilder()
              .setEndOffset(random.nextLong())
              .addBatches(
                  ByteString.copyFrom(
                      new BatchBuilder().append(0, null, ByteString.copyFrom(bytes)).build())));
    }

    api.answer(LogOperations.FETCH_BATCHES, read.build());

    var partitions =
        client.answer(new FetchResponseData(), version).body().responses().get(0).partitions();
    assertThat(partitions.stream().map(partition -> partition.highWatermark()).toList())
        .isEqualTo(read.getResultsList().stream().map(ReadResult::getEndOffset).toList());
    assertThat(
            partitions.stream()
                .map(
                    partition ->
                        ByteString.copyFrom(((MemoryRecords) partition.records()).buffer()))
                .toList())
        .isEqualTo(read.getResultsList().stream().map(result -> result.getBatches(0)).toList());
    assertThat(api.memory().usedBytes() + api.answerMemory().usedBytes()).isZero();
  }

  private static void assertRefusedBesideAGoodBatch(byte[] bad, ErrorCode expected) {
    FakeApi api = new FakeApi();
    FakeClient client = new FakeClient(api).send(Frames.produce(-1, bad, Frames.batch(10)), 12);
    assertThat(api.appends.get(0).writes()).extracting(BatchWrite::partition).containsExactly(1);
    api.appends.get(0).succeed(0);

    var partitions = partitions(client.answer(new ProduceResponseData(), 12).body());
    assertThat(partitions)
        .extracting(PartitionProduceResponse::errorCode)
        .containsExactly(Codes.of(expected), Codes.NONE);
    assertThat(partitions.get(0).errorMessage()).startsWith("The batch is refused: ");
  }

  private static List<PartitionProduceResponse> partitions(ProduceResponseData answer) {
    return answer.responses().iterator().next().partitionResponses();
  }

  private static byte[] randomBatch(Random random, Compression compression) {
    List<byte[]> values = new ArrayList<>();
    for (int count = 1 + random.nextInt(5); count > 0; count--) {
      values.add(new byte[random.nextInt(4000)]);
      random.nextBytes(values.get(values.size() - 1));
    }
    return Frames.batch(compression, values);
  }
}
