package dev.quorumlog.admin.cluster;

import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Follows the pass that {@code cluster scrub} started on one node, and then its repairs. */
final class NodeScrub {
  /** Once the pass has ended, repairs are awaited for as long as one ends this often. */
  private static final Duration REPAIR_WAIT = Duration.ofSeconds(5);

  /**
   * What the pass has come to so far.
   *
   * @param found damage that was known before, and was still there, counts too
   * @param failure why not all of the node was checked, if so
   */
  record Outcome(
      int node,
      long checkedBytes,
      long found,
      long repaired,
      long unrepaired,
      @Nullable String failure) {}

  private final int id;
  private ScrubStatus first = ScrubStatus.getDefaultInstance();
  private ScrubStatus latest = ScrubStatus.getDefaultInstance();
  private long progressedAtNanos = System.nanoTime();
  private boolean ended;
  private @Nullable String failure;

  NodeScrub(int id) {
    this.id = id;
  }

  void start(Admin admin, long bytesPerSecond) {
    try {
      first =
          admin.scrub(
              ScrubRequest.newBuilder().setBrokerId(id).setBytesPerSecond(bytesPerSecond).build());
      latest = first;
    } catch (QuorumlogException e) {
      fail(Problems.describe(e));
    }
  }

  void poll(Admin admin) {
    ScrubStatus status;
    try {
      status = admin.describeScrub(DescribeScrubRequest.newBuilder().setBrokerId(id).build());
    } catch (QuorumlogException e) {
      fail(Problems.describe(e));
      return;
    }
    if (status.getBootId() != first.getBootId()) {
      fail("It restarted during its scrub.");
      return;
    }
    long now = System.nanoTime();
    if (latest.getRunning() || status.getRepairedEntries() != latest.getRepairedEntries()) {
      progressedAtNanos = now;
    }
    latest = status;
    ended =
        !status.getRunning()
            && (status.getUnrepairedEntries() == status.getQuarantinedEntries()
                || now - progressedAtNanos > REPAIR_WAIT.toNanos());
    if (ended && status.getUnreadable() > 0) {
      fail("It could not read " + status.getUnreadable() + " logs or files. Its log says why.");
    }
  }

  void fail(String why) {
    failure = why;
    ended = true;
  }

  boolean hasEnded() {
    return ended;
  }

  Outcome outcome() {
    long repaired =
        latest.getRepairedEntries()
            - first.getRepairedEntries()
            + latest.getFileRepairs()
            - first.getFileRepairs();
    long left = latest.getUnrepairedEntries();
    return new Outcome(id, latest.getCheckedBytes(), repaired + left, repaired, left, failure);
  }

  String progress() {
    if (!latest.getRunning()) {
      return "Node %s: waiting for %s repairs.".formatted(id, latest.getUnrepairedEntries());
    }
    long checked = latest.getCheckedBytes();
    long all = checked + latest.getRemainingBytes();
    return "Node %s: %s of about %s, %s damaged."
        .formatted(id, Table.size(checked), Table.size(all), outcome().found());
  }
}
