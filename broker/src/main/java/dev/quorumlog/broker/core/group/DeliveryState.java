package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import java.util.List;

/** What share groups have done with their records. It lives in rows beside the groups' own. */
public interface DeliveryState {
  String PREFIX = "q/";

  /** Takes in a row with that prefix, on every replica. */
  void apply(Row row);

  /** Adds its rules to a term. */
  Leading lead(Term term, CoordinatorCalls calls, ShareMembers members);

  /** The state, for one term. */
  interface Leading {
    /** Forgets a group that is being deleted, and gives the rows that go with it. */
    List<Row> forget(String group);
  }
}
