package dev.quorumlog.broker.service.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.SaslSettings;
import dev.quorumlog.broker.contract.settings.SecuritySettings;
import dev.quorumlog.broker.contract.settings.TestSettings;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.AuditLog;
import dev.quorumlog.broker.service.security.LogLines;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserResults;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AuditorTest {
  /** Each call that is audited, a request, and its answer. */
  private static final String CHANGES =
      """
      AbortInPartition | topic: 'orders' |
      AbortTransaction | transactional_id: 'payer' |
      AlterClusterSettings | set {key: 'log.retention.ms' value: '1'} |
      AlterCopies | topics {topic: 'orders'} |
      AppendCopies | pieces {topic: 'orders' batches: 'hunter2'} |
      AlterCredentials | changes {user: 'ann' remove: SCRAM_SHA_256} |
      AlterQuotas | changes {entity {user: 'ann'} unset: 'producer_byte_rate'} | results {}
      AlterGroupSettings | group: 'billing' unset: 'share.isolation.level' |
      AlterShareOffsets | group: 'billing' positions {topic: 'orders'} | results {}
      DeleteShareOffsets | group: 'billing' topics: 'orders' | results {}
      AlterTopic | name: 'orders' partitions: 2 |
      CommitOffsets | group: 'billing' offsets {topic: 'orders'} | results {}
      CreateAcls | rules {principal: 'User:ann' host: '*' operation: READ resource: TOPIC name: 't'} |
      CreateTopics | topics {name: 'orders'} | topics {name: 'orders'}
      CreateUser | name: 'ann' password: 'hunter2' |
      Decommission | broker_id: 3 |
      DeleteAcls | filters {} |
      DeleteGroup | group: 'billing' |
      DeleteOffsets | group: 'billing' partitions {topic: 'orders'} | results {}
      DeleteRecords | topic: 'orders' |
      DeleteTopic | name: 'orders' |
      DeleteUser | name: 'ann' |
      ElectPreferred | topic: 'orders' |
      ElectUnclean | topic: 'orders' |
      ExportUsers | |
      GrantRights | user: 'ann' grants {right: ADMIN resource: CLUSTER} |
      HoldCommits | hold_ms: 1000 |
      ImportUsers | users {name: 'ann' credentials {mechanism: SCRAM_SHA_256 iterations: 4096 salt: 'hunter2' stored_key: 'hunter2.hunter2.hunter2.hunter2.' server_key: 'hunter2.hunter2.hunter2.hunter2.'}} |
      LeaveGroup | group: 'billing' members {instance_id: 'one'} | results {}
      Reassign | topic: 'orders' replicas: 1 |
      Rebalance | |
      RecoverCluster | |
      RestoreBatches | topic: 'orders' batches: 'hunter2' |
      RetirePassword | name: 'ann' |
      RevokeRights | user: 'ann' grants {right: ADMIN resource: CLUSTER} |
      Scrub | |
      SkipDamaged | topic: 'orders' |
      """;

  /** Calls that only read, and the traffic of producers and consumers. */
  private static final Set<String> UNAUDITED =
      Set.of(
          "ClusterStatus",
          "CountCommits",
          "Counts",
          "DescribeAcls",
          "DescribeCredentials",
          "DescribeCopies",
          "ReportCopies",
          "DescribeGroup",
          "DescribeProducers",
          "DescribeQuotas",
          "DescribeController",
          "DescribeGroupSettings",
          "ListGroupSettings",
          "Receive",
          "Acknowledge",
          "ShareFetch",
          "DescribeShareOffsets",
          "ListGivenUp",
          "DescribeReplicas",
          "DescribeScrub",
          "DescribeSettings",
          "Doctor",
          "ExplainAccess",
          "FetchBatches",
          "FetchOffsets",
          "Heartbeat",
          "InitProducer",
          "JoinGroup",
          "MemberHeartbeat",
          "ListGroups",
          "ListLosses",
          "ListOffsets",
          "ListUsers",
          "Metadata",
          "ReadBatches",
          "ReadLosses",
          "SyncGroup",
          "InitTransactions",
          "AddToTransaction",
          "CommitOffsetsInTransaction",
          "EndTransaction",
          "ListTransactions",
          "DescribeTransaction",
          "FindTransactionCoordinator",
          "Write");

  private static final SecuritySettings SETTINGS =
      SaslSettings.with(Map.of("super.users", "User:root"));
  private static final Caller ROOT = new Caller("10.0.0.7", 0, new Principal("root", -1));
  private static final String BY_ROOT = "{'user':'root','address':'10.0.0.7','action':";

  @RegisterExtension final LogLines log = new LogLines(AuditLog.NAME);

  private final Accounts accounts = new Accounts(SETTINGS, () -> 0);
  private final Passwords passwords = new Passwords(SETTINGS, accounts, () -> "");
  private final RecordingNode node = new RecordingNode();
  private final Guard guard = new Guard(node, accounts, passwords);

  @AfterEach
  void stop() {
    passwords.close();
  }

  @Test
  void everyCallIsAuditedOrDeclaredToBeAReadOrTraffic() {
    Set<String> audited = CHANGES.lines().map(row -> cells(row).get(0)).collect(Collectors.toSet());

    assertThat(Operations.ALL.stream().map(Operation::name))
        .as("a new call goes into CHANGES or UNAUDITED")
        .containsExactlyInAnyOrderElementsOf(Sets.symmetricDifference(audited, UNAUDITED));
  }

  @Test
  void eachChangeHasOneLineWithNoPasswordOrRecord() {
    for (String row : CHANGES.lines().toList()) {
      List<String> cells = cells(row);

      assertThat(call(ROOT, cells.get(0), cells.get(1), cells.get(2)))
          .as(row)
          .singleElement()
          .asString()
          .startsWith(BY_ROOT + "'" + cells.get(0) + "','outcome':'OK'")
          .doesNotContain("hunter2");
    }
  }

  @Test
  void readsTrialsAndMembersHaveNone() {
    UNAUDITED.forEach(name -> assertThat(call(ROOT, name, "", "")).isEmpty());
    assertThat(call(ROOT, "ElectUnclean", "dry_run: true", "")).isEmpty();
    assertThat(call(ROOT, "AlterTopic", "validate_only: true", "")).isEmpty();
    assertThat(call(ROOT, "LeaveGroup", "members {member_id: 'm'}", "")).isEmpty();
    assertThat(call(ROOT, "CommitOffsets", "member {member_id: 'm'} offsets {}", "")).isEmpty();
  }

  @Test
  void aLaterPieceOfARestoreHasALineOnlyIfItMayHideRecords() {
    assertThat(call(ROOT, "RestoreBatches", "expected_end_offset: 100", "")).isEmpty();
    assertThat(call(ROOT, "RestoreBatches", "expected_end_offset: 100 start_offset: 60", ""))
        .singleElement()
        .asString()
        .contains("'outcome':'OK'", "'start_offset':60");
  }

  @Test
  void aConsumerOutsideItsGroupSoonFallsSilentButNoResetDoes() {
    for (int offset = 1; offset <= 10; offset++) {
      assertThat(commit(ROOT, offset)).hasSize(offset <= OutsideCommits.FIRST_COMMITS ? 1 : 0);
    }

    assertThat(commit(new Caller(ROOT.host(), 50_000, ROOT.principal()), 99)).hasSize(1);
    assertThat(commit(ROOT, 0))
        .containsExactly(
            BY_ROOT
                + "'CommitOffsets','outcome':'OK','request':{'group':'g','offsets':[{'topic':'t','partition':0,'offset':0}]}}");
  }

  @Test
  void aChangeThatFailsSaysHowAndShowsNoSettingsValue() {
    String request = "set {key: 'ssl.key.password' value: 'hunter2'}";
    Map.of(
            "INVALID_CONFIG", Refusals.of(ErrorCode.INVALID_CONFIG, "not hunter2"),
            "UNKNOWN", Refusals.uncertain(ErrorCode.REQUEST_TIMED_OUT, "late"))
        .forEach(
            (outcome, refusal) -> {
              node.answers = asked -> failedFuture(new RefusedException(refusal));
              assertThat(linesOf(ROOT, AdminOperations.ALTER_CLUSTER_SETTINGS, request))
                  .containsExactly(
                      BY_ROOT
                          + "'AlterClusterSettings','outcome':'%s','request':{'set':['ssl.key.password']}}"
                              .formatted(outcome));
            });
    assertThat(call(ROOT, "DeleteOffsets", "", "results {} results {code: NON_EMPTY_GROUP}").get(0))
        .contains("'outcome':'PARTIAL'", "['NONE','NON_EMPTY_GROUP']");
  }

  @Test
  void aHugeRequestMakesAShortLine() {
    assertThat(call(ROOT, "Reassign", "replicas: 1 ".repeat(50_000), "").get(0))
        .hasSizeLessThan(2000)
        .contains(" more'");
  }

  @Test
  void aCallWithoutTheRightHasOneLine() {
    accounts.caughtUp();

    assertThat(
            call(
                new Caller("10.0.0.8", 0, Principal.ANONYMOUS),
                "DeleteTopic",
                "name: 'orders'",
                ""))
        .singleElement()
        .asString()
        .contains("ANONYMOUS", "10.0.0.8", "DeleteTopic", "TOPIC_AUTHORIZATION_FAILED", "orders");
  }

  @Test
  void aWriteThatMakesItsTopicHasALineAndTheNextHasNone() {
    accounts.settings(TestSettings.of(Map.of("broker.id", "1", "log.dirs", "d")).cluster(Map.of()));
    var missing = MetadataResponse.newBuilder();
    Refusal unknown = Refusals.unknownTopic("new");
    missing.addTopicsBuilder().setName("new").setRefusal(unknown);
    node.answers =
        asked -> {
          if (asked instanceof MetadataRequest) {
            return completedFuture(missing.build());
          }
          accounts.topic(5, "new");
          return completedFuture(ProduceResponse.getDefaultInstance());
        };

    for (int count = 0; count < 2; count++) {
      guard.produce(ROOT, ProduceRequest.newBuilder().setTopic("new").build()).join();
    }

    assertThat(log.lines()).singleElement().asString().contains("root", "AutoCreateTopic", "new");
  }

  private List<String> commit(Caller caller, long offset) {
    String request = "group: 'g' offsets {topic: 't' offset: " + offset + "}";
    return call(caller, "CommitOffsets", request, "results {}");
  }

  private List<String> call(Caller caller, String name, String request, String answer) {
    Operation<?, ?> operation =
        Operations.ALL.stream().filter(each -> each.name().equals(name)).findAny().orElseThrow();
    node.answers =
        asked ->
            completedFuture(
                asked instanceof UserChange
                    ? Done.getDefaultInstance()
                    : asked instanceof UserChanges
                        ? parse(UserResults.getDefaultInstance(), "results {}")
                        : asked instanceof DescribeSettingsRequest
                            ? DescribeSettingsResponse.getDefaultInstance()
                            : parse(operation.response(), answer));
    return linesOf(caller, operation, request);
  }

  private <Q extends Message, R extends Message> List<String> linesOf(
      Caller caller, Operation<Q, R> operation, String request) {
    log.lines().clear();
    CompletableFuture<R> answer =
        guard.call(caller, operation, parse(operation.request(), request));
    answer.exceptionally(failure -> null).join();
    return log.lines().stream().map(line -> line.replace('"', '\'')).toList();
  }

  @SuppressWarnings("unchecked") // A message's builder makes messages of its own class.
  private static <M extends Message> M parse(M empty, String text) {
    Message.Builder message = empty.newBuilderForType();
    try {
      TextFormat.merge(text, message);
    } catch (TextFormat.ParseException e) {
      throw new AssertionError(e);
    }
    return (M) message.build();
  }

  private static List<String> cells(String row) {
    return List.of(row.split(" *\\| *", -1));
  }
}
