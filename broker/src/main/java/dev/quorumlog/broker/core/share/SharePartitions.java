package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The share partitions that a coordinator runs in one term, and the writing of their rows. */
final class SharePartitions {
  private static final int RETRY_MILLIS = 1_000;

  final ShareHost host;
  final ShareRows rows;
  final Term term;

  private final NavigableMap<ShareKey, SharePartition> byKey = new TreeMap<>();
  private final Set<SharePartition> awake = new LinkedHashSet<>();
  private final Set<SharePartition> toStore = new LinkedHashSet<>();
  private final List<Reply<Long>> awaitingStore = new ArrayList<>();
  private boolean storingUnasked;
  private long checkedRemovals = -1;
  private long nextCheckMillis;

  SharePartitions(ShareHost host, ShareRows rows, Term term) {
    this.host = host;
    this.rows = rows;
    this.term = term;
    rows.positions().keySet().forEach(key -> byKey.put(key, new SharePartition(this, key)));
    awake.addAll(byKey.values());
  }

  @Nullable SharePartition find(ShareKey key) {
    return byKey.get(key);
  }

  SharePartition findOrCreate(ShareKey key) {
    if (!byKey.containsKey(key) && byKey.size() >= ShareLimits.PARTITIONS) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "The share groups of this offsets partition read %d partitions, which is its limit. Delete unused groups."
              .formatted(ShareLimits.PARTITIONS));
    }
    return byKey.computeIfAbsent(key, absent -> new SharePartition(this, key));
  }

  List<SharePartition> of(String group) {
    return List.copyOf(byKey.subMap(ShareKey.firstOf(group), ShareKey.lastOf(group)).values());
  }

  List<SharePartition> awake() {
    return List.copyOf(awake);
  }

  /**
   * Whether the group was reading the topic before it had this partition, and must miss nothing.
   */
  boolean wasAddedLater(ShareKey key) {
    var first = new ShareKey(key.group(), new GroupId(key.log().topic(), 0));
    return byKey.subMap(first, key).values().stream()
        .map(sibling -> sibling.progress)
        .anyMatch(it -> it.hasBegun() && it.topicPartitions() <= key.log().partition());
  }

  /** Has it ticked until it is at rest. */
  void wake(SharePartition partition) {
    awake.add(partition);
  }

  /**
   * Replies once those partitions are stored as they now stand, and this replica is proved to lead.
   * All calls of one turn of the loop share a write.
   */
  void store(Collection<SharePartition> partitions, Reply<Long> reply) {
    if (awaitingStore.isEmpty()) {
      host.services().timers().soon(this::write);
    }
    toStore.addAll(partitions);
    awaitingStore.add(reply);
  }

  void tick() {
    for (SharePartition partition : awake()) {
      partition.tick();
      if (partition.isAtRest()) {
        awake.remove(partition);
        if (!partition.progress.hasBegun()) {
          byKey.remove(partition.key, partition);
        }
      }
    }
    List<SharePartition> unstored = awake.stream().filter(each -> !each.isStored()).toList();
    if (!unstored.isEmpty() && !storingUnasked) {
      storingUnasked = true;
      store(unstored, Reply.<Long>ignored().andThen(() -> storingUnasked = false));
    }
    if (checkedRemovals != host.metadata().removalsAndCuts()
        && host.nowMillis() >= nextCheckMillis) {
      forgetDeletedTopics();
    }
  }

  private void write() {
    List<Row> changed = new ArrayList<>();
    List<Runnable> onStored = new ArrayList<>();
    for (SharePartition partition : toStore) {
      if (!partition.isStored()) {
        long changes = partition.progress.changes();
        List<Row> own = partition.progress.rows();
        changed.addAll(own);
        onStored.add(() -> partition.stored(changes, own));
      }
    }
    List<Reply<Long>> replies = List.copyOf(awaitingStore);
    toStore.clear();
    awaitingStore.clear();
    Reply<Long> each =
        Reply.of(
            index -> {
              onStored.forEach(Runnable::run);
              replies.forEach(reply -> reply.done(index));
            },
            refusal -> replies.forEach(reply -> reply.refuse(refusal)));
    if (changed.isEmpty()) {
      term.confirm(each);
    } else {
      term.write(changed, each);
    }
  }

  /** Each topic existed when it was first read, so its absence after a refresh is final. */
  private void forgetDeletedTopics() {
    long removals = host.metadata().removalsAndCuts();
    List<SharePartition> suspects = byKey.values().stream().filter(this::isOrphan).toList();
    if (suspects.isEmpty()) {
      checkedRemovals = removals;
      return;
    }
    nextCheckMillis = host.nowMillis() + RETRY_MILLIS;
    host.router()
        .trySyncMetadata(
            current -> {
              if (current) {
                suspects.stream().filter(this::isOrphan).forEach(SharePartition::forget);
              }
            });
  }

  private boolean isOrphan(SharePartition partition) {
    return partition.progress.hasBegun()
        && host.metadata().topic(partition.key.log().topic()) == null;
  }
}
