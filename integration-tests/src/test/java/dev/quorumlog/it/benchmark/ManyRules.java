package dev.quorumlog.it.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.math.StatsAccumulator;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Produce as a user with 10,000 rules, against the same with two, on brokers that check rights. */
record ManyRules(Contender contender, Admin admin, double seconds) {
  /** The cluster is open only until the first rule, which then lets the client in. */
  static final List<String> SETTINGS =
      List.of(
          "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
          "allow.everyone.if.no.acl.found=true");

  private static final String SHAPE = "Produce, 12 partitions, default batches, ";

  /** Runs differ by more than the 5% that is looked for, so it takes many. */
  private static final int TURNS_A_ROUND = 4;

  static Results measure(Brokers brokers, int rounds, double seconds) {
    var contender =
        new Contender("quorumlog", brokers, new KafkaDriver(brokers.bootstrap(0)), false);
    Starts.start(contender);
    var results = new Results(List.of(contender.name()));
    var percents = new StatsAccumulator();
    try (Admin admin =
        Admin.create(ConnectionSettings.of(brokers.bootstrap(QuorumlogBrokers.GRPC)))) {
      var rules = new ManyRules(contender, admin, seconds);
      rules.add(
          Stream.of(
              rule(AclRule.Operation.ALL, "bench-").setPrefix(true),
              rule(AclRule.Operation.ALL, "kafka-cluster").setResource(AclRule.Resource.CLUSTER)));
      new Throughput(rounds, seconds, results).warm(contender, 12, Tuning.DEFAULT);
      double before = rules.produce();
      for (int turn = 0; turn < rounds * TURNS_A_ROUND; turn++) {
        rules.addMany();
        double many = rules.produce();
        rules.deleteMany();
        double after = rules.produce();
        results.add(SHAPE + "2 rules (thousand records/s)", contender.name(), after / 1000);
        results.add(SHAPE + "10,000 rules (thousand records/s)", contender.name(), many / 1000);
        // Against the runs on both sides, so that a drift favours neither.
        double percent = 200 * many / (before + after);
        results.add("Produce with 10,000 rules (% of with 2)", contender.name(), percent);
        percents.add(percent);
        before = after;
      }
    }
    results.add("The mean of those (%)", contender.name(), percents.mean());
    results.add(
        "The mean's standard error",
        contender.name(),
        percents.sampleStandardDeviation() / Math.sqrt(percents.count()));
    return results;
  }

  /** The first run is not counted: in it the collector copies new rules until they are old. */
  private double produce() {
    contender.flood(12, Tuning.DEFAULT, seconds / 2);
    return contender.flood(12, Tuning.DEFAULT, seconds).recordsPerSecond();
  }

  /** All are the producer's own, and half are prefixes, of every length that its topic has. */
  private void addMany() {
    add(
        IntStream.range(2, 10_000)
            .mapToObj(
                index ->
                    rule(AclRule.Operation.WRITE, "x".repeat(index % 31) + index)
                        .setPrefix(index % 2 == 0)
                        .setDeny(index % 3 == 0)));
  }

  private void deleteMany() {
    admin
        .access()
        .deleteAcls(
            DeleteAclsRequest.newBuilder()
                .addFilters(AclFilter.newBuilder().setOperation(AclRule.Operation.WRITE))
                .build());
  }

  private void add(Stream<AclRule.Builder> rules) {
    var request = CreateAclsRequest.newBuilder();
    rules.forEach(request::addRules);
    assertThat(admin.access().createAcls(request.build()).getResultsList())
        .allMatch(result -> result.getCode() == ErrorCode.NONE);
  }

  private static AclRule.Builder rule(AclRule.Operation operation, String topic) {
    return AclRule.newBuilder()
        .setPrincipal("User:ANONYMOUS")
        .setHost("*")
        .setOperation(operation)
        .setResource(AclRule.Resource.TOPIC)
        .setName(topic);
  }
}
