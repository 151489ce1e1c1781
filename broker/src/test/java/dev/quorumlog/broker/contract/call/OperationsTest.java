package dev.quorumlog.broker.contract.call;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class OperationsTest {
  @Test
  void theCallsThatMustNotStartLateAreThese() {
    assertThat(Operations.BY_NAME.values())
        .filteredOn(Operation::harmfulIfLate)
        .extracting(Operation::name)
        .containsExactlyInAnyOrder(
            "AlterClusterSettings",
            "AlterTopic",
            "CommitOffsets",
            "CreateTopics",
            "DecideUser",
            "Decommission",
            "DeleteGroup",
            "DeleteOffsets",
            "DeleteRecordsHere",
            "DeleteTopic",
            "ElectUnclean",
            "JoinGroup",
            "LeaveGroup",
            "Reassign",
            "Rebalance",
            "RecoverGroups",
            "RestoreBatchesHere",
            "SeizeController",
            "SkipDamagedHere",
            "Write");
  }
}
