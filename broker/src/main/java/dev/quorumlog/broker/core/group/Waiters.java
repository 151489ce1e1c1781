package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.Refusal;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The members of a classic group that wait for one kind of answer, in the order of arrival. */
final class Waiters<R> {
  private final Map<String, Reply<R>> replies = new LinkedHashMap<>();
  private final Function<String, Member> resume;

  /** {@code resume} is given the id of each member that is about to be answered with the rest. */
  Waiters(Function<String, Member> resume) {
    this.resume = resume;
  }

  Set<String> ids() {
    return replies.keySet();
  }

  boolean has(Member member) {
    return replies.containsKey(member.id());
  }

  /** A member waits with its latest call only. */
  void add(Member member, Reply<R> reply) {
    refuseIfAny(replies.put(member.id(), reply), Group.REBALANCING);
  }

  void refuse(Member member, Refusal refusal) {
    refuseIfAny(replies.remove(member.id()), refusal);
  }

  void answerAll(Function<Member, R> answer) {
    endAll((member, reply) -> reply.done(answer.apply(member)));
  }

  void refuseAll(Refusal refusal) {
    endAll((member, reply) -> reply.refuse(refusal));
  }

  private void endAll(BiConsumer<Member, Reply<R>> end) {
    Map<String, Reply<R>> all = new LinkedHashMap<>(replies);
    replies.clear();
    all.forEach((id, reply) -> end.accept(resume.apply(id), reply));
  }

  private static void refuseIfAny(@Nullable Reply<?> waiting, Refusal refusal) {
    if (waiting != null) {
      waiting.refuse(refusal);
    }
  }
}
