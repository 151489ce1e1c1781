package dev.quorumlog.admin.cluster;

import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DecommissionResponse;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.Setting;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "broker", description = "Run or remove a node, and set the cluster's defaults.")
public final class BrokerCommands extends Subcommand {
  @Command(
      name = "config",
      description =
          "Change cluster-wide defaults live or, with no option, show each value and its source.")
  void config(
      @Option(names = "--set", paramLabel = "K=V", description = "A value for the whole cluster.")
          @Nullable Map<String, String> set,
      @Option(
              names = "--unset",
              paramLabel = "K",
              description = "Go back to each node's own value.")
          @Nullable List<String> unset) {
    if (set == null && unset == null) {
      printSettings(session(), "");
      return;
    }
    var request =
        AlterClusterSettingsRequest.newBuilder()
            .putAllSet(set == null ? Map.of() : set)
            .addAllUnset(unset == null ? List.of() : unset)
            .build();
    admin().alterClusterSettings(request);
    session().print(request, "Updated the cluster's settings.");
  }

  @Command(
      name = "decommission",
      description = "Move everything off a node, and remove it from the cluster.")
  void decommission(
      @Parameters(paramLabel = "ID", description = "The node's broker.id.") int id,
      @Option(
              names = "--discard-quarantine",
              description =
                  "Give up the quarantined records that only this node has, instead of moving them.")
          boolean discardQuarantine,
      @Mixin Moves moves) {
    var request =
        DecommissionRequest.newBuilder().setBrokerId(id).setDiscardQuarantine(discardQuarantine);
    DecommissionResponse plan = admin().decommission(request.build());
    boolean done = moves.awaitGone(session(), id);
    session()
        .print(
            plan,
            done
                ? "Node " + id + " has left the cluster, and can be stopped."
                : "Node " + id + " is leaving. Stop it once cluster status no longer lists it.");
  }

  /** Shows the settings of a topic or, given no name, of the cluster. */
  public static void printSettings(Session session, String topic) {
    var request = DescribeSettingsRequest.newBuilder().setTopic(topic).build();
    printSettings(session, session.admin().describeSettings(request));
  }

  public static void printSettings(Session session, DescribeSettingsResponse described) {
    session.terminal().warnIfStale(described.getPossiblyStale());
    List<Setting> settings = described.getSettingsList();
    var table = new Table("SETTING", "VALUE", "SOURCE");
    for (Setting setting : settings) {
      String source = setting.getSource().name().toLowerCase(Locale.ROOT);
      table.add(setting.getName(), setting.getValue(), source);
    }
    session.print(settings, table);
  }
}
