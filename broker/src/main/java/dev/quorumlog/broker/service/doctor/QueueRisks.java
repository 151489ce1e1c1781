package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.proxy.Brokers;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ShareProgress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The share groups whose failed jobs have nowhere to go. */
final class QueueRisks {
  private static final int MAX_GROUPS = 1000;

  private QueueRisks() {}

  /** A group that does not answer in time is left out, since other findings are about that. */
  static CompletableFuture<List<Finding>> survey(
      Brokers node, List<GroupSummary> groups, int answerMillis) {
    List<CompletableFuture<List<Finding>>> answers =
        groups.stream()
            .filter(group -> group.getType() == GroupType.GROUP_TYPE_SHARE)
            .limit(MAX_GROUPS)
            .map(group -> examine(node, group.getGroup(), answerMillis))
            .toList();
    return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
        .thenApply(all -> answers.stream().flatMap(each -> each.join().stream()).toList());
  }

  static List<Finding> of(String group, DescribeShareOffsetsResponse described) {
    List<ShareProgress> partitions = described.getPartitionsList();
    String argument = Findings.lastArgument(group, "quorumlog group list --json");
    if (described.getDeadLetterTopic().isEmpty()) {
      long count =
          partitions.stream().mapToLong(each -> each.getRejected() + each.getExhausted()).sum();
      return count == 0
          ? List.of()
          : List.of(
              Findings.of(
                  Finding.Kind.JOBS_GIVEN_UP,
                  "Share group %s has given up %s record(s), and has no dead-letter topic to keep such records."
                      .formatted(Refusals.quote(group), count),
                  "quorumlog group config --set errors.deadletterqueue.topic.name=TOPIC "
                      + argument));
    }
    return partitions.stream()
        .filter(each -> !each.getDeadLetterProblem().isEmpty())
        .limit(1)
        .map(
            stuck ->
                Findings.of(
                    Finding.Kind.STUCK_DEAD_LETTERS,
                    "Share group %s cannot write %s dead letter(s) to %s, and they use up its record locks. %s"
                        .formatted(
                            Refusals.quote(group),
                            partitions.stream()
                                .mapToLong(ShareProgress::getAwaitingDeadLetter)
                                .sum(),
                            Refusals.quote(described.getDeadLetterTopic()),
                            stuck.getDeadLetterProblem()),
                    "quorumlog group config --set errors.deadletterqueue.topic.name=TOPIC "
                        + argument))
        .toList();
  }

  private static CompletableFuture<List<Finding>> examine(
      Brokers node, String group, int answerMillis) {
    return node.call(
            ShareOperations.DESCRIBE_OFFSETS,
            DescribeShareOffsetsRequest.newBuilder().setGroup(group).build())
        .thenApply(described -> of(group, described))
        .exceptionally(unanswered -> List.of())
        .completeOnTimeout(List.of(), answerMillis, TimeUnit.MILLISECONDS);
  }
}
