package dev.quorumlog.broker.service.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.Finding;
import org.junit.jupiter.api.Test;

class QueueRisksTest {
  private final DescribeShareOffsetsResponse.Builder group =
      DescribeShareOffsetsResponse.newBuilder();

  @Test
  void recordsThatWereGivenUpAreAFindingUntilThereIsADeadLetterTopic() {
    group.addPartitionsBuilder().setRejected(2).setExhausted(1);
    assertThat(QueueRisks.of("it's", group.build()))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.getProblem()).contains("3 record(s)");
              assertThat(finding.getFix()).endsWith("-- 'it'\\''s'");
            });
    assertThat(QueueRisks.of("g", group.setDeadLetterTopic("dlq").build())).isEmpty();
  }

  @Test
  void deadLettersThatCannotBeWrittenAreAFindingWithTheirCause() {
    group
        .setDeadLetterTopic("dlq")
        .addPartitionsBuilder()
        .setAwaitingDeadLetter(4)
        .setDeadLetterProblem("It is gone.");
    assertThat(QueueRisks.of("g", group.build()))
        .singleElement()
        .extracting(Finding::getProblem)
        .asString()
        .contains("4 dead letter(s)", "It is gone.");
  }
}
