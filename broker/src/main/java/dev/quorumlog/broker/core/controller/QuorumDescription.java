package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Progress;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.v1.DescribeControllerResponse;
import dev.quorumlog.v1.DescribeControllerResponse.Member;
import java.util.Objects;

/** The controller's own group, as its leader sees it. */
final class QuorumDescription {
  private QuorumDescription() {}

  static DescribeControllerResponse of(Services services, Raft raft) {
    Leader leader = Objects.requireNonNull(raft.leadership());
    long lastIndex = raft.log().lastIndex();
    int self = services.nodeId();
    var described =
        DescribeControllerResponse.newBuilder()
            .setLeader(self)
            .setTerm(raft.term())
            .setCommittedEntries(raft.commitIndex())
            .addMembers(
                member(services, self)
                    .setVoter(raft.membership().quorum().voters().contains(leader.leader()))
                    .setLive(true)
                    .setEntries(lastIndex)
                    .setBehindMs(0));
    for (Progress follower : leader.followers()) {
      int id = follower.replica().broker();
      Member.Builder member = member(services, id).setVoter(follower.isVoter());
      boolean live = services.peers().bootOf(follower.replica()) != 0;
      member.setLive(live);
      if (follower.matchIndex() > 0) {
        member.setEntries(follower.matchIndex());
      }
      if (live && follower.matchIndex() == lastIndex) {
        member.setBehindMs(0);
      } else if (follower.caughtUpAt() >= 0) {
        member.setBehindMs(services.nowMillis() - follower.caughtUpAt());
      }
      described.addMembers(member);
    }
    return described.build();
  }

  private static Member.Builder member(Services services, int id) {
    NodeRecord node = services.metadata().node(id);
    return Member.newBuilder()
        .setId(id)
        .setPeerAddress(node == null ? "" : node.getInfo().getPeerAddress());
  }
}
