package dev.quorumlog.admin.topic;

import dev.quorumlog.admin.cluster.Moves;
import dev.quorumlog.admin.cluster.OverrideOptions;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectPreferredResponse;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Move;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.UncleanElection;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "partition",
    description = "Elect a leader, move replicas, and see what an override lost.")
public final class PartitionCommands extends Subcommand {
  static final String TOPIC = "The topic's name.";
  static final String PARTITION = "The partition's number.";

  @Command(name = "elect", description = "Choose a partition's leader.")
  void elect(
      @Parameters(index = "0", paramLabel = "TOPIC", description = TOPIC) String topic,
      @Parameters(index = "1", paramLabel = "P", description = PARTITION) int partition,
      @Option(names = "--preferred", description = "Hand the partition to its first replica.")
          boolean preferred,
      @Option(
              names = "--unclean",
              description =
                  "Override a lost quorum: the most complete survivor leads. May discard records.")
          boolean unclean,
      @Mixin OverrideOptions guard)
      throws IOException {
    if (preferred == unclean) {
      throw new WrongUsageException("Give either --preferred or --unclean.");
    }
    if (preferred && guard.isGiven()) {
      throw new WrongUsageException("--dry-run and --yes go with --unclean.");
    }
    if (preferred) {
      electPreferred(topic, partition);
      return;
    }
    var request = ElectUncleanRequest.newBuilder().setTopic(topic).setPartition(partition);
    Function<Boolean, UncleanElection> elect =
        dryRun -> admin().electUnclean(request.setDryRun(dryRun).build()).getElection();
    if (!guard.isDryRun()) {
      guard.confirm(terminal(), () -> List.of(OverrideOptions.describe(elect.apply(true), true)));
    }
    UncleanElection election = elect.apply(guard.isDryRun());
    session().print(election, OverrideOptions.describe(election, guard.isDryRun()));
    if (!guard.isDryRun() && !election.getLossless()) {
      terminal().say("To see what was lost: quorumlog partition losses " + topic + " " + partition);
    }
  }

  @Command(name = "reassign", description = "Move a partition to other brokers.")
  void reassign(
      @Parameters(index = "0", paramLabel = "TOPIC", description = TOPIC) String topic,
      @Parameters(index = "1", paramLabel = "P", description = PARTITION) int partition,
      @Option(
              names = "--replicas",
              paramLabel = "1,2,4",
              split = ",",
              hideParamSyntax = true,
              description = "The brokers, the preferred leader first.")
          @Nullable List<Integer> replicas,
      @Option(names = "--cancel", description = "Give up the move that is under way.")
          boolean cancel,
      @Mixin Moves moves) {
    List<Integer> target = replicas == null ? List.of() : replicas;
    if (cancel != target.isEmpty()) {
      throw new WrongUsageException("Give either --replicas or --cancel.");
    }
    var request =
        ReassignRequest.newBuilder()
            .setTopic(topic)
            .setPartition(partition)
            .addAllReplicas(target)
            .build();
    admin().reassign(request);
    if (cancel) {
      session()
          .print(request, "Cancelled the move of partition %s of %s.".formatted(partition, topic));
      return;
    }
    var move = Move.newBuilder().setTopic(topic).setPartition(partition).addAllTo(target);
    boolean done = moves.awaitArrived(session(), List.of(move.build()));
    session()
        .print(
            request,
            "Partition %s of %s is %s brokers %s."
                .formatted(partition, topic, done ? "on" : "moving to", Table.commas(target)));
  }

  private void electPreferred(String topic, int partition) {
    var request = ElectPreferredRequest.newBuilder().setTopic(topic).setPartition(partition);
    ElectPreferredResponse result;
    try {
      result = admin().electPreferred(request.build());
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.ELECTION_NOT_NEEDED) {
        throw e;
      }
      int first = session().topic(topic).getPartitions(partition).getReplicas(0);
      result = ElectPreferredResponse.newBuilder().setLeader(first).build();
    }
    session()
        .print(
            result,
            "Broker %s leads partition %s of %s.".formatted(result.getLeader(), partition, topic));
  }
}
