package dev.quorumlog.broker.core.coordinator;

import static dev.quorumlog.v1.ErrorCode.COORDINATOR_NOT_AVAILABLE;
import static dev.quorumlog.v1.ErrorCode.INVALID_REQUEST;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.NOT_COORDINATOR;
import static dev.quorumlog.v1.ErrorCode.NOT_ENOUGH_REPLICAS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The runtime, under the smallest coordinator there is: a map from keys to numbers. */
class CoordinatorRuntimeTest {
  /** A write of this number needs metadata. */
  private static final long NEEDS_METADATA = 1_000;

  private final FakeTable table = new FakeTable();
  private final SortedMap<String, Long> state = new TreeMap<>();
  private final List<Reply<Long>> refreshes = new ArrayList<>();
  private final List<String> events = new ArrayList<>();
  private final CoordinatorRuntime runtime =
      new CoordinatorRuntime(
          rows -> rows.forEach(row -> state.put(row.key(), numberIn(row))),
          CoordinatorErrors.forClients("key", "partition"),
          () -> this.now,
          this::lead);
  private Term term;
  private long now;

  @BeforeEach
  void load() {
    table.loadInto(runtime);
  }

  @Test
  void onlyApplyingARowChangesTheStateAndTheAnswerFollows() {
    var write = write("a", 1);
    assertThat(state).isEmpty();
    assertThat(write.isPending()).isTrue();

    settle();
    assertThat(state).containsEntry("a", 1L);
    assertThat(events).containsExactly("applied a");
    assertThat(write.error()).isEqualTo(NONE);
  }

  @Test
  void noAnswerOrRefusalLeavesWithoutProofOfLeadership() {
    var read = call(GroupOperations.FETCH_OFFSETS, FetchOffsetsRequest.getDefaultInstance());
    refreshes.remove(0).done(0L);
    var answers =
        List.of(
            read,
            write("a", -1),
            write("a", 0),
            call(GroupOperations.HEARTBEAT, HeartbeatRequest.getDefaultInstance()));
    assertThat(answers).allMatch(Answer::isPending);

    settle();
    assertThat(answers)
        .extracting(Answer::error)
        .containsExactly(NONE, INVALID_REQUEST, NONE, NONE);
    assertThat(table.writes).isZero();
  }

  @Test
  void aWriteThatWaitsForMetadataHoldsBackOnlyThoseOfItsKey() {
    write("a", NEEDS_METADATA);
    write("a", 2);
    write("b", 3);
    settle();
    assertThat(state).containsOnlyKeys("b");

    pass(MetadataCatchUp.PATIENCE_MILLIS);
    settle();
    assertThat(state).containsEntry("a", 2L);
  }

  @Test
  void theEndOfATermRefusesWhatWaitsAndDropsItsTimers() {
    var held = write("a", NEEDS_METADATA);
    term.schedule("t", 10, () -> events.add("timer"));

    runtime.resign();
    assertThat(held.error()).isEqualTo(NOT_COORDINATOR);
    assertThat(write("a", 1).error()).isEqualTo(NOT_COORDINATOR);
    runtime.lead(table);
    pass(100);
    assertThat(events).containsExactly("ended");
  }

  @Test
  void aKeyKeepsItsEarliestTimerAndATimerSetForNowWaitsATick() {
    term.schedule("t", 300, () -> events.add("replaced"));
    term.schedule("t", 100, () -> term.schedule("t", now, () -> events.add("again")));
    term.schedule("t", 200, () -> events.add("ignored"));

    pass(100);
    assertThat(events).isEmpty();
    pass(1_000);
    assertThat(events).containsExactly("again");
  }

  @Test
  void aWriteThatIsRefusedAsBusyHidesNoPendingOne() {
    write("a", 1);
    for (int call = 1; call < Term.MAX_WAITING_CALLS; call++) {
      term.confirm(new Answer<>());
    }

    assertThat(write("a", 2).refusal()).isEqualTo(term.errors.busy());
    assertThat(numberIn(term.pending("a"))).isEqualTo(1);
    settle();
    assertThat(write("a", 3).isPending()).isTrue();
  }

  @Test
  void aWriteThatTheTableRefusesHidesNoPendingOne() {
    write("a", 1);
    var refused = write("a", 2);
    table.refuseNewest(NOT_ENOUGH_REPLICAS);

    assertThat(refused.error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
    assertThat(numberIn(term.pending("a"))).isEqualTo(1);
  }

  @Test
  void theLatestRowIsKnownUntilTheLastWriteOfItsKeyEnds() {
    write("a", 1);
    write("a", 2);

    table.finishOne();
    assertThat(numberIn(term.pending("a"))).isEqualTo(2);
    table.finishOne();
    assertThat(term.pending("a")).isNull();
    assertThat(term.pendingKeys("a")).isEmpty();
  }

  @Test
  void pastTheLimitOfWaitingBytesAWriteIsRefusedButAProofIsNot() {
    term.tryWrite(List.of(new Row("a", ByteString.copyFrom(new byte[Term.MAX_WAITING_BYTES]))));

    assertThat(write("b", 1).error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
    assertThat(write("b", 0).isPending()).isTrue();
  }

  private void lead(Term started) {
    term = started;
    term.onApplied(row -> events.add("applied " + row.key()));
    term.onEnd(() -> events.add("ended"));
    new CoordinatorCalls(term, refreshes::add)
        .on(
            GroupOperations.HEARTBEAT,
            (request, reply) -> reply.done(HeartbeatResponse.getDefaultInstance()))
        .onRead(
            GroupOperations.FETCH_OFFSETS,
            (request, current) -> FetchOffsetsResponse.getDefaultInstance())
        .onWrite(
            GroupOperations.COMMIT_OFFSETS,
            request -> request.getSequence() == NEEDS_METADATA,
            (request, current) -> put(request.getGroup(), request.getSequence()));
  }

  /** Refuses a negative number, and has nothing to write for 0. */
  private static Result<CommitOffsetsResponse> put(String key, long number) {
    if (number < 0) {
      throw new RefusedException(INVALID_REQUEST, "It is negative.");
    }
    Row row = new Row(key, ByteString.copyFromUtf8(Long.toString(number)));
    return new Result<>(
        number == 0 ? List.of() : List.of(row), CommitOffsetsResponse.getDefaultInstance());
  }

  private static long numberIn(Row row) {
    return Long.parseLong(row.value().toStringUtf8());
  }

  private Answer<CommitOffsetsResponse> write(String key, long number) {
    return call(
        GroupOperations.COMMIT_OFFSETS,
        CommitOffsetsRequest.newBuilder().setGroup(key).setSequence(number).build());
  }

  private <Q extends Message, R extends Message> Answer<R> call(
      Operation<Q, R> operation, Q request) {
    Answer<R> answer = new Answer<>();
    runtime.handle(operation, request, answer);
    return answer;
  }

  private void pass(long millis) {
    now += millis;
    runtime.tick();
  }

  private void settle() {
    boolean more = true;
    while (more) {
      more = table.finishOne();
    }
  }
}
