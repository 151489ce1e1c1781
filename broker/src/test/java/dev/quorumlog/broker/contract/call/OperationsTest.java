package dev.quorumlog.broker.contract.call;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class OperationsTest {
  @Test
  void aNodeThatLacksAHandlerDoesNotStart() {
    var handlers = new Handlers();
    Operations.BY_NAME.values().stream()
        .filter(operation -> !operation.equals(AdminOperations.SCRUB))
        .forEach(operation -> handlers.on(operation, (request, reply) -> {}));

    assertThatThrownBy(handlers::requireComplete).hasMessage("Scrub has no handler");
  }

  @Test
  void theCallsThatMustNotStartLateAreThese() {
    assertThat(Operations.BY_NAME.values())
        .filteredOn(Operation::harmfulIfLate)
        .extracting(Operation::name)
        .containsExactlyInAnyOrder(
            "AlterClusterSettings",
            "AlterQuotas",
            "AlterGroupSettings",
            "AlterShareOffsets",
            "DeleteShareOffsets",
            "AlterTopic",
            "CommitOffsets",
            "CreateTopics",
            "DecideUser",
            "DecideUsers",
            "Decommission",
            "DeleteGroup",
            "DeleteOffsets",
            "DeleteRecordsHere",
            "DeleteTopic",
            "ElectUnclean",
            "JoinGroup",
            "AbortTransaction",
            "CommitOffsetsInTransaction",
            "InitTransactions",
            "LeaveGroup",
            "MemberHeartbeat",
            "Reassign",
            "Rebalance",
            "RecoverGroups",
            "RestoreBatchesHere",
            "SeizeController",
            "SkipDamagedHere",
            "Write");
  }
}
