package dev.quorumlog.it.format;

import static dev.quorumlog.it.format.Format3Writer.LEDGER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Iterables;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaEntity;
import dev.quorumlog.v1.Setting;
import java.util.List;
import java.util.Map;

/** Compares what a cluster serves with what {@link Format3Writer} wrote. */
final class Format3Checks implements AutoCloseable {
  private final Cluster cluster;
  private final Admin admin;

  Format3Checks(Cluster cluster) {
    this.cluster = cluster;
    admin = Admin.create(Format3Writer.connection(cluster));
  }

  /** What a backup keeps. */
  void assertRestored() {
    assertAccess();
    assertLedger("committed");
    assertThat(ledger(Isolation.READ_UNCOMMITTED)).containsExactly("committed", "aborted", "open");
    var queue = DescribeShareOffsetsRequest.newBuilder().setGroup("workers").build();
    var progress = Iterables.getOnlyElement(admin.describeShareOffsets(queue).getPartitionsList());
    assertThat(progress.getPosition().getStartOffset()).isEqualTo(1);
    var standing = DescribeGroupSettingsRequest.newBuilder().setGroup("standing").build();
    assertThat(admin.describeGroupSettings(standing).getSettingsList())
        .extracting(Setting::getName, Setting::getValue)
        .contains(tuple("consumer.session.timeout.ms", "3600000"));
  }

  /** What data directories keep. */
  void assertWhole() {
    assertRestored();
    assertMember("standing", GroupType.GROUP_TYPE_CONSUMER, "till-1");
    assertMember("classic", GroupType.GROUP_TYPE_CLASSIC, "till-2");
    var request = ListGivenUpRequest.newBuilder().setGroup("workers").setTopic("jobs").build();
    assertThat(admin.listGivenUp(request).getRunsList())
        .extracting(run -> run.getOffsets().getFirstOffset(), GivenUp::getCause)
        .containsExactly(tuple(3L, GivenUp.Cause.REJECTED));
  }

  /**
   * The open transaction may have timed out by the day of the test. If not, its successor ends it,
   * and a coordinator that had forgotten it would leave the partition's readers stuck behind it.
   */
  void assertWorkGoesOn() {
    try (Producer producer = Format3Writer.bookkeeper(cluster)) {
      producer.beginTransaction();
      producer.send(ProducerRecord.ofText(LEDGER.topic(), null, "later")).join();
      producer.commitTransaction();
    }
    assertLedger("committed", "later");
    try (ShareConsumer worker = Format3Writer.worker(cluster)) {
      assertThat(Format3Writer.take(worker, 2))
          .extracting(job -> job.record().offset(), SharedRecord::deliveryCount)
          .containsExactly(tuple(1L, 2), tuple(4L, 1));
    }
  }

  @Override
  public void close() {
    admin.close();
  }

  private void assertAccess() {
    assertThat(admin.access().describeAcls(AclFilter.getDefaultInstance()).getRulesList())
        .filteredOn(rule -> rule.getPrincipal().equals("User:bob"))
        .extracting(
            AclRule::getDeny,
            AclRule::getOperation,
            AclRule::getName,
            AclRule::getPrefix,
            AclRule::getHost)
        .containsExactlyInAnyOrder(
            tuple(false, AclRule.Operation.WRITE, "led", true, "*"),
            tuple(true, AclRule.Operation.WRITE, "ledger", false, "10.0.0.0/8"));
    assertThat(admin.describeQuotas().getQuotasList())
        .extracting(Quota::getEntity, Quota::getLimitsMap)
        .containsExactlyInAnyOrder(
            tuple(
                QuotaEntity.newBuilder().setUser("bob").setClientId("till").build(),
                Map.of("producer_byte_rate", 1000.0, "consumer_byte_rate", 2000.0)),
            tuple(
                QuotaEntity.newBuilder().setAddress("10.0.0.7").build(),
                Map.of("connection_creation_rate", 3.0)));
  }

  private void assertLedger(String... committed) {
    Patience.await("the committed records")
        .untilAsserted(
            () -> assertThat(ledger(Isolation.READ_COMMITTED)).containsExactly(committed));
    assertThat(
            admin
                .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup("audit").build())
                .getOffsetsList())
        .extracting(CommittedOffset::getOffset)
        .containsExactly(1L);
  }

  private List<String> ledger(Isolation isolation) {
    var request = FetchRequest.newBuilder().setTopic(LEDGER.topic()).setIsolation(isolation);
    return cluster.leader(LEDGER.topic(), 0).log().fetch(request.build()).getRecordsList().stream()
        .map(record -> record.getValue().toStringUtf8())
        .toList();
  }

  private void assertMember(String group, GroupType type, String instance) {
    DescribeGroupResponse described =
        admin.describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
    assertThat(described.getType()).isEqualTo(type);
    assertThat(described.getMembersList())
        .extracting(GroupMember::getInstanceId)
        .containsExactly(instance);
  }
}
