package dev.quorumlog.it.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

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
  private static final int PAIRS_A_ROUND = 3;

  static Results measure(Brokers brokers, int rounds, double seconds) {
    var contender =
        new Contender("quorumlog", brokers, new KafkaDriver(brokers.bootstrap(0)), false);
    Starts.start(contender);
    var results = new Results(List.of(contender.name()));
    try (Admin admin =
        Admin.create(ConnectionSettings.of(brokers.bootstrap(QuorumlogBrokers.GRPC)))) {
      var rules = new ManyRules(contender, admin, seconds);
      rules.add(
          Stream.of(
              rule(AclRule.Operation.ALL, "bench-").setPrefix(true),
              rule(AclRule.Operation.ALL, "kafka-cluster").setResource(AclRule.Resource.CLUSTER)));
      new Throughput(rounds, seconds, results).warm(contender, 12, Tuning.DEFAULT);
      for (int round = -1; round < rounds * PAIRS_A_ROUND; round++) {
        // Pairs take turns in their order, so that a drift favours neither side.
        boolean fewFirst = round % 2 == 0;
        double few = fewFirst ? rules.produce() : 0;
        double many = rules.produceWithMany();
        few = fewFirst ? few : rules.produce();
        if (round >= 0) {
          results.add(SHAPE + "2 rules (thousand records/s)", contender.name(), few / 1000);
          results.add(SHAPE + "10,000 rules (thousand records/s)", contender.name(), many / 1000);
          results.add(
              "Produce with 10,000 rules (% of with 2)", contender.name(), 100 * many / few);
        }
      }
    }
    return results;
  }

  private double produce() {
    return contender.flood(12, Tuning.DEFAULT, seconds).recordsPerSecond();
  }

  /** All are the producer's own, and half are prefixes, of every length that its topic has. */
  private double produceWithMany() {
    add(
        IntStream.range(2, 10_000)
            .mapToObj(
                index ->
                    rule(AclRule.Operation.WRITE, "x".repeat(index % 31) + index)
                        .setPrefix(index % 2 == 0)
                        .setDeny(index % 3 == 0)));
    contender.brokers().awaitIdle();
    double rate = produce();
    admin
        .access()
        .deleteAcls(
            DeleteAclsRequest.newBuilder()
                .addFilters(AclFilter.newBuilder().setOperation(AclRule.Operation.WRITE))
                .build());
    contender.brokers().awaitIdle();
    return rate;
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
