package dev.quorumlog.broker.transport.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.ListenerName;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.service.security.Lock;
import dev.quorumlog.broker.transport.Port;
import dev.quorumlog.broker.transport.descriptors.ClientConnections;
import dev.quorumlog.broker.transport.descriptors.DescriptorBudget;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaEntity;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.DataInputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(FakeClient.NoLeaks.class)
class ConnectionTest {
  private static final ReadResponse LARGE_READ =
      ReadResponse.newBuilder()
          .addResults(ReadResult.newBuilder().addBatches(ByteString.copyFrom(Frames.batch(70_000))))
          .build();

  private final FakeApi api = new FakeApi(100_000);
  private final FakeClient client = new FakeClient(api);

  @Test
  void aClientThatIgnoresItsThrottleTimeIsNotReadUntilThatHasPassed() {
    api.quotas.quota(
        Quota.newBuilder()
            .setEntity(QuotaEntity.newBuilder().setUser(""))
            .putLimits("producer_byte_rate", 100)
            .build());
    client.send(Frames.produce(1, Frames.batch(5000)), 9);
    client.send(Frames.produce(1, Frames.batch(10)), 9);
    api.appends.get(0).succeed(0);

    int millis = client.run().answer(new ProduceResponseData(), 9).body().throttleTimeMs();

    assertThat(millis).isBetween(40_000, 43_000);
    client.passMillis(millis - 1000);
    assertThat(api.appends).hasSize(1);
    client.passMillis(2000);
    assertThat(api.appends).hasSize(2);
    assertThat(client.isOpen()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "1603010200010001, TLS handshake",
    "474554202f204854, sent HTTP",
    "505249202a204854, gRPC",
    "7fffffff, frame of 2147483647 bytes",
    "ffffffff, frame of -1 bytes",
    "00000000, frame of 0 bytes",
    "0100000000030001, Metadata request of 16777216 bytes",
    "0000002003e70000, API key 999",
    "0000002000000002, 'Produce v2, and only v3 to v13'"
  })
  void aBadStartIsExplainedBeforeAnyMemoryIsTaken(String hex, String reason) {
    FrameReader frames = new FrameReader();
    frames.add(Unpooled.wrappedBuffer(ByteBufUtil.decodeHexDump(hex)));
    assertThatThrownBy(frames::prefix)
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining(reason);

    assertThat(client.send(ByteBufUtil.decodeHexDump(hex)).isOpen()).isFalse();
    assertThat(api.memory().usedBytes()).isZero();
  }

  @Test
  void aSignInOnAListenerThatHasNoneEndsTheConnection() {
    // A whole SaslHandshake v1 for PLAIN.
    byte[] handshake = ByteBufUtil.decodeHexDump("000000110011000100000001ffff0005504c41494e");

    assertThat(client.send(handshake).isOpen()).isFalse();
    assertThat(api.memory().usedBytes()).isZero();
  }

  @Test
  void anotherRequestWaitsForTheWritesBeforeItAndHoldsBackThoseAfterIt() {
    client
        .send(Frames.produce(1, Frames.batch(1)), 9)
        .send(new HeartbeatRequestData(), 4)
        .send(Frames.produce(1, Frames.batch(1)), 9);
    assertThat(api.calls).isEmpty();

    api.appends.get(0).succeed(0);
    client.run();
    assertThat(api.appends).hasSize(1);

    api.answer(GroupOperations.HEARTBEAT, HeartbeatResponse.getDefaultInstance());
    client.run();
    assertThat(api.appends).hasSize(2);
  }

  @Test
  void writesBeforeBadInputAreStillAnswered() {
    client.send(Frames.produce(1, Frames.batch(1)), 9).send("GET / HTTP/1.1".getBytes(UTF_8));

    api.appends.get(0).succeed(0);

    assertThat(client.hasAnswer()).isTrue();
    assertThat(client.isOpen()).isFalse();
  }

  @Test
  void readingPausesWhileMemoryIsShortButHeartbeatsGoOn() {
    client
        .send(Frames.produce(1, Frames.batch(60_000)), 9)
        .send(Frames.produce(1, Frames.batch(60_000)), 9);
    assertThat(api.appends).hasSize(1);
    assertThat(client.channel.config().isAutoRead()).isFalse();

    new FakeClient(api).send(new HeartbeatRequestData(), 4);
    assertThat(api.calls).hasSize(1);

    api.appends.get(0).succeed(0);
    client.run();
    assertThat(api.appends).hasSize(2);
    assertThat(client.channel.config().isAutoRead()).isTrue();
  }

  @Test
  void writesWithNoAcksOutliveTheirConnection() {
    client
        .send(Frames.produce(0, Frames.batch(60_000)), 9)
        .send(Frames.produce(0, Frames.batch(60_000)), 9);
    client.channel.close();

    api.appends.get(0).succeed(0);
    client.run();
    api.appends.get(1).succeed(1);

    assertThat(client.hasAnswer()).isFalse();
    assertThat(api.memory().usedBytes()).isZero();
  }

  @Test
  void aRefusedWriteWithNoAcksClosesTheConnection() {
    client.send(Frames.produce(0, Frames.batch(1)), 9);

    api.appends
        .get(0)
        .answer()
        .completeExceptionally(new RefusedException(ErrorCode.NOT_LEADER_OR_FOLLOWER, "moved"));

    assertThat(client.isOpen()).isFalse();
  }

  @Test
  void aHalfSentFrameGivesWayWhenOthersWaitEvenIfItTrickles() {
    byte[] frame = Frames.of(Frames.produce(1, Frames.batch(60_000)), 9, 0);
    client.send(Arrays.copyOf(frame, 40_000));
    FakeClient other = new FakeClient(api).sendInTwoReads(frame);
    assertThat(api.appends).isEmpty();

    for (int second = 0; second < Limits.STALL_SECONDS_WHILE_OTHERS_WAIT; second++) {
      client.send(new byte[1]).passSeconds(1);
    }

    assertThat(client.isOpen()).isFalse();
    assertThat(other.isOpen()).isTrue();
    assertThat(api.appends).hasSize(1);
  }

  @Test
  void aHalfSentFrameHasLongerWhenNobodyWaits() {
    client.send(new byte[2]).passSeconds(Limits.STALL_SECONDS - 1);
    assertThat(client.isOpen()).isTrue();

    client.passSeconds(1);
    assertThat(client.isOpen()).isFalse();
  }

  @Test
  void aFrameThatIsOnlyAnnouncedHoldsNoMemoryAndEndsInTime() {
    client.send(ByteBuffer.allocate(100).putInt(2 << 20).putInt(9).array());
    assertThat(api.memory().usedBytes()).isZero();

    client.passSeconds(Limits.STALL_SECONDS);
    assertThat(client.isOpen()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(ints = {1 << 20, 3 << 20})
  void manyStalledFramesLeaveRoomForWholeOnes(int announcedBytes) {
    FakeApi node = new FakeApi(16 << 20);
    for (int count = 0; count < 50; count++) {
      new FakeClient(node)
          .send(ByteBuffer.allocate(40_000).putInt(announcedBytes).putInt(9).array());
    }

    new FakeClient(node).send(Frames.produce(1, Frames.batch(100_000)), 9);

    assertThat(node.appends).hasSize(1);
  }

  @Test
  void anUnreadAnswerGivesWayToAFetchThatWaitsAndThenReadsAgain() {
    client.stopReading();
    client.send(Frames.fetch(-1), 12);
    api.answer(LogOperations.FETCH_BATCHES, LARGE_READ);
    client.passSeconds(60);
    assertThat(client.isOpen()).isTrue();

    FakeClient other = new FakeClient(api).send(Frames.fetch(-1), 12);
    api.answer(LogOperations.FETCH_BATCHES, LARGE_READ);
    assertThat(other.hasAnswer()).isFalse();
    client.passSeconds(1);
    assertThat(client.isOpen()).isFalse();

    other.run();
    ReadRequest again = api.answer(LogOperations.FETCH_BATCHES, LARGE_READ);
    assertThat(again.getMaxBytes()).isEqualTo(LARGE_READ.getResults(0).getBatches(0).size());
    assertThat(other.hasAnswer()).isTrue();
    assertThat(api.memory().usedBytes() + api.answerMemory().usedBytes()).isZero();
  }

  @Test
  void readersThatStallDelayNoWrite() {
    for (int count = 0; count < 5; count++) {
      FakeClient reader = new FakeClient(api);
      reader.stopReading();
      reader.send(Frames.fetch(-1), 12);
      api.answer(LogOperations.FETCH_BATCHES, LARGE_READ);
      reader.run();
    }
    assertThat(api.answerMemory().hasWaiters()).isTrue();

    client.send(Frames.produce(1, Frames.batch(60_000)), 9);

    assertThat(api.appends).hasSize(1);
  }

  @Test
  void aWriteWhoseClientHasGivenUpWaitingIsNotStarted() {
    client
        .send(Frames.produce(-1, Frames.batch(60_000)), 9)
        .send(Frames.produce(-1, Frames.batch(60_000)), 9);
    client.channel.close();

    api.appends.get(0).succeed(0);
    client.run();

    assertThat(api.appends).hasSize(1);
    assertThat(api.memory().usedBytes()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"true, 1, false", "true, 2, true", "false, 1, true"})
  void onlyABrokerThatIsCutOffSendsARefusedProducerAway(
      boolean hasNoController, int liveBrokers, boolean staysOpen) {
    client.passSeconds(Limits.DEAD_END_SECONDS);
    client.send(Frames.produce(-1, Frames.batch(1)), 9);
    api.appends
        .get(0)
        .answer()
        .completeExceptionally(new RefusedException(ErrorCode.NOT_ENOUGH_REPLICAS, "alone"));
    assertThat(client.hasAnswer()).isTrue();

    api.answer(LogOperations.METADATA, threeBrokers(hasNoController, liveBrokers));

    assertThat(client.isOpen()).isEqualTo(staysOpen);
  }

  @Test
  void theLastSurvivorNamesEveryBrokerAndKeepsTheClientsThatItServes() {
    client.send(new MetadataRequestData(), 12);
    api.answer(LogOperations.METADATA, threeBrokers(true, 1));
    assertThat(client.answer(new MetadataResponseData(), 12).body().brokers()).hasSize(3);

    for (int second = 0; second < 3 * Limits.DEAD_END_SECONDS; second++) {
      client.send(Frames.fetch(-1), 12);
      api.answer(LogOperations.FETCH_BATCHES, LARGE_READ);
      client.passSeconds(1);
    }

    assertThat(api.calls).isEmpty();
    assertThat(client.isOpen()).isTrue();
  }

  private static MetadataResponse threeBrokers(boolean hasNoController, int live) {
    var metadata = MetadataResponse.newBuilder().setBrokerId(1).setPossiblyStale(hasNoController);
    for (int id = 1; id <= 3; id++) {
      metadata.addBrokersBuilder().setId(id).setKafkaAddress("127.0.0.1:" + id).setLive(id <= live);
    }
    return metadata.build();
  }

  @Test
  void aRequestOfTooManyFieldsNeverReachesTheNode() {
    FetchRequestData request = Frames.fetch(-1);
    request
        .topics()
        .get(0)
        .setPartitions(Collections.nCopies(Limits.FIELDS / 2, new FetchPartition()));

    assertThat(client.send(request, 4).isOpen()).isFalse();
    assertThat(api.calls).isEmpty();
  }

  @Test
  void aConnectionPastTheLimitIsClosed() throws Exception {
    InetAddress loopback = InetAddress.getByName("127.0.0.1");
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, loopback)) {
      port = free.getLocalPort();
    }
    NodeSettings settings =
        TestSettings.of(
            Map.of(
                "broker.id",
                "1",
                "log.dirs",
                "x",
                "max.connections",
                "1",
                "listeners",
                "KAFKA://127.0.0.1:" + port));
    EventLoopGroup loops = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    var channels =
        new ClientConnections(settings, new DescriptorBudget(1024))
            .listener(ListenerName.KAFKA, NioServerSocketChannel.class);
    var listener = new KafkaListener(api, settings);
    listener.listen(
        settings.security().listener(ListenerName.KAFKA),
        new Port(
            settings.listeners().get(ListenerName.KAFKA), new Lock(null, null), loops, channels));
    try (listener;
        Socket first = new Socket(loopback, port);
        Socket second = new Socket(loopback, port)) {
      first.setSoTimeout(30_000);
      second.setSoTimeout(30_000);
      assertThat(second.getInputStream().read()).isEqualTo(-1);

      first.getOutputStream().write(Frames.of(new ApiVersionsRequestData(), 0, 0));
      assertThat(new DataInputStream(first.getInputStream()).readInt()).isPositive();
    } finally {
      loops.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
    }
  }
}
