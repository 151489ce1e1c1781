package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.LongConsumer;
import java.util.function.Predicate;

/**
 * The rebalances of one group, as its coordinator runs them.
 *
 * <p>The group here runs ahead of its row, but no member hears of a generation, a static member's
 * new id or an assignment before the row holds it. So the next coordinator never issues a
 * generation twice, and never gives a partition to two members.
 */
final class Group implements LiveGroup {
  static final Refusal REBALANCING =
      Refusals.of(ErrorCode.REBALANCE_IN_PROGRESS, "The group is rebalancing. Join again.");

  private final String name;
  private final Generation generation;
  private final Members members;
  private final GroupContext context;
  private final GenerationRow row;

  /** Has {@link #wake} called at a time or before. */
  private final LongConsumer wakeBy;

  private final Waiters<JoinGroupResponse> joining = new Waiters<>(this::resume);
  private final Waiters<SyncGroupResponse> syncing = new Waiters<>(this::resume);
  private final SortedSet<String> yetToSync = new TreeSet<>();

  private GroupState state;

  /** When those who have not joined, or not synced, are left behind. */
  private long deadlineMillis;

  /** A group that was empty waits until then for more members. */
  private long gatherUntilMillis = Long.MIN_VALUE;

  /** Rises with every change that a write in flight does not hold. */
  private long revision;

  private long reservedRevision = -1;
  private boolean reserving;
  private boolean assigning;
  private boolean retired;

  Group(
      String name,
      Generation generation,
      boolean rebalancing,
      GroupContext context,
      Term term,
      LongConsumer wakeBy) {
    this.name = name;
    this.generation = generation;
    this.context = context;
    row = new GenerationRow(name, context, term, wakeBy);
    this.wakeBy = wakeBy;
    members = generation.members;
    state = members.isEmpty() ? GroupState.EMPTY : GroupState.STABLE;
    if (rebalancing && !members.isEmpty()) {
      state = GroupState.PREPARING;
      generation.reservedNumber++;
      deadlineMillis = now() + members.rebalanceTimeoutMillis();
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public GroupState state() {
    return state;
  }

  Members members() {
    return members;
  }

  Generation generation() {
    return generation;
  }

  @Override
  public long revision() {
    return revision;
  }

  @Override
  public GroupType type() {
    return GroupType.GROUP_TYPE_CLASSIC;
  }

  @Override
  public String protocolType() {
    return generation.protocolType;
  }

  @Override
  public int size() {
    return members.size();
  }

  @Override
  public boolean isEmptySince(long logMillis) {
    return state == GroupState.EMPTY
        && members.pendingCount() == 0
        && generation.emptySinceMillis <= logMillis;
  }

  @Override
  public void describe(DescribeGroupResponse.Builder answer) {
    generation.describe(answer, state == GroupState.STABLE);
  }

  @Override
  public Optional<SortedSet<String>> subscribedTopics() {
    return generation.subscribedTopics();
  }

  @Override
  public StoredMember checkCommit(
      MemberIdentity identity, List<CommittedOffset> offsets, boolean transactional) {
    Member member = require(identity);
    if (state == GroupState.COMPLETING && !transactional) {
      throw new RefusedException(REBALANCING);
    }
    member.heardAt(now());
    return member.stored();
  }

  @Override
  public void removeIf(Predicate<StoredMember> leaves) {
    remove(members.all().stream().filter(member -> leaves.test(member.stored())).toList());
  }

  @Override
  public List<Row> removal() {
    return row.removal();
  }

  /** Stores this group in place of another type of group, whose rows these changes remove. */
  void supersede(List<Row> rows) {
    row.supersede(rows);
    saveEventually();
  }

  /** The last coordinator may have announced a reserved generation. It had no assignments yet. */
  int highestGeneration() {
    return state == GroupState.PREPARING ? generation.reservedNumber - 1 : generation.number;
  }

  /** The member of the current generation that a caller claims to be, or a refusal. */
  Member require(MemberIdentity identity) {
    return generation.require(identity, highestGeneration());
  }

  void addPending(String memberId, int sessionMillis) {
    members.addPending(memberId, now() + sessionMillis);
    wakeBy.accept(now() + sessionMillis);
  }

  /** Adds or updates a member, which waits for the next generation. */
  void rebalanceWith(Member member, String type, Reply<JoinGroupResponse> reply) {
    boolean isNew = members.find(member.id()) == null;
    boolean gathering = state == GroupState.EMPTY || now() < gatherUntilMillis;
    generation.protocolType = type;
    members.removePending(member.id());
    members.put(member);
    revision++;
    joining.add(member, reply);
    prepare();
    if (isNew && gathering) {
      int delayMillis = context.settings().groupInitialRebalanceDelayMillis();
      gatherUntilMillis = Math.min(now() + delayMillis, deadlineMillis);
      wakeBy.accept(gatherUntilMillis);
    }
    advance();
  }

  /** Gives a static member's place to its new process, and fences the old one. */
  void replace(Member old, Member successor) {
    boolean led = generation.isLeader(old);
    drop(old, Members.fenced(old.stored().getInstanceId()).refusal());
    members.put(successor);
    if (led) {
      generation.leaderId = successor.id();
    }
    wakeBy.accept(successor.sessionEndsMillis());
  }

  /** Removes members, and rebalances the rest. */
  void remove(List<Member> leaving) {
    if (!leaving.isEmpty()) {
      boolean settled = state != GroupState.PREPARING;
      leaving.forEach(member -> drop(member, Members.unknown(member.id()).refusal()));
      prepare();
      // Else the next coordinator would wait a whole session for those who have left.
      if (settled && !members.isEmpty()) {
        saveEventually();
      }
    }
    advance();
  }

  /** Answers with the member's assignment, once the leader's assignments are stored. */
  void sync(Member member, Map<String, ByteString> assignments, Reply<SyncGroupResponse> reply) {
    yetToSync.remove(member.id());
    member.heardAt(now());
    if (state == GroupState.STABLE) {
      reply.done(generation.syncAnswer(member));
      return;
    }
    syncing.add(member, reply);
    if (generation.isLeader(member) && !assigning) {
      assign(assignments);
    }
  }

  @Override
  public void wake() {
    long now = now();
    wakeBy.accept(members.expirePending(now));
    if (row.retryMillis() <= now) {
      saveEventually();
    }
    boolean late = deadlineMillis <= now;
    remove(
        members.all().stream()
            .filter(
                member ->
                    (member.sessionEndsMillis() <= now && !isWaiting(member))
                        || (late && yetToSync.contains(member.id())))
            .toList());
    long next = row.retryMillis();
    for (Member member : members.all()) {
      next = isWaiting(member) ? next : Math.min(next, member.sessionEndsMillis());
    }
    next = deadlineMillis > now ? Math.min(next, deadlineMillis) : next;
    wakeBy.accept(gatherUntilMillis > now ? Math.min(next, gatherUntilMillis) : next);
  }

  @Override
  public void retire(Refusal refusal) {
    retired = true;
    joining.refuseAll(refusal);
    syncing.refuseAll(refusal);
    members.all().forEach(member -> drop(member, refusal));
    members.expirePending(Long.MAX_VALUE);
  }

  void save(Reply<Long> reply) {
    row.write(generation, state != GroupState.STABLE && state != GroupState.EMPTY, reply);
  }

  /** For a change that nobody waits on. A write that fails is made again. */
  private void saveEventually() {
    save(Reply.ignored());
  }

  private void prepare() {
    if (state == GroupState.PREPARING) {
      return;
    }
    state = GroupState.PREPARING;
    generation.reservedNumber++;
    revision++;
    assigning = false;
    yetToSync.clear();
    restartDeadline();
    syncing.refuseAll(REBALANCING);
  }

  /** Starts the next generation if everyone has joined, or the time for it is up. */
  private void advance() {
    if (state != GroupState.PREPARING || retired) {
      return;
    }
    boolean late = deadlineMillis <= now();
    if (late) {
      // A static member keeps its place until its session ends.
      members.all().stream()
          .filter(member -> !member.isStatic() && !joining.has(member))
          .forEach(member -> drop(member, Members.unknown(member.id()).refusal()));
    }
    boolean gathered =
        joining.ids().size() == members.size()
            && members.pendingCount() == 0
            && gatherUntilMillis <= now();
    if (members.isEmpty()) {
      becomeEmpty();
    } else if (late && joining.ids().isEmpty()) {
      restartDeadline();
    } else if (late || gathered) {
      if (reservedRevision == revision) {
        announce();
      } else if (!reserving) {
        reserve();
      }
    }
  }

  private void reserve() {
    long saved = revision;
    reserving = true;
    save(
        Reply.of(
            index -> {
              reserving = false;
              reservedRevision = saved;
              advance();
            },
            refusal -> {
              reserving = false;
              restartDeadline();
              joining.refuseAll(refusal);
            }));
  }

  private void announce() {
    state = GroupState.COMPLETING;
    generation.start(joining.ids());
    yetToSync.addAll(joining.ids());
    restartDeadline();
    joining.answerAll(member -> generation.joinAnswer(member).build());
  }

  private void assign(Map<String, ByteString> assignments) {
    assigning = true;
    for (Member member : members.all()) {
      members.put(member.assigned(assignments.getOrDefault(member.id(), ByteString.EMPTY)));
    }
    long saved = revision;
    row.write(
        generation,
        false,
        Reply.of(
            index -> {
              if (revision == saved) {
                state = GroupState.STABLE;
                syncing.answerAll(generation::syncAnswer);
              }
            },
            refusal -> {
              if (revision == saved) {
                syncing.refuseAll(refusal);
                prepare();
              }
            }));
  }

  private void becomeEmpty() {
    state = GroupState.EMPTY;
    generation.startEmpty(context.stampMillis());
    gatherUntilMillis = Long.MIN_VALUE;
    saveEventually();
  }

  private void drop(Member member, Refusal refusal) {
    members.remove(member.id());
    yetToSync.remove(member.id());
    revision++;
    joining.refuse(member, refusal);
    syncing.refuse(member, refusal);
  }

  /** A member cannot heartbeat while it waits, so its session starts again with the answer. */
  private Member resume(String memberId) {
    Member member = members.require(memberId, null);
    member.heardAt(now());
    wakeBy.accept(member.sessionEndsMillis());
    return member;
  }

  private boolean isWaiting(Member member) {
    return joining.has(member) || syncing.has(member);
  }

  private void restartDeadline() {
    deadlineMillis = now() + members.rebalanceTimeoutMillis();
    wakeBy.accept(deadlineMillis);
  }

  private long now() {
    return context.nowMillis();
  }
}
