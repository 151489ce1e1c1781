package dev.quorumlog.broker.core.replica;

import com.google.common.collect.ImmutableList;
import dev.quorumlog.internal.LeaderReport;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the directory told of one replica's leading: its start, its in-sync set and its end. */
final class LeaderReporter {
  private static final Logger LOG = LoggerFactory.getLogger(LeaderReporter.class);

  private final Replica replica;
  private @Nullable ImmutableList<ReplicaId> reportedIsr;
  private long ledTerm;
  private boolean owesSuccessor;

  LeaderReporter(Replica replica) {
    this.replica = replica;
  }

  /** The replica was elected, whether or not it gets as far as committing. */
  void elected(long term) {
    ledTerm = term;
    reportedIsr = null;
  }

  void resigned() {
    reportedIsr = null;
    owesSuccessor = true;
    publish(report(ledTerm));
  }

  void flush() {
    Leadership leadership = replica.leadership();
    ReplicaId leader = replica.raft().leader();
    if (leadership != null) {
      ImmutableList<ReplicaId> isr = leadership.leader().isr();
      if (!isr.equals(reportedIsr)) {
        LOG.debug("Leading {} in epoch {} with {}", replica, ledTerm, isr);
        reportedIsr = isr;
        owesSuccessor = false;
        long clockOffset = replica.clock().nowMillis() - replica.nowMillis();
        publish(
            report(ledTerm)
                .setLeader(replica.services().nodeId())
                .addAllIsr(inOrder(isr))
                .setClockOffsetMs(clockOffset));
      }
    } else if (owesSuccessor && leader != null && !replica.raft().isLeader()) {
      owesSuccessor = false;
      publish(
          report(replica.raft().term())
              .setLeader(leader.broker())
              .setLeaderBootId(replica.services().peers().bootOf(leader)));
    }
  }

  private List<Integer> inOrder(List<ReplicaId> isr) {
    return Stream.concat(replica.target().voters().stream().filter(isr::contains), isr.stream())
        .map(ReplicaId::broker)
        .distinct()
        .toList();
  }

  private LeaderReport.Builder report(long term) {
    return LeaderReport.newBuilder().setGroup(replica.groupName()).setTerm(term);
  }

  private void publish(LeaderReport.Builder report) {
    replica.services().directory().publish(report.build());
  }
}
