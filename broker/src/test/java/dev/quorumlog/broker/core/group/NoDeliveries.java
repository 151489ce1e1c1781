package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import java.util.List;

/** For coordinators whose share groups read nothing. */
final class NoDeliveries implements DeliveryState {
  @Override
  public void apply(Row row) {
    throw new AssertionError("nothing writes " + row.key());
  }

  @Override
  public Leading lead(Term term, CoordinatorCalls calls, ShareMembers members) {
    return group -> List.of();
  }
}
