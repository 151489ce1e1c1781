package dev.quorumlog.admin.backup;

import static com.google.common.util.concurrent.Uninterruptibles.awaitUninterruptibly;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.v1.AdminGrpc;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.CountCommitsRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.TransactionsGrpc;
import io.grpc.Server;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

/** The groups' offsets in a cut. Each group here is made by one transaction's commit. */
class CutSearchTest {
  private static final List<Commit> COMMITTED = List.of(new Commit("t", 0, 7, ""));

  private final CopyOnWriteArrayList<String> groups = new CopyOnWriteArrayList<>();
  private volatile Runnable afterListing = () -> {};
  private volatile CountDownLatch reads = new CountDownLatch(0);

  @Test
  void aGroupWhoseFirstCommitComesDuringTheSearchIsInTheCut() throws IOException {
    afterListing = () -> groups.addIfAbsent("late");

    assertThat(find().commits()).isEqualTo(Map.of("late", COMMITTED));
  }

  @Test
  void oneGroupsOffsetsDoNotWaitForAnothers() throws IOException {
    groups.addAll(List.of("a", "b"));
    reads = new CountDownLatch(2);

    assertThat(find().commits()).isEqualTo(Map.of("a", COMMITTED, "b", COMMITTED));
  }

  private Cut find() throws IOException {
    Server server =
        NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
            .addService(new FakeLog())
            .addService(new FakeAdmin())
            .addService(new FakeGroups())
            .addService(new FakeTransactions())
            .build()
            .start();
    var environment = Map.of("QUORUMLOG_BOOTSTRAP", "127.0.0.1:" + server.getPort());
    var out = OutputStream.nullOutputStream();
    var terminal = new Terminal(InputStream.nullInputStream(), out, System.err, environment);
    try (var session = new Session(terminal);
        var cluster = new Target(session)) {
      return CutSearch.find(session, cluster);
    } finally {
      server.shutdownNow();
    }
  }

  private static <R> void answer(StreamObserver<R> reply, R response) {
    reply.onNext(response);
    reply.onCompleted();
  }

  private static final class FakeLog extends LogGrpc.LogImplBase {
    @Override
    public void metadata(MetadataRequest request, StreamObserver<MetadataResponse> reply) {
      answer(reply, MetadataResponse.getDefaultInstance());
    }
  }

  private static final class FakeAdmin extends AdminGrpc.AdminImplBase {
    @Override
    public void describeSettings(
        DescribeSettingsRequest request, StreamObserver<DescribeSettingsResponse> reply) {
      answer(reply, DescribeSettingsResponse.getDefaultInstance());
    }
  }

  private final class FakeGroups extends GroupsGrpc.GroupsImplBase {
    @Override
    public void listGroups(ListGroupsRequest request, StreamObserver<ListGroupsResponse> reply) {
      var listed = ListGroupsResponse.newBuilder();
      groups.forEach(name -> listed.addGroupsBuilder().setGroup(name));
      afterListing.run();
      answer(reply, listed.build());
    }

    /** Gives the offset only if all the reads that are expected are under way together. */
    @Override
    public void fetchOffsets(
        FetchOffsetsRequest request, StreamObserver<FetchOffsetsResponse> reply) {
      var fetched = FetchOffsetsResponse.newBuilder();
      reads.countDown();
      if (awaitUninterruptibly(reads, 20, SECONDS)) {
        fetched.addOffsetsBuilder().setTopic("t").setOffset(7);
      }
      answer(reply, fetched.build());
    }
  }

  private final class FakeTransactions extends TransactionsGrpc.TransactionsImplBase {
    @Override
    public void countCommits(CountCommitsRequest request, StreamObserver<CommitCount> reply) {
      answer(reply, CommitCount.newBuilder().setCommits(groups.size()).build());
    }

    @Override
    public void holdCommits(HoldCommitsRequest request, StreamObserver<CommitCount> reply) {
      countCommits(CountCommitsRequest.getDefaultInstance(), reply);
    }
  }
}
