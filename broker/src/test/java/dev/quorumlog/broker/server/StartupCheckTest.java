package dev.quorumlog.broker.server;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.internal.HelloResponse;
import dev.quorumlog.internal.NodeInfo;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Node 1 of cluster "ours" starts at host "self". */
class StartupCheckTest {
  private final Map<String, HelloResponse.Builder> byHost = new HashMap<>();
  private String voters = "1@self:1,2@b:1,3@c:1";
  private HelloResponse.Builder self = node(1, "ours").setRunning(false).setDirectory("/data/new");

  @Test
  void aNodeThatFindsNobodyStarts() {
    assertThatCode(this::check).doesNotThrowAnyException();
  }

  @Test
  void aDirectoryOfAnotherClusterIsRefusedNamingBoth() {
    byHost.put("b", node(2, "theirs"));
    byHost.put("c", node(3, "theirs"));

    assertThatThrownBy(this::check)
        .hasMessageStartingWith(
            "The data directory /data/new belongs to cluster ours, but node 2 at b:1 and node 3 at"
                + " c:1 are in cluster theirs.");
  }

  @Test
  void aStrangerThatStartedFirstDoesNotKeepAMemberOut() {
    byHost.put("c", node(3, "theirs").setReady(true));

    assertThatCode(this::check).doesNotThrowAnyException();
  }

  @Test
  void ofTwoVotersTheOneAtWorkIsRight() {
    voters = "1@self:1,2@b:1";
    byHost.put("b", node(2, "theirs"));
    assertThatCode(this::check).doesNotThrowAnyException();

    byHost.get("b").setReady(true);

    assertThatThrownBy(this::check).hasMessageContaining("is in cluster theirs");
  }

  @Test
  void anEmptyDirectoryMayJoinAnyCluster() {
    self = node(1, "");
    byHost.put("b", node(2, "theirs"));
    byHost.put("c", node(3, "theirs"));

    assertThatCode(this::check).doesNotThrowAnyException();
  }

  @Test
  void aSecondNodeWithThisIdIsRefusedNamingBoth() {
    byHost.put("b", node(2, "ours").setNamesake(NodeInfo.newBuilder().setPeerAddress("twin:1")));
    byHost.put("twin", node(1, "ours").setRunId(99).setDirectory("/data/old"));

    assertThatThrownBy(this::check)
        .hasMessageContainingAll("Node 1 is already running at twin:1", "/data/old", "/data/new");
  }

  @Test
  void aVotersMemoryOfTheLastLifeDoesNotStopAQuickRestart() {
    byHost.put("b", node(2, "ours").setNamesake(NodeInfo.newBuilder().setPeerAddress("old:1")));
    byHost.put("c", node(3, "ours").setNamesake(NodeInfo.newBuilder().setPeerAddress("proxy:1")));
    byHost.put("proxy", self);

    assertThatCode(this::check).doesNotThrowAnyException();
  }

  @Test
  void aReleaseWithNoProtocolInCommonIsRefusedWithBothRanges() {
    byHost.put("b", node(2, "ours").setMinProtocol(3).setMaxProtocol(4));
    assertThatCode(this::check).doesNotThrowAnyException();

    byHost.get("b").setMinProtocol(4);
    assertThatThrownBy(this::check).hasMessageContainingAll("too old", "2 to 3", "4 to 4");

    byHost.get("b").setMinProtocol(1).setMaxProtocol(1);
    assertThatThrownBy(this::check).hasMessageContainingAll("too new", "2 to 3", "1 to 1");
  }

  private void check() {
    var settings =
        TestSettings.of(
            Map.of(
                "broker.id",
                "1",
                "log.dirs",
                "/data/new",
                "controller.quorum.voters",
                voters,
                "allow.plaintext.listeners",
                "true"));
    new StartupCheck(
            settings,
            self.build(),
            address ->
                CompletableFuture.completedFuture(
                    Optional.ofNullable(byHost.get(address.getHost()))
                        .map(HelloResponse.Builder::build)))
        .run();
  }

  private static HelloResponse.Builder node(int id, String cluster) {
    return HelloResponse.newBuilder()
        .setNodeId(id)
        .setRunId(id)
        .setClusterId(cluster)
        .setRunning(true)
        .setMinProtocol(2)
        .setMaxProtocol(3);
  }
}
