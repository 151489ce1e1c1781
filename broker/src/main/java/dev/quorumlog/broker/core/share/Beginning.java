package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;

/** Finds where a share group starts in a partition that it has not read. */
final class Beginning {
  private Beginning() {}

  static void find(
      ShareHost host, ShareKey key, Topic topic, boolean atEarliest, Reply<Long> reply) {
    GroupSettings settings = host.metadata().settings(key.group());
    var query =
        OffsetQuery.newBuilder()
            .setTopic(topic.name())
            .setPartition(key.log().partition())
            .setIsolation(host.isolation(key.group()));
    var request = ListOffsetsRequest.newBuilder();
    if (atEarliest || settings.startsAtEarliest()) {
      request.addQueries(query.setKind(OffsetQuery.Kind.EARLIEST));
    } else {
      // The end is asked for first, so that it lies before any record which the search misses.
      request.addQueries(query.setKind(OffsetQuery.Kind.LATEST));
      settings
          .startAge()
          .map(age -> Math.max(0, host.wallMillis() - age.toMillis()))
          .ifPresent(
              time ->
                  request.addQueries(query.setKind(OffsetQuery.Kind.TIMESTAMP).setTimestamp(time)));
    }
    host.callLeader(
        key.log(),
        LogOperations.LIST_OFFSETS,
        request.build(),
        reply.after(response -> reply.runOrRefuse(() -> reply.done(lowest(response)))));
  }

  private static long lowest(ListOffsetsResponse response) {
    long offset = Long.MAX_VALUE;
    for (OffsetAnswer answer : response.getAnswersList()) {
      if (answer.hasRefusal()) {
        throw new RefusedException(answer.getRefusal());
      }
      if (answer.getIsLowerBound()) {
        throw new RefusedException(
            ErrorCode.NOT_LEADER_OR_FOLLOWER, "The partition has no leader to say where to start.");
      }
      offset = answer.getOffset() < 0 ? offset : Math.min(offset, answer.getOffset());
    }
    return offset;
  }
}
