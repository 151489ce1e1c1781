package dev.quorumlog.admin.topic;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import dev.quorumlog.admin.cluster.BrokerCommands;
import dev.quorumlog.admin.cluster.Moves;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteRecordsResponse;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.ReplicaList;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "topic", description = "Create, change, inspect and delete topics.")
public final class TopicCommands extends Subcommand {
  private static final String NAME = "The topic's name.";

  @Command(name = "create", description = "Create a topic.")
  void create(
      @Parameters(paramLabel = "NAME", description = NAME) String name,
      @Option(names = "--partitions", paramLabel = "N", description = "Default: num.partitions.")
          @Nullable Integer partitions,
      @Option(
              names = "--replication-factor",
              paramLabel = "N",
              description = "Default: default.replication.factor.")
          @Nullable Integer replicationFactor,
      @Option(
              names = "--replica-assignment",
              paramLabel = "1:2:3,2:3:1",
              description = "Each partition's brokers, its preferred leader first.")
          @Nullable String assignment,
      @Option(names = "--config", paramLabel = "K=V", description = "A setting of this topic.")
          @Nullable Map<String, String> configs,
      @Option(names = "--if-not-exists", description = "Succeed if the topic is already there.")
          boolean ifNotExists) {
    var topic =
        NewTopic.newBuilder().setName(name).putAllConfigs(configs == null ? Map.of() : configs);
    if (assignment != null) {
      topic.addAllAssignment(parseAssignment(assignment));
      requireAgrees("--partitions", partitions, topic.getAssignmentCount());
      requireAgrees(
          "--replication-factor", replicationFactor, topic.getAssignment(0).getBrokersCount());
    } else {
      Optional.ofNullable(partitions).ifPresent(topic::setPartitions);
      Optional.ofNullable(replicationFactor).ifPresent(topic::setReplicationFactor);
    }
    CreatedTopic created =
        admin()
            .createTopics(CreateTopicsRequest.newBuilder().addTopics(topic).build())
            .getTopics(0);
    if (ifNotExists && created.getRefusal().getCode() == ErrorCode.TOPIC_ALREADY_EXISTS) {
      TopicInfo existing = session().topic(name);
      session()
          .print(
              CreatedTopic.newBuilder()
                  .setName(name)
                  .setId(existing.getId())
                  .setPartitions(existing.getPartitionsCount())
                  .setReplicationFactor(existing.getReplicationFactor())
                  .build(),
              "Topic " + name + " is already there.");
      return;
    }
    Problems.throwIfRefused(created.getRefusal());
    session()
        .print(
            created,
            "Created topic %s (partitions: %s, replication factor: %s)."
                .formatted(name, created.getPartitions(), created.getReplicationFactor()));
  }

  @Command(name = "alter", description = "Change a topic, all or nothing.")
  void alter(
      @Parameters(paramLabel = "NAME", description = NAME) String name,
      @Option(
              names = "--partitions",
              paramLabel = "N",
              description = "The new total, which must be higher.")
          @Nullable Integer partitions,
      @Option(
              names = "--replication-factor",
              paramLabel = "N",
              description = "Add or remove replicas of every partition.")
          @Nullable Integer replicationFactor,
      @Option(names = "--config", paramLabel = "K=V", description = "A setting of this topic.")
          @Nullable Map<String, String> configs,
      @Option(names = "--unset", paramLabel = "K", description = "Go back to the cluster's value.")
          @Nullable List<String> unset,
      @Mixin Moves moves) {
    if (partitions == null && replicationFactor == null && configs == null && unset == null) {
      throw new WrongUsageException(
          "Nothing to change: give --partitions, --replication-factor, --config or --unset.");
    }
    var request =
        AlterTopicRequest.newBuilder()
            .setName(name)
            .putAllSet(configs == null ? Map.of() : configs)
            .addAllUnset(unset == null ? List.of() : unset);
    Optional.ofNullable(partitions).ifPresent(request::setPartitions);
    Optional.ofNullable(replicationFactor).ifPresent(request::setReplicationFactor);
    admin().alterTopic(request.build());
    boolean done =
        replicationFactor == null || moves.awaitReplicaCount(session(), name, replicationFactor);
    session()
        .print(
            request.build(), "Altered topic " + name + (done ? "." : ". Its replicas are moving."));
  }

  @Command(
      name = "describe",
      description = "Show each partition's leader, replicas and in-sync replicas.")
  void describe(
      @Parameters(paramLabel = "NAME", arity = "0..1", description = "Default: every topic.")
          @Nullable String name,
      @Mixin TopicDescription description) {
    var request = MetadataRequest.newBuilder();
    MetadataResponse metadata =
        metadata(name == null ? request.setAllTopics(true) : request.addTopics(name));
    metadata.getTopicsList().forEach(topic -> Problems.throwIfRefused(topic.getRefusal()));
    description.print(session(), metadata);
  }

  @Command(name = "config", description = "Show each setting in force for a topic, and its source.")
  void config(@Parameters(paramLabel = "NAME", description = NAME) String name) {
    BrokerCommands.printSettings(session(), session().topic(name).getName());
  }

  @Command(name = "list", description = "List the topics.")
  void list() {
    MetadataResponse metadata = metadata(MetadataRequest.newBuilder().setAllTopics(true));
    List<String> names = metadata.getTopicsList().stream().map(TopicInfo::getName).toList();
    session().print(names, () -> names.forEach(terminal()::print));
  }

  @Command(
      name = "delete",
      description = "Delete a topic, its records and the offsets committed for it.")
  void delete(@Parameters(paramLabel = "NAME", description = NAME) String name) {
    session()
        .print(
            admin().deleteTopic(DeleteTopicRequest.newBuilder().setName(name).build()),
            "Deleted topic " + name + ".");
  }

  @Command(name = "delete-records", description = "Delete a partition's oldest records.")
  void deleteRecords(
      @Parameters(paramLabel = "NAME", description = NAME) String name,
      @Option(
              names = "--partition",
              paramLabel = "P",
              required = true,
              description = "The partition. Required.")
          int partition,
      @Option(
              names = "--before",
              paramLabel = "O",
              required = true,
              description = "The first offset to keep; -1 keeps none. Required.")
          long before) {
    WrongUsageException.requireRange("--before", before, -1, Long.MAX_VALUE);
    var request = DeleteRecordsRequest.newBuilder().setTopic(name).setPartition(partition);
    DeleteRecordsResponse result = admin().deleteRecords(request.setBeforeOffset(before).build());
    session()
        .print(
            result,
            "Partition %s of %s now starts at offset %s."
                .formatted(partition, name, result.getStartOffset()));
  }

  private MetadataResponse metadata(MetadataRequest.Builder request) {
    MetadataResponse metadata = admin().metadata(request.build());
    if (metadata.getPossiblyStale()) {
      terminal()
          .say(
              "Warning: the controller has no majority, so this is possibly stale. It is what broker "
                  + metadata.getBrokerId()
                  + " knows.");
    }
    return metadata;
  }

  private static List<ReplicaList> parseAssignment(String text) {
    var assignment = new ArrayList<ReplicaList>();
    for (String partition : Splitter.on(',').split(text)) {
      var replicas = ReplicaList.newBuilder();
      for (String broker : Splitter.on(':').trimResults().split(partition)) {
        Integer id = Ints.tryParse(broker);
        if (id == null) {
          throw new WrongUsageException(
              "--replica-assignment takes broker ids such as 1:2:3,2:3:1, not '" + text + "'.");
        }
        replicas.addBrokers(id);
      }
      assignment.add(replicas.build());
    }
    return assignment;
  }

  private static void requireAgrees(String flag, @Nullable Integer given, int assigned) {
    if (given != null && given != assigned) {
      throw new WrongUsageException(
          "%s says %s but --replica-assignment says %s. Give only one of them."
              .formatted(flag, given, assigned));
    }
  }
}
