package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BiConsumer;

/**
 * The rebalances of one group, as its coordinator runs them.
 *
 * <p>The group here runs ahead of its row, but no member hears of a generation, a static member's
 * new id or an assignment before the row holds it. So the next coordinator never issues a
 * generation twice, and never gives a partition to two members.
 */
final class Group {
  static final Refusal REBALANCING =
      Refusals.of(ErrorCode.REBALANCE_IN_PROGRESS, "The group is rebalancing. Join again.");
  private static final int SAVE_RETRY_MILLIS = 1_000;

  /** What a group needs from the coordinator. */
  interface Host {
    CoordinatorContext context();

    Ledger ledger();

    /** Calls {@link #wake} at this time or before. */
    void wakeBy(Group group, long millis);

    void grewBy(long bytes);
  }

  private final String name;
  private final Host host;
  private final Roster roster;
  private final Map<String, Reply<JoinGroupResponse>> joining = new LinkedHashMap<>();
  private final Map<String, Reply<SyncGroupResponse>> syncing = new LinkedHashMap<>();
  private final SortedSet<String> yetToSync = new TreeSet<>();

  private GroupState state;
  private String protocolType;
  private String protocolName;
  private String leaderId;
  private int generation;
  private int reservedGeneration;
  private long emptySinceMillis;

  /** When those who have not joined, or not synced, are left behind. */
  private long deadlineMillis;

  /** A group that was empty waits until then for more members. */
  private long gatherUntilMillis = Long.MIN_VALUE;

  /** Rises with every change that a write in flight does not hold. */
  private long revision;

  private long reservedRevision = -1;
  private boolean reserving;
  private boolean assigning;
  private long saveAgainMillis = Long.MAX_VALUE;

  Group(String name, StoredGroup stored, Host host) {
    this.name = name;
    this.host = host;
    roster = new Roster(host::grewBy);
    stored.getMembersList().forEach(member -> roster.put(new Member(member, now())));
    protocolType = stored.getProtocolType();
    protocolName = stored.getProtocolName();
    leaderId = stored.getLeaderId();
    generation = stored.getGeneration();
    reservedGeneration = stored.getReservedGeneration();
    emptySinceMillis = stored.getEmptySinceMs();
    state = roster.isEmpty() ? GroupState.EMPTY : GroupState.STABLE;
    if (stored.getRebalancing() && !roster.isEmpty()) {
      state = GroupState.PREPARING;
      reservedGeneration++;
      deadlineMillis = now() + roster.rebalanceTimeoutMillis();
    }
  }

  String name() {
    return name;
  }

  GroupState state() {
    return state;
  }

  Roster roster() {
    return roster;
  }

  String protocolType() {
    return protocolType;
  }

  String protocolName() {
    return protocolName;
  }

  int generation() {
    return generation;
  }

  long emptySinceMillis() {
    return emptySinceMillis;
  }

  long revision() {
    return revision;
  }

  boolean isLeader(Member member) {
    return member.id().equals(leaderId);
  }

  /** The member of the current generation that a caller claims to be, or a refusal. */
  Member require(MemberIdentity identity) {
    Member member =
        roster.require(
            identity.getMemberId(), identity.hasInstanceId() ? identity.getInstanceId() : null);
    // The last coordinator may have announced a reserved generation. It had no assignments yet.
    int highest = state == GroupState.PREPARING ? reservedGeneration - 1 : generation;
    if (identity.getGeneration() < generation || identity.getGeneration() > highest) {
      throw new RefusedException(
          ErrorCode.ILLEGAL_GENERATION,
          "The group is at generation %d, not %d. Join again."
              .formatted(generation, identity.getGeneration()));
    }
    return member;
  }

  void invite(String memberId, int sessionMillis) {
    roster.invite(memberId, now() + sessionMillis);
    host.wakeBy(this, now() + sessionMillis);
  }

  /** Adds or updates a member, which waits for the next generation. */
  void rebalanceWith(Member member, String type, Reply<JoinGroupResponse> reply) {
    boolean isNew = roster.find(member.id()) == null;
    boolean gathering = state == GroupState.EMPTY || now() < gatherUntilMillis;
    protocolType = type;
    roster.withdraw(member.id());
    roster.put(member);
    revision++;
    Reply<JoinGroupResponse> superseded = joining.put(member.id(), reply);
    if (superseded != null) {
      superseded.refuse(REBALANCING);
    }
    prepare();
    if (isNew && gathering) {
      int delayMillis = host.context().settings().groupInitialRebalanceDelayMillis();
      gatherUntilMillis = Math.min(now() + delayMillis, deadlineMillis);
      host.wakeBy(this, gatherUntilMillis);
    }
    advance();
  }

  /** Gives a static member's place to its new process, and fences the old one. */
  void replace(Member old, Member successor) {
    boolean led = isLeader(old);
    drop(old, Roster.fenced(old.stored().getInstanceId()).refusal());
    roster.put(successor);
    if (led) {
      leaderId = successor.id();
    }
    host.wakeBy(this, successor.sessionEndsMillis());
  }

  /** Removes members, and rebalances the rest. */
  void remove(List<Member> leaving) {
    if (!leaving.isEmpty()) {
      boolean settled = state != GroupState.PREPARING;
      leaving.forEach(member -> drop(member, Roster.unknown(member.id()).refusal()));
      prepare();
      // Else the next coordinator would wait a whole session for those who have left.
      if (settled && !roster.isEmpty()) {
        saveEventually();
      }
    }
    advance();
  }

  JoinGroupResponse.Builder joinAnswer(Member member) {
    JoinGroupResponse.Builder answer =
        JoinGroupResponse.newBuilder()
            .setMemberId(member.id())
            .setGeneration(generation)
            .setProtocolType(protocolType)
            .setProtocolName(protocolName)
            .setLeaderId(leaderId);
    if (isLeader(member)) {
      roster.members().forEach(each -> answer.addMembers(each.describe(protocolName)));
    }
    return answer;
  }

  /** Answers with the member's assignment, once the leader's assignments are stored. */
  void sync(Member member, Map<String, ByteString> assignments, Reply<SyncGroupResponse> reply) {
    yetToSync.remove(member.id());
    member.heardAt(now());
    if (state == GroupState.STABLE) {
      reply.done(syncAnswer(member));
      return;
    }
    Reply<SyncGroupResponse> superseded = syncing.put(member.id(), reply);
    if (superseded != null) {
      superseded.refuse(REBALANCING);
    }
    if (isLeader(member) && !assigning) {
      assign(assignments);
    }
  }

  /** Acts on whatever is due, and asks to be woken for the next thing. */
  void wake() {
    long now = now();
    host.wakeBy(this, roster.expireInvitations(now));
    if (saveAgainMillis <= now) {
      saveEventually();
    }
    boolean late = deadlineMillis <= now;
    remove(
        roster.members().stream()
            .filter(
                member ->
                    (member.sessionEndsMillis() <= now && !isWaiting(member))
                        || (late && yetToSync.contains(member.id())))
            .toList());
    long next = saveAgainMillis;
    for (Member member : roster.members()) {
      next = isWaiting(member) ? next : Math.min(next, member.sessionEndsMillis());
    }
    next = deadlineMillis > now ? Math.min(next, deadlineMillis) : next;
    host.wakeBy(this, gatherUntilMillis > now ? Math.min(next, gatherUntilMillis) : next);
  }

  void refuseWaiting(Refusal refusal) {
    answerAll(joining, (member, reply) -> reply.refuse(refusal));
    answerAll(syncing, (member, reply) -> reply.refuse(refusal));
  }

  void save(Reply<Long> reply) {
    save(state != GroupState.STABLE && state != GroupState.EMPTY, reply);
  }

  private void save(boolean rebalancing, Reply<Long> reply) {
    StoredGroup.Builder stored =
        StoredGroup.newBuilder()
            .setVersion(GroupRows.VERSION)
            .setGeneration(generation)
            .setReservedGeneration(reservedGeneration)
            .setRebalancing(rebalancing)
            .setProtocolType(protocolType)
            .setProtocolName(protocolName)
            .setLeaderId(leaderId)
            .setEmptySinceMs(emptySinceMillis);
    roster.members().forEach(member -> stored.addMembers(member.stored()));
    saveAgainMillis = Long.MAX_VALUE;
    host.ledger()
        .write(
            GroupRows.groupRow(name, stored.build()),
            Reply.of(
                reply::done,
                refusal -> {
                  saveAgainMillis = now() + SAVE_RETRY_MILLIS;
                  host.wakeBy(this, saveAgainMillis);
                  reply.refuse(refusal);
                }));
  }

  /** For a change that nobody waits on. A write that fails is made again. */
  private void saveEventually() {
    save(Reply.of(index -> {}, refusal -> {}));
  }

  private void prepare() {
    if (state == GroupState.PREPARING) {
      return;
    }
    state = GroupState.PREPARING;
    reservedGeneration++;
    revision++;
    assigning = false;
    yetToSync.clear();
    restartDeadline();
    answerAll(syncing, (member, reply) -> reply.refuse(REBALANCING));
  }

  /** Starts the next generation if everyone has joined, or the time for it is up. */
  private void advance() {
    if (state != GroupState.PREPARING) {
      return;
    }
    boolean late = deadlineMillis <= now();
    if (late) {
      // A static member keeps its place until its session ends.
      roster.members().stream()
          .filter(member -> !member.isStatic() && !joining.containsKey(member.id()))
          .forEach(member -> drop(member, Roster.unknown(member.id()).refusal()));
    }
    boolean gathered =
        joining.size() == roster.size() && roster.invitations() == 0 && gatherUntilMillis <= now();
    if (roster.isEmpty()) {
      becomeEmpty();
    } else if (late && joining.isEmpty()) {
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
              answerAll(joining, (member, reply) -> reply.refuse(refusal));
            }));
  }

  private void announce() {
    state = GroupState.COMPLETING;
    generation = reservedGeneration;
    protocolName = roster.electProtocol();
    if (!joining.containsKey(leaderId)) {
      leaderId = joining.keySet().iterator().next();
    }
    yetToSync.addAll(joining.keySet());
    restartDeadline();
    answerAll(joining, (member, reply) -> reply.done(joinAnswer(member).build()));
  }

  private void assign(Map<String, ByteString> assignments) {
    assigning = true;
    for (Member member : roster.members()) {
      roster.put(member.assigned(assignments.getOrDefault(member.id(), ByteString.EMPTY)));
    }
    long saved = revision;
    save(
        false,
        Reply.of(
            index -> {
              if (revision == saved) {
                state = GroupState.STABLE;
                answerAll(syncing, (member, reply) -> reply.done(syncAnswer(member)));
              }
            },
            refusal -> {
              if (revision == saved) {
                answerAll(syncing, (member, reply) -> reply.refuse(refusal));
                prepare();
              }
            }));
  }

  private void becomeEmpty() {
    state = GroupState.EMPTY;
    generation = reservedGeneration;
    protocolName = "";
    leaderId = "";
    gatherUntilMillis = Long.MIN_VALUE;
    emptySinceMillis = host.context().stampMillis();
    saveEventually();
  }

  private void drop(Member member, Refusal refusal) {
    roster.remove(member.id());
    yetToSync.remove(member.id());
    revision++;
    Reply<JoinGroupResponse> join = joining.remove(member.id());
    if (join != null) {
      join.refuse(refusal);
    }
    Reply<SyncGroupResponse> sync = syncing.remove(member.id());
    if (sync != null) {
      sync.refuse(refusal);
    }
  }

  /** A member cannot heartbeat while it waits, so its session starts again with the answer. */
  private <R> void answerAll(Map<String, Reply<R>> waiting, BiConsumer<Member, Reply<R>> answer) {
    Map<String, Reply<R>> replies = new LinkedHashMap<>(waiting);
    waiting.clear();
    replies.forEach(
        (memberId, reply) -> {
          Member member = roster.require(memberId, null);
          member.heardAt(now());
          host.wakeBy(this, member.sessionEndsMillis());
          answer.accept(member, reply);
        });
  }

  private SyncGroupResponse syncAnswer(Member member) {
    return SyncGroupResponse.newBuilder()
        .setProtocolType(protocolType)
        .setProtocolName(protocolName)
        .setAssignment(member.stored().getAssignment())
        .build();
  }

  private boolean isWaiting(Member member) {
    return joining.containsKey(member.id()) || syncing.containsKey(member.id());
  }

  private void restartDeadline() {
    deadlineMillis = now() + roster.rebalanceTimeoutMillis();
    host.wakeBy(this, deadlineMillis);
  }

  private long now() {
    return host.context().nowMillis();
  }
}
