package dev.quorumlog.broker.service.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Finding.Kind;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.ScrubStatus;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class DamageRisksTest {
  private final ClusterStatusResponse.Builder status = ClusterStatusResponse.newBuilder();
  private final ScrubStatus.Builder scrub =
      status.addNodesBuilder().getScrubBuilder().setBytesPerSecond(8 << 20);

  @Test
  void aFirstPassUnderWayASilentNodeAndOneRepairAreNoRisk() {
    scrub.setRemainingBytes(1L << 40).setFoundEntries(1).setRepairedEntries(1);
    status.addNodesBuilder();
    assertThat(kinds()).isEmpty();
  }

  @Test
  void damageThatStaysOrComesAgainIsARisk() {
    scrub.setFoundEntries(1).setUnrepairedEntries(1);
    assertThat(kinds()).containsExactly(Kind.UNREPAIRED_DAMAGE);
    scrub.setUnrepairedEntries(0).setFileRepairs(9);
    assertThat(kinds()).containsExactly(Kind.FAILING_DISK);
  }

  @Test
  void aScrubberThatIsLateTooSlowOrOffIsARisk() {
    scrub.setLastPassAgeMs(Duration.ofDays(8).toMillis());
    assertThat(kinds()).containsExactly(Kind.SCRUB_OVERDUE);
    scrub.clearLastPassAgeMs().setRemainingBytes(10L << 40);
    assertThat(kinds()).containsExactly(Kind.SCRUB_OVERDUE);
    scrub.setRemainingBytes(0).setBytesPerSecond(0);
    assertThat(kinds()).containsExactly(Kind.SCRUB_OVERDUE);
  }

  @Test
  void aHoleIsNamedOnceWithTheCommandThatSkipsIt() {
    var hole = DamagedRange.newBuilder().setTopic("t").setFirstOffset(20).setLastOffset(29);
    scrub.setUnrepairedEntries(1).addHoles(hole);
    status.addNodesBuilder().setScrub(scrub);
    var chart =
        new Chart(
            status.build(),
            MetadataResponse.getDefaultInstance(),
            DescribeSettingsResponse.getDefaultInstance());
    assertThat(DamageRisks.of(chart))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.getProblem()).startsWith("Offsets 20-29 of t-0 are damaged");
              assertThat(finding.getFix())
                  .isEqualTo("quorumlog partition skip-damaged t 0 --dry-run");
            });
  }

  private List<Kind> kinds() {
    var chart =
        new Chart(
            status.build(),
            MetadataResponse.getDefaultInstance(),
            DescribeSettingsResponse.getDefaultInstance());
    return DamageRisks.of(chart).stream().map(Finding::getKind).toList();
  }
}
