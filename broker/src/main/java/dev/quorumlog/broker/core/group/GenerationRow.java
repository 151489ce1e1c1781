package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredGroup;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes a classic group's row, and says when a write that failed is to be made again. */
final class GenerationRow {
  private static final int RETRY_MILLIS = 1_000;

  private final String group;
  private final GroupContext context;
  private final Term term;
  private final LongConsumer wakeBy;

  /** Removals of the rows that another type of group has left, until a write has made them. */
  private List<Row> leftovers = List.of();

  private long retryMillis = Long.MAX_VALUE;

  GenerationRow(String group, GroupContext context, Term term, LongConsumer wakeBy) {
    this.group = group;
    this.context = context;
    this.term = term;
    this.wakeBy = wakeBy;
  }

  long retryMillis() {
    return retryMillis;
  }

  void supersede(List<Row> removals) {
    leftovers = removals.stream().filter(row -> AssignedMember.isKey(row.key())).toList();
  }

  List<Row> removal() {
    return withLeftovers(null);
  }

  void write(Generation generation, boolean rebalancing, Reply<Long> reply) {
    retryMillis = Long.MAX_VALUE;
    term.write(
        withLeftovers(generation.stored(rebalancing, context.hasFormat(2))),
        Reply.of(
            index -> {
              leftovers = List.of();
              reply.done(index);
            },
            refusal -> {
              retryMillis = context.nowMillis() + RETRY_MILLIS;
              wakeBy.accept(retryMillis);
              reply.refuse(refusal);
            }));
  }

  private List<Row> withLeftovers(@Nullable StoredGroup value) {
    return Stream.concat(leftovers.stream(), Stream.of(GroupRows.groupRow(group, value))).toList();
  }
}
