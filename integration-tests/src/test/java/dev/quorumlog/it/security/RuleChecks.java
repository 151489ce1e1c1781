package dev.quorumlog.it.security;

import static dev.quorumlog.it.security.LockedCluster.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.client.Admin;
import dev.quorumlog.it.kafka.Installed;
import dev.quorumlog.it.kafka.KafkaTools;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.v1.ImportUsersRequest;
import dev.quorumlog.v1.StoredUsers;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

/** Rules and stored credentials, as Kafka's tools and ours manage them. */
abstract class RuleChecks {
  private final LockedCluster cluster;

  RuleChecks(LockedCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void kafkasToolsAloneMakeAUserAllowAPrefixAndDenyOneTopicInIt() throws Exception {
    Installed.orSkip("the test of kafka-acls and kafka-configs");
    String bootstrap = "127.0.0.1:" + cluster.kafkaPort(1);
    String admin = " --command-config " + cluster.directory.resolve("client.properties");
    Properties keys = cluster.properties("mart", PASSWORD, "SCRAM-SHA-512");
    keys.put("bootstrap.servers", bootstrap);
    try (var tools = new KafkaTools(bootstrap)) {
      String user = "--entity-type users --entity-name mart" + admin;
      String deny = " --deny-principal User:mart --operation Write --topic mart.pay" + admin;
      tools.run("TopicCommand", "--create --topic mart.orders" + admin);
      tools.run("TopicCommand", "--create --topic mart.pay" + admin);
      tools.run(
          "ConfigCommand",
          "--alter --add-config SCRAM-SHA-512=[password=" + PASSWORD + "] " + user);
      tools.run(
          "AclCommand",
          "--add --allow-principal User:mart --producer --topic mart. --resource-pattern-type prefixed"
              + admin);
      tools.run("AclCommand", "--add" + deny);

      assertThat(tools.run("ConfigCommand", "--describe " + user))
          .contains("SCRAM-SHA-512=iterations=4096");
      assertThat(
              tools.run(
                  "AclCommand", "--list --topic mart.pay --resource-pattern-type match" + admin))
          .contains("operation=WRITE, permissionType=DENY", "name=mart., patternType=PREFIXED");
      try (var producer =
          new KafkaProducer<>(keys, new StringSerializer(), new StringSerializer())) {
        producer.send(new ProducerRecord<>("mart.orders", "x")).get();
        assertThatThrownBy(() -> producer.send(new ProducerRecord<>("mart.pay", "x")).get())
            .hasCauseInstanceOf(TopicAuthorizationException.class);
      }
      produce("mart", "mart.orders").succeeded();
      assertThat(produce("mart", "mart.pay").exitedWith(1).err()).contains("lacks the write right");

      tools.run("AclCommand", "--remove --force" + deny);
      produce("mart", "mart.pay").succeeded();
      tools.run("ConfigCommand", "--alter --delete-config SCRAM-SHA-512 " + user);
      assertThat(produce("mart", "mart.pay").exitedWith(1).err()).contains("password is wrong");
    }
  }

  @Test
  void ourCommandsAddExplainAndRemoveAnyRule() {
    cluster.admin("topic create ruled.one");
    cluster.addUser("ruled", "--write --topic-prefix ruled.");
    String fromHere = " ruled write --topic ruled.one --host 127.0.0.0/8";

    cluster.admin("acl deny ruled all --topic ruled.one --host 10.0.0.7");
    produce("ruled", "ruled.one").succeeded();
    cluster.admin("acl deny" + fromHere);
    produce("ruled", "ruled.one").exitedWith(1);
    assertThat(cluster.admin("acl why ruled write --topic ruled.one --host 127.0.0.1"))
        .contains("Refused. A rule denies it.", "deny:write", "127.0.0.0/8");
    assertThat(cluster.admin("acl why ruled describe --topic ruled.one"))
        .contains("Allowed.", "allow:write", "particular addresses");
    assertThat(cluster.as("admin", "acl remove" + fromHere).exitedWith(1).err()).contains("--deny");
    cluster.admin("acl remove --deny" + fromHere);
    cluster.admin("acl remove ruled DescribeConfigs --topic-prefix ruled.");

    produce("ruled", "ruled.one").succeeded();
    assertThat(cluster.admin("acl list ruled").replaceAll(" +", " ").lines().skip(1))
        .containsExactly(
            "ruled deny:all topic ruled.one 10.0.0.7", "ruled allow:write topic-prefix ruled. *");
    assertThat(cluster.as("admin", "acl deny ruled read --topic t --host db1").exitedWith(1).err())
        .contains("would match no client");
  }

  @Test
  void anExportedUserComesBackWithItsPasswordAndRights() {
    cluster.addUser("saved", "--read --topic saved");
    cluster.admin("acl deny saved describe --group saved");
    try (Admin admin = Admin.create(cluster.connection("admin"))) {
      StoredUsers before = admin.access().exportUsers();
      cluster.admin("user delete saved");
      admin
          .access()
          .importUsers(ImportUsersRequest.newBuilder().addAllUsers(before.getUsersList()).build());

      assertThat(admin.access().exportUsers()).isEqualTo(before);
    }
    cluster.as("saved", "topic list").succeeded();
  }

  private Result produce(String user, String topic) {
    return cluster.cli().stdin("x").run(cluster.command(user, "produce " + topic));
  }
}
