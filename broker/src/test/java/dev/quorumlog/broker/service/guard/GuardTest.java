package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.v1.Grant.Resource.CLUSTER;
import static dev.quorumlog.v1.Grant.Resource.GROUP;
import static dev.quorumlog.v1.Grant.Resource.TOPIC;
import static dev.quorumlog.v1.Grant.Right.ADMIN;
import static dev.quorumlog.v1.Grant.Right.READ;
import static dev.quorumlog.v1.Grant.Right.WRITE;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.WriteResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GuardTest {
  /**
   * Each call of the first release, a request, and the grants that got it through then. It never
   * grows: {@link NeededRightsTest} has every call.
   */
  private static final String RULES =
      """
      Metadata | topics: 'orders' | TOPIC:* CLUSTER:READ
      FetchBatches | reads {topic: 'orders'} | TOPIC:READ TOPIC:ADMIN
      FetchBatches | reads {topic: 'mine' topic_id: 77} | TOPIC:READ TOPIC:ADMIN
      ReadBatches | topic: 'orders' | TOPIC:READ TOPIC:ADMIN
      ReadBatches | topic: 'mine' topic_id: 77 | TOPIC:READ TOPIC:ADMIN
      ListOffsets | queries {topic: 'orders'} | TOPIC:* CLUSTER:READ
      DescribeSettings | topic: 'orders' | TOPIC:* CLUSTER:READ
      DescribeSettings | | CLUSTER:READ
      InitProducer | | TOPIC:WRITE TOPIC:ADMIN
      CreateTopics | topics {name: 'orders'} | TOPIC:ADMIN
      AlterTopic | name: 'orders' | TOPIC:ADMIN
      DeleteTopic | name: 'orders' | TOPIC:ADMIN
      DeleteTopic | name: 'mine' id: 77 | TOPIC:ADMIN
      DeleteRecords | topic: 'orders' | TOPIC:ADMIN
      RestoreBatches | topic: 'orders' | TOPIC:ADMIN
      JoinGroup | group: 'billing' | GROUP:*
      SyncGroup | group: 'billing' | GROUP:*
      Heartbeat | group: 'billing' | GROUP:*
      LeaveGroup | group: 'billing' | GROUP:*
      CommitOffsets | group: 'billing' offsets {topic: 'mine'} | GROUP:*
      CommitOffsets | group: 'mine' offsets {topic: 'orders'} | TOPIC:READ TOPIC:ADMIN
      FetchOffsets | group: 'billing' | GROUP:* CLUSTER:READ
      FetchOffsets | group: 'mine' partitions {topic: 'orders'} | TOPIC:* CLUSTER:READ
      DeleteOffsets | group: 'billing' | GROUP:ADMIN
      DeleteOffsets | group: 'mine' partitions {topic: 'orders'} | TOPIC:READ TOPIC:ADMIN
      DescribeGroup | group: 'billing' | GROUP:* CLUSTER:READ
      DeleteGroup | group: 'billing' | GROUP:ADMIN
      ListGroups | | NONE TOPIC:* GROUP:* CLUSTER:READ
      ClusterStatus | | CLUSTER:READ
      DescribeReplicas | | CLUSTER:READ
      Doctor | | CLUSTER:READ
      DescribeScrub | | CLUSTER:READ
      Scrub | |
      Counts | | CLUSTER:READ
      ListLosses | topic: 'orders' | CLUSTER:READ
      ReadLosses | topic: 'orders' |
      Write | writes {topic: 'orders'} |
      AlterClusterSettings | |
      ElectPreferred | topic: 'orders' |
      SkipDamaged | topic: 'orders' |
      ElectUnclean | topic: 'orders' |
      Reassign | topic: 'orders' |
      RecoverCluster | |
      Decommission | |
      Rebalance | |
      CreateUser | name: 'ann' password: 'p' |
      DeleteUser | name: 'ann' |
      GrantRights | user: 'ann' grants {right: ADMIN resource: CLUSTER} |
      RevokeRights | user: 'ann' grants {right: ADMIN resource: CLUSTER} |
      ListUsers | |
      """;

  private static final SecuritySettings SETTINGS = SaslSettings.with(Map.of());
  private static final Caller ANN = new Caller("", 0, new Principal("ann", 1));

  private final Accounts accounts = new Accounts(SETTINGS, () -> 0);
  private final Passwords passwords = new Passwords(SETTINGS, accounts, () -> "");
  private final RecordingNode node = new RecordingNode();
  private final Guard guard = new Guard(node, accounts, passwords);

  @BeforeEach
  void knowATopic() {
    accounts.topic(77, "orders");
    accounts.caughtUp();
  }

  @AfterEach
  void stop() {
    passwords.close();
  }

  static Stream<List<String>> rules() {
    return RULES.lines().map(Splitter.on('|').trimResults()::splitToList);
  }

  @ParameterizedTest
  @MethodSource("rules")
  void aGrantLetsThroughWhatItAlwaysDid(List<String> rule) {
    Operation<?, ?> operation =
        Operations.ALL.stream()
            .filter(each -> each.name().equals(rule.get(0)))
            .findFirst()
            .orElseThrow();
    List<String> passed = new ArrayList<>();
    for (String right :
        List.of(
            "NONE",
            "TOPIC:READ",
            "TOPIC:WRITE",
            "TOPIC:ADMIN",
            "GROUP:READ",
            "GROUP:ADMIN",
            "CLUSTER:READ",
            "CLUSTER:ADMIN")) {
      List<Grant> grants = new ArrayList<>();
      if (rule.get(1).contains("mine")) {
        grants.addAll(List.of(grant(ADMIN, TOPIC, "mine"), grant(ADMIN, GROUP, "mine")));
      }
      if (!right.equals("NONE")) {
        grants.add(grant(right));
      }
      hold(grants.toArray(Grant[]::new));
      if (getsThrough(operation, rule.get(1))) {
        passed.add(right);
      }
    }

    String expected =
        rule.get(2)
            .replace("TOPIC:*", "TOPIC:READ TOPIC:WRITE TOPIC:ADMIN")
            .replace("GROUP:*", "GROUP:READ GROUP:ADMIN");
    assertThat(String.join(" ", passed)).isEqualTo((expected + " CLUSTER:ADMIN").strip());
  }

  @Test
  void aCallWithNoRuleIsRefused() {
    hold(grant(ADMIN, TOPIC, "orders"), grant(READ, CLUSTER, ""));

    assertThat(PeerOperations.ALL).noneMatch(operation -> getsThrough(operation, ""));
  }

  @Test
  void aNameCoversItselfAndAPrefixWhatStartsWithIt() {
    hold(
        grant(WRITE, TOPIC, "orders"),
        grant(WRITE, TOPIC, "logs.").toBuilder().setPrefix(true).build(),
        grant(ADMIN, GROUP, "").toBuilder().setPrefix(true).build());
    node.answers =
        writes ->
            completedFuture(
                IntStream.range(0, ((List<?>) writes).size())
                    .mapToObj(index -> WriteResult.newBuilder().setBaseOffset(index).build())
                    .toList());

    List<WriteResult> results =
        guard
            .append(
                ANN,
                List.of(
                    write("orders2", 0),
                    write("orders", 0),
                    write("logs", 0),
                    write("logs.web", 0),
                    write("", 77),
                    write("orders", 78)),
                Acks.ACKS_ALL,
                1)
            .join();

    assertThat(results)
        .extracting(result -> result.getRefusal().getCode() + " " + result.getBaseOffset())
        .containsExactly(
            "TOPIC_AUTHORIZATION_FAILED -1",
            "NONE 0",
            "TOPIC_AUTHORIZATION_FAILED -1",
            "NONE 1",
            "NONE 2",
            "UNKNOWN_TOPIC_ID -1");
  }

  @Test
  void aWriteInATransactionNeedsTheRightOnItsIdToo() {
    hold(grant(WRITE, TOPIC, "orders"));
    BatchWrite batch = write("orders", 0).in(BatchWrite.Transaction.named("payer"));
    var records = ProduceRequest.newBuilder().setTopic("orders");
    records.getTransactionBuilder().setTransactionalId("payer");

    assertThat(guard.append(ANN, List.of(batch), Acks.ACKS_ALL, 1).join().toString())
        .contains("TRANSACTIONAL_ID_AUTHORIZATION_FAILED");
    assertThat(guard.produce(ANN, records.build()))
        .failsWithin(Duration.ZERO)
        .withThrowableThat()
        .withMessageContaining("payer");
    assertThat(node.reached).isEmpty();
  }

  @Test
  void onlyATopicsAdministratorCreatesItByWriting() {
    ProduceRequest request = ProduceRequest.newBuilder().setTopic("orders").build();
    node.answers = any -> completedFuture(ProduceResponse.getDefaultInstance());
    for (Grant.Right right : List.of(WRITE, ADMIN)) {
      hold(grant(right, TOPIC, "orders"));
      guard.produce(ANN, request).join();
    }

    assertThat(node.reached).containsExactly("produce", "produce, or create");
  }

  @Test
  void aHiddenTopicsIdDoesNotGiveAwayItsName() {
    hold();
    node.answers =
        any ->
            completedFuture(
                MetadataResponse.newBuilder()
                    .addTopics(TopicInfo.newBuilder().setName("orders").setId(77))
                    .build());

    assertThat(
            guard
                .call(
                    ANN,
                    LogOperations.METADATA,
                    MetadataRequest.newBuilder().addTopicIds(77).build())
                .join()
                .toString())
        .contains("TOPIC_AUTHORIZATION_FAILED")
        .doesNotContain("orders");
    assertThat(guard.append(ANN, List.of(write("", 77)), Acks.ACKS_ALL, 1).join().toString())
        .contains("TOPIC_AUTHORIZATION_FAILED")
        .doesNotContain("orders");
  }

  @Test
  void aWorkerThatWasWaitingGetsNothingAfterARevoke() {
    hold(grant(ADMIN, CLUSTER, ""));
    var batches = new CompletableFuture<AcquireResponse>();
    var records = new CompletableFuture<ReceiveResponse>();
    node.answers = request -> request instanceof AcquireRequest ? batches : records;
    var fetched =
        guard.call(
            ANN, ShareOperations.FETCH, AcquireRequest.newBuilder().setGroup("billing").build());
    var received =
        guard.call(
            ANN,
            ShareOperations.RECEIVE,
            ReceiveRequest.newBuilder().setGroup("billing").addTopics("orders").build());

    hold(grant(READ, GROUP, "billing"));
    batches.complete(
        AcquireResponse.newBuilder()
            .addAcquired(
                Acquired.newBuilder().setTopicId(77).addBatches(ByteString.copyFromUtf8("secret")))
            .build());
    records.complete(ReceiveResponse.getDefaultInstance());

    assertThatThrownBy(fetched::join).hasMessageContaining("TOPIC_AUTHORIZATION_FAILED");
    assertThatThrownBy(received::join).hasMessageContaining("TOPIC_AUTHORIZATION_FAILED");
  }

  @Test
  void aFetchThatWasWaitingBringsNothingAfterARevoke() {
    hold(grant(ADMIN, CLUSTER, ""));
    var batches = new CompletableFuture<ReadResponse>();
    var records = new CompletableFuture<FetchResponse>();
    node.answers = request -> request instanceof ReadRequest ? batches : records;
    var read =
        guard.call(
            ANN,
            LogOperations.FETCH_BATCHES,
            ReadRequest.newBuilder()
                .addReads(PartitionRead.newBuilder().setTopic("orders"))
                .build());
    var fetched = guard.fetch(ANN, FetchRequest.newBuilder().setTopic("orders").build());

    hold();
    batches.complete(
        ReadResponse.newBuilder()
            .addResults(ReadResult.newBuilder().addBatches(ByteString.copyFromUtf8("secret")))
            .build());
    records.complete(FetchResponse.getDefaultInstance());

    assertThat(read.join().toString())
        .contains("TOPIC_AUTHORIZATION_FAILED")
        .doesNotContain("secret");
    assertThatThrownBy(fetched::join).hasMessageContaining("TOPIC_AUTHORIZATION_FAILED");
  }

  @Test
  void whoeverHasNotSignedInHasOnlyWhatAnonymousWasGranted() {
    assertThat(
            guard
                .permit(Caller.at(null))
                .rights()
                .allow(AclRule.Operation.READ, AclRule.Resource.TOPIC, "orders"))
        .isFalse();

    accounts.user(
        "ANONYMOUS", UserRecord.newBuilder().addGrants(grant(READ, TOPIC, "orders")).build());

    assertThat(
            guard
                .permit(Caller.at(null))
                .rights()
                .allow(AclRule.Operation.READ, AclRule.Resource.TOPIC, "orders"))
        .isTrue();
  }

  /** Whether it reached the node, with whatever it says about the topic or the group. */
  @SuppressWarnings("unchecked")
  private <Q extends Message, R extends Message> boolean getsThrough(
      Operation<Q, R> operation, String text) {
    Message.Builder request = operation.request().newBuilderForType();
    try {
      TextFormat.merge(text, request);
    } catch (TextFormat.ParseException e) {
      throw new AssertionError(e);
    }
    Q asked = (Q) request.build();
    node.reached.clear();
    node.answers =
        change ->
            change instanceof UserChange && !change.equals(asked)
                ? completedFuture(Done.getDefaultInstance())
                : change instanceof DescribeSettingsRequest
                    ? completedFuture(DescribeSettingsResponse.getDefaultInstance())
                    : new CompletableFuture<>();
    CompletableFuture<R> answer = guard.call(ANN, operation, asked);
    if (operation.name().matches(".*(User|Users|Rights)") && Operations.ALL.contains(operation)) {
      return answer.handle((value, failure) -> failure == null).join();
    }
    return node.reached.contains(asked);
  }

  private void hold(Grant... grants) {
    accounts.user(
        "ann",
        UserRecord.newBuilder()
            .setPassword(Password.newBuilder().setStamp(1))
            .addAllGrants(List.of(grants))
            .build());
  }

  private static BatchWrite write(String topic, long id) {
    return new BatchWrite(topic, id, 0, null);
  }

  private static Grant grant(String text) {
    List<String> parts = Splitter.on(':').splitToList(text);
    Grant.Resource resource = Grant.Resource.valueOf(parts.get(0));
    return grant(
        Grant.Right.valueOf(parts.get(1)),
        resource,
        resource == TOPIC ? "orders" : resource == GROUP ? "billing" : "");
  }

  private static Grant grant(Grant.Right right, Grant.Resource resource, String name) {
    return Grant.newBuilder().setRight(right).setResource(resource).setName(name).build();
  }
}
