package dev.quorumlog.broker.service.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.GroupSummary;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupRisksTest {
  @Test
  void aMemberThatHoldsARebalanceUpForLongIsNamed() {
    var group = GroupSummary.newBuilder().setGroup("billing; rm").setHeldUpMs(2_000);
    group.getHeldUpByBuilder().setMemberId("slow").setClientHost("10.0.0.7");
    assertThat(GroupRisks.of(List.of(group.build()))).isEmpty();

    Finding finding = GroupRisks.of(List.of(group.setHeldUpMs(31_000).build())).get(0);

    assertThat(finding.getProblem()).contains("'slow'", "'billing; rm'", "10.0.0.7", "31 s");
    assertThat(finding.getFix()).doesNotContain("billing");
  }
}
