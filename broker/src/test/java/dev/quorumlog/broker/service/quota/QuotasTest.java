package dev.quorumlog.broker.service.quota;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import com.google.protobuf.TextFormat;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaEntity;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QuotasTest {
  private long nanos = -5;
  private final Quotas quotas = new Quotas(() -> nanos);

  @Test
  void threeMegabytesAtAHundredKilobytesTakeTwentySeconds() throws IOException {
    set("user: 'ann'", 100_000);

    long millis = 0;
    for (int batch = 0; batch < 300; batch++) {
      int rest = meter("ann", "app").charge(10_000);
      millis += rest;
      pass(rest);
    }

    assertThat(millis).isBetween(20_000L, 20_002L);
    assertThat(meter("bob", "app").isLimited()).isFalse();
    assertThat(quotas.meter(Flow.FETCH, "ann", "app").isLimited()).isFalse();
  }

  @Test
  void anIdleClientSavesUpTenSecondsAndNoMore() throws IOException {
    set("user: 'ann'", 1000);
    meter("ann", "").charge(5000);
    pass(3_600_000);

    assertThat(meter("ann", "").fit(1 << 20)).isEqualTo(10_000);
    assertThat(meter("ann", "").charge(12_000)).isEqualTo(2000);
    assertThat(meter("ann", "").fit(1 << 20)).isEqualTo(250);
  }

  @Test
  void theMostSpecificQuotaHoldsInKafkasOrder() throws IOException {
    List<String> order =
        List.of(
            "user: 'ann' client_id: 'app'",
            "user: 'ann' client_id: ''",
            "user: 'ann'",
            "user: '' client_id: 'app'",
            "user: '' client_id: ''",
            "user: ''",
            "client_id: 'app'",
            "client_id: ''");
    for (int rank = 0; rank < order.size(); rank++) {
      set(order.get(rank), rank + 1);
    }

    for (int rank = 0; rank < order.size(); rank++) {
      assertThat(meter("ann", "app").fit(1000)).as(order.get(rank)).isEqualTo(10 * (rank + 1));
      quotas.quota(of(order.get(rank)).build());
    }
    assertThat(meter("ann", "app").isLimited()).isFalse();
  }

  @Test
  void aUsersClientsShareItsQuotaAndUsersDoNotShareTheDefault() throws IOException {
    set("user: ''", 1000);
    meter("ann", "one").charge(11_000);

    assertThat(meter("ann", "two").debtMillis()).isEqualTo(1000);
    assertThat(meter("bob", "one").debtMillis()).isZero();
  }

  @Test
  void loweringAQuotaTurnsNoPastUseIntoALongDebt() throws IOException {
    set("user: 'ann'", 100_000_000);
    meter("ann", "").charge(900_000_000);
    set("user: 'ann'", 1000);

    assertThat(meter("ann", "").debtMillis()).isZero();
  }

  @Test
  void connectionsThatAreRefusedDoNotCount() throws IOException {
    quotas.quota(of("address: ''").putLimits("connection_creation_rate", 2).build());
    var one = InetAddresses.forString("127.0.0.1");

    assertThat(IntStream.range(0, 100).filter(any -> quotas.mayConnect(one))).hasSize(20);
    assertThat(quotas.mayConnect(InetAddresses.forString("127.0.0.2"))).isTrue();
    pass(1000);
    assertThat(IntStream.range(0, 100).filter(any -> quotas.mayConnect(one))).hasSize(2);
  }

  private Meter meter(String user, String client) {
    return quotas.meter(Flow.PRODUCE, user, client);
  }

  private void pass(long millis) {
    nanos += TimeUnit.MILLISECONDS.toNanos(millis);
  }

  private void set(String entity, int bytes) throws IOException {
    quotas.quota(of(entity).putLimits("producer_byte_rate", bytes).build());
  }

  private static Quota.Builder of(String entity) throws IOException {
    return Quota.newBuilder().setEntity(TextFormat.parse(entity, QuotaEntity.class));
  }
}
