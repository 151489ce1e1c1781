package dev.quorumlog.admin.backup;

import static java.util.concurrent.CompletableFuture.supplyAsync;

import com.google.common.collect.Maps;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Finds a {@link Cut}: it reads all ends while no transaction commits and no commit marker is on
 * its way. Only if the cluster is too busy for that does it ask for commits to be held.
 */
final class CutSearch {
  private static final int HOLD_MILLIS = 5000;
  private static final Duration MARKER_WAIT = Duration.ofSeconds(2);
  private static final Duration MARKER_PAUSE = Duration.ofMillis(2);
  private static final Duration PAUSE = Duration.ofMillis(200);

  /** Each group takes a call, and producers wait for those that are made during a hold. */
  private static final int MAX_GROUPS_IN_HOLD = 500;

  /** Over a slow link, one call after another would outlast the hold. */
  private static final int GROUPS_AT_ONCE = 16;

  private final Session session;
  private final Admin admin;
  private final Target cluster;
  private Map<String, List<Commit>> commits = Map.of();
  private boolean mayHold = true;

  private CutSearch(Session session, Target cluster) {
    this.session = session;
    this.cluster = cluster;
    admin = session.admin();
  }

  static Cut find(Session session, Target cluster) {
    var search = new CutSearch(session, cluster);
    return search.attempt(search.count(), true).orElseGet(search::amidCommits);
  }

  static List<GroupSummary> listGroups(Admin admin) {
    ListGroupsResponse listed = admin.listGroups();
    if (listed.getIncomplete()) {
      throw new CommandFailedException(
          "COORDINATOR_NOT_AVAILABLE: some groups cannot be listed, so no backup was taken. See: quorumlog cluster doctor");
    }
    return listed.getGroupsList();
  }

  private Cut amidCommits() {
    return Polling.until(this::attemptInHold, Optional::isPresent, PAUSE, session.timeout())
        .orElseThrow(
            () ->
                new CommandFailedException(
                    mayHold
                        ? "REQUEST_TIMED_OUT: some transaction was always being committed, so no backup was taken. See: quorumlog transaction list"
                        : "CLUSTER_AUTHORIZATION_FAILED: transactions kept committing, so no backup was taken. To hold them for a moment takes the alter right on the cluster."));
  }

  private Optional<Cut> attemptInHold() {
    try {
      hold(HOLD_MILLIS);
      CommitCount before =
          Polling.until(this::count, now -> now.getUnfinished() == 0, MARKER_PAUSE, MARKER_WAIT);
      return attempt(before, commits.size() <= MAX_GROUPS_IN_HOLD);
    } finally {
      hold(0);
    }
  }

  private void hold(int millis) {
    try {
      if (mayHold) {
        admin.holdCommits(HoldCommitsRequest.newBuilder().setHoldMs(millis).build());
      }
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.CLUSTER_AUTHORIZATION_FAILED) {
        throw e;
      }
      mayHold = false;
    }
  }

  private Optional<Cut> attempt(CommitCount before, boolean readsOffsets) {
    if (readsOffsets) {
      commits = readOffsets();
    }
    // This waits for the broker's metadata to be current, so it comes before the list of topics.
    List<Setting> settings =
        admin.describeSettings(DescribeSettingsRequest.getDefaultInstance()).getSettingsList();
    MetadataResponse metadata = cluster.refresh();
    if (metadata.getPossiblyStale()) {
      throw new CommandFailedException(
          "CONTROLLER_NOT_AVAILABLE: the list of topics may be out of date, so no backup was taken. See: quorumlog cluster doctor");
    }
    var bounds = cluster.bounds(cluster.partitionsOf(cluster.topics().keySet()));
    return before.getUnfinished() == 0 && before.equals(count())
        ? Optional.of(new Cut(settings, metadata, commits, bounds))
        : Optional.empty();
  }

  /** The groups are listed each time, since a transaction's commit can be a group's first. */
  private Map<String, List<Commit>> readOffsets() {
    ExecutorService threads = Executors.newFixedThreadPool(GROUPS_AT_ONCE);
    try {
      Map<String, CompletableFuture<List<Commit>>> reads = new TreeMap<>();
      for (GroupSummary group : listGroups(admin)) {
        String name = group.getGroup();
        if (group.getType() != GroupType.GROUP_TYPE_SHARE) {
          reads.put(name, supplyAsync(() -> new Groups(admin).commits(name), threads));
        }
      }
      return new TreeMap<>(Maps.transformValues(reads, CompletableFuture::join));
    } finally {
      threads.shutdownNow();
    }
  }

  private CommitCount count() {
    try {
      return admin.countCommits();
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.UNSUPPORTED_VERSION) {
        throw e;
      }
      // There are no transactions while a broker has yet to be upgraded.
      return CommitCount.getDefaultInstance();
    }
  }
}
