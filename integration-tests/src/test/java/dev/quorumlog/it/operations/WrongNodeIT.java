package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.quorumlog.internal.HelloRequest;
import dev.quorumlog.internal.HelloResponse;
import dev.quorumlog.internal.PeerGrpc;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import io.grpc.Server;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Nodes that are set up in a way that the rest of a cluster cannot work with. */
class WrongNodeIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void theDoctorNamesAnUnreachableAddressAndAFullDisk() {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(1).set("disk.reserve.bytes", 1L << 60));
    String nobody = cluster.spareAddress();
    cluster.node(1).set("advertised.listeners", "KAFKA://" + nobody);
    cluster.startAll();

    assertThat(cluster.cli().run("cluster", "doctor").exitedWith(1).lines())
        .anyMatch(line -> line.startsWith("DISK_FULL"))
        .filteredOn(line -> line.startsWith("UNREACHABLE_ADDRESS"))
        .singleElement()
        .asString()
        .contains("KAFKA", nobody);
    Patience.await("the versions are agreed")
        .untilAsserted(
            () ->
                assertThat(cluster.cli().run("cluster", "status").out())
                    .contains("Protocol: 1  Format: 2"));
  }

  @Test
  void aNodeTooOldForTheClustersFormatIsRefusedWithBothNumbers() throws IOException {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(2));
    HostAndPort address = HostAndPort.fromString(cluster.node(2).peerAddress());
    var laterRelease =
        new PeerGrpc.PeerImplBase() {
          @Override
          public void hello(HelloRequest request, StreamObserver<HelloResponse> answer) {
            answer.onNext(
                HelloResponse.newBuilder()
                    .setNodeId(2)
                    .setVersion("9.0")
                    .setRunning(true)
                    .setMinProtocol(1)
                    .setMaxProtocol(2)
                    .setMinFormat(7)
                    .setMaxFormat(8)
                    .build());
            answer.onCompleted();
          }
        };
    Server server =
        NettyServerBuilder.forAddress(new InetSocketAddress(address.getHost(), address.getPort()))
            .addService(laterRelease)
            .build()
            .start();
    try {
      Node old = cluster.node(1).launch();

      assertThat(old.awaitExit()).isEqualTo(1);
      assertThat(old.output()).contains("too old", "formats 1 to 2", "(9.0) stores 7 to 8");
    } finally {
      server.shutdownNow();
    }
  }
}
