package dev.quorumlog.it.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.hash.Hashing;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.client.Admin;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.SharePosition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class BackupIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("log.retention.check.interval.ms", 50));

  private final Site site = new Site(CLUSTERS.shared());

  @TempDir Path scratch;

  @Test
  void aLaterBackupCopiesOnlyWhatIsNewAndStandsAlone() throws IOException {
    site.create("grown");
    site.create("remade");
    site.write("grown", "a=1", "b=2", "c=3");
    site.write("remade", "old=1");
    backUp("first", "");
    site.write("grown", "d=4");
    site.trim("grown", 1);
    site.ok("topic delete remade");
    site.create("remade");
    site.write("remade", "new=1", "new=2");

    // Three batches of one record each.
    assertThat(backUp("second", "first").get("copied_bytes").getAsLong()).isEqualTo(70 + 2 * 72);
    assertThat(backUp("third", "second").get("copied_bytes").getAsLong()).isZero();
    Io.deleteTree(scratch.resolve("first"));
    Io.deleteTree(scratch.resolve("second"));

    assertThat(restore("third", "grown").out()).contains("3 records");
    assertThat(site.read("grown2")).containsExactly("1:b=2", "2:c=3", "3:d=4");
    restore("third", "remade");
    assertThat(site.read("remade2")).containsExactly("0:new=1", "1:new=2");
  }

  @Test
  void damageInTheEarlierBackupIsNotPassedOn() throws IOException {
    site.create("rotten");
    site.write("rotten", "a=1");
    backUp("first", "");
    for (Path file : Io.list(scratch.resolve("first"))) {
      if (file.toString().endsWith(".batches")) {
        Files.write(file, new byte[(int) Files.size(file)]);
      }
    }

    backUp("second", "first");

    restore("second", "rotten");
    assertThat(site.read("rotten2")).containsExactly("0:a=1");
  }

  @Test
  void aKeyThatWasDeletedBetweenTwoBackupsStaysDeleted() {
    site.create("keyed", "cleanup.policy=compact", "delete.retention.ms=0");
    site.write("keyed", "gone=1", "kept=1");
    backUp("first", "");
    site.write("keyed", "gone", "last=1");
    site.awaitCompactedAway("keyed", 0L, 2L);

    backUp("second", "first");

    restore("second", "keyed");
    assertThat(site.read("keyed2")).containsExactly("1:kept=1", "3:last=1");
  }

  @Test
  void anAbortedRecordNeverComesBackAndAnOpenTransactionStrandsNoReader() {
    site.create("paid");
    site.writeInTransaction("paid", 7, 0, "aborted=1");
    site.writeInTransaction("paid", 8, 0, "committed=1");
    site.endTransaction("paid", 7, false);
    site.endTransaction("paid", 8, true);
    site.writeInTransaction("paid", 9, 0, "open=1");
    site.write("paid", "plain=1");
    backUp("first", "");
    site.endTransaction("paid", 9, true);
    backUp("second", "first");

    assertThat(restore("first", "paid").err()).contains("producer 9 in paid2-0, from offset 4");
    assertThat(site.read("paid2")).containsExactly("1:committed=1", "5:plain=1");
    site.ok("topic delete paid2");
    restore("second", "paid");
    assertThat(site.read("paid2")).containsExactly("1:committed=1", "4:open=1", "5:plain=1");
  }

  @Test
  void oneTopicRestoresIntoALiveClusterUnderItsOwnNameOrAnother() {
    site.create("orders", "retention.ms=-1");
    site.write("orders", "a=1", "b=2");
    site.commit("billing", "orders", 1);
    site.ok("broker config --set log.retention.bytes=123456789");
    backUp("first", "");
    site.ok("broker config --unset log.retention.bytes");
    String restore = "backup restore " + scratch.resolve("first");

    assertThat(site.run(restore + " --topic orders").exitedWith(1).err())
        .contains("TOPIC_ALREADY_EXISTS", "--as", "Nothing was changed");
    assertThat(site.run(restore + " --topic none").exitedWith(1).err()).contains("no topic none");
    site.run(restore + " --as other").exitedWith(2);
    restore("first", "orders");
    site.ok("topic delete orders");
    site.ok(restore + " --topic orders");

    for (String topic : List.of("orders", "orders2")) {
      assertThat(site.read(topic)).containsExactly("0:a=1", "1:b=2");
      assertThat(site.committed("billing", topic)).isEqualTo(1);
      assertThat(site.cluster().describe(topic).getConfigsMap())
          .isEqualTo(Map.of("retention.ms", "-1", "retention.bytes", "123456789"));
      site.produce(topic).succeeded();
    }
  }

  @Test
  void aRestoreThatFailedGoesOnWhereItStopped() throws IOException {
    site.create("half");
    site.write("half", "a=1");
    backUp("first", "");
    site.write("half", "b=2");
    backUp("second", "first");
    Path manifest = scratch.resolve("second/manifest");
    String whole = Files.readString(manifest);
    // Without its second part, the restore fails when it has stored the first.
    String body =
        whole.replaceFirst("\\w+\n$", "").replaceAll(",\\{\"number\":1,\"endOffset.*?}}", "");
    Files.writeString(manifest, body + Hashing.sha256().hashString(body, UTF_8) + "\n");
    String restore = "backup restore --topic half --as half2 ";

    assertThat(site.run(restore + scratch.resolve("second")).exitedWith(1).err())
        .contains("half2-0 ends at 1", "Run the same command again");
    assertThat(site.produce("half2").exitedWith(1).err()).contains("is being restored");
    assertThat(site.run(restore + scratch.resolve("first")).exitedWith(1).err())
        .as("another backup is not joined to it")
        .contains("TOPIC_ALREADY_EXISTS");
    long id = site.cluster().describe("half2").getId();

    Files.writeString(manifest, whole);
    restore("second", "half");

    assertThat(site.cluster().describe("half2").getId()).isEqualTo(id);
    assertThat(site.read("half2")).containsExactly("0:a=1", "1:b=2");
    site.produce("half2").succeeded();
  }

  @Slow
  @Test
  void usersRightsQuotasAndGroupsComeBack() throws IOException {
    Site old = new Site(CLUSTERS.start(Cluster.brokers(1)));
    old.cluster().cli().stdin("a long secret\n").run("user", "create", "ann").succeeded();
    old.ok("acl grant ann --read --topic orders");
    old.ok("quota set --user ann --produce 1000");
    old.create("jobs");
    old.write("jobs", "a=1", "b=2", "c=3");
    Site fresh = new Site(CLUSTERS.start(Cluster.brokers(1)));
    try (Admin before = old.admin();
        Admin after = fresh.admin()) {
      var position = SharePosition.newBuilder().setTopic("jobs").setNextOffset(3);
      position.addUnfinishedBuilder().setDeliveryCount(2);
      var groups = new Groups(before);
      groups.place("workers", List.of(position.build()));
      var settings = AlterGroupSettingsRequest.newBuilder().setGroup("workers");
      before.alterGroupSettings(settings.putSet("share.auto.offset.reset", "earliest").build());
      old.ok("backup create " + scratch);

      fresh.ok("backup restore " + scratch);

      assertThat(after.describeQuotas().getQuotasList())
          .hasSize(1)
          .isEqualTo(before.describeQuotas().getQuotasList());
      assertThat(after.listGroupSettings()).isEqualTo(before.listGroupSettings());
      assertThat(new Groups(after).positions("workers")).containsExactly(position.build());
      assertThat(before.access().exportUsers().getUsers(0).getCredentialsCount()).isPositive();
      assertThat(after.access().exportUsers()).isEqualTo(before.access().exportUsers());
    }
    assertThat(Files.getPosixFilePermissions(scratch.resolve("users")))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }

  private JsonObject backUp(String name, String since) {
    String option = since.isEmpty() ? "" : " --since " + scratch.resolve(since);
    String printed = site.ok("backup create --json " + scratch.resolve(name) + option).out();
    return JsonParser.parseString(printed).getAsJsonObject();
  }

  private Cli.Result restore(String backup, String topic) {
    return site.ok(
        "backup restore %s --topic %s --as %s2".formatted(scratch.resolve(backup), topic, topic));
  }
}
