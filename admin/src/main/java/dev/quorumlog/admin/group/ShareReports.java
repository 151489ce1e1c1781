package dev.quorumlog.admin.group;

import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.ProtoJson;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.SharePosition;
import dev.quorumlog.v1.ShareProgress;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** What the group commands show of a share group. */
record ShareReports(Session session, String group) {
  private record Loss(String topic, int partition, GivenUp run) {}

  Map<TopicPartition, Long> startOffsets() {
    var offsets = new TreeMap<TopicPartition, Long>();
    for (ShareProgress each : progress()) {
      SharePosition position = each.getPosition();
      offsets.put(
          new TopicPartition(position.getTopic(), position.getPartition()),
          position.getStartOffset());
    }
    return offsets;
  }

  void describe(DescribeGroupResponse membership) {
    List<ShareProgress> partitions = progress();
    var table =
        new Table(
            "GROUP",
            "TOPIC",
            "PARTITION",
            "START-OFFSET",
            "LOG-END-OFFSET",
            "LAG",
            "LOCKED",
            "GIVEN-UP");
    for (ShareProgress each : partitions) {
      table.add(
          group,
          each.getPosition().getTopic(),
          each.getPosition().getPartition(),
          each.getPosition().getStartOffset(),
          each.hasEndOffset() ? each.getEndOffset() : null,
          each.hasLag() ? each.getLag() : null,
          each.getLocked(),
          givenUpCount(each));
    }
    JsonObject whole = ProtoJson.of(membership);
    whole.add("partitions", ProtoJson.ofAny(partitions));
    Terminal terminal = session.terminal();
    session.print(
        whole,
        () -> {
          terminal.say(
              "Share group. State: %s. Members: %s. Coordinator: broker %s.",
              membership.getState(), membership.getMembersCount(), membership.getCoordinator());
          table.printTo(terminal);
        });
    partitions.stream()
        .map(ShareProgress::getDeadLetterProblem)
        .filter(problem -> !problem.isEmpty())
        .distinct()
        .forEach(problem -> terminal.say("Warning: dead letters cannot be written. %s", problem));
  }

  void listGivenUp() {
    var table =
        new Table(
            "TOPIC", "PARTITION", "OFFSETS", "CAUSE", "DELIVERIES", "DEAD-LETTER-TOPIC", "TIME");
    List<Loss> all = new ArrayList<>();
    long unlisted = 0;
    for (ShareProgress each : progress()) {
      String topic = each.getPosition().getTopic();
      int partition = each.getPosition().getPartition();
      if (givenUpCount(each) == 0) {
        continue;
      }
      unlisted += givenUpCount(each);
      var request =
          ListGivenUpRequest.newBuilder().setGroup(group).setTopic(topic).setPartition(partition);
      for (GivenUp run : session.admin().listGivenUp(request.build()).getRunsList()) {
        long first = run.getOffsets().getFirstOffset();
        long last = run.getOffsets().getLastOffset();
        unlisted -= last - first + 1;
        all.add(new Loss(topic, partition, run));
        table.add(
            topic,
            partition,
            first == last ? Long.toString(first) : first + "-" + last,
            run.getCause().name().toLowerCase(Locale.ROOT),
            run.getOffsets().getDeliveryCount(),
            run.getDeadLetterTopic(),
            Instant.ofEpochMilli(run.getTimeMs()));
      }
    }
    session.print(all, table);
    if (unlisted > 0) {
      session
          .terminal()
          .say("%s earlier record(s) were given up too, and are no longer listed.", unlisted);
    }
  }

  private static long givenUpCount(ShareProgress progress) {
    return progress.getRejected() + progress.getExhausted() + progress.getDeleted();
  }

  private List<ShareProgress> progress() {
    var request = DescribeShareOffsetsRequest.newBuilder().setGroup(group).build();
    return session.admin().describeShareOffsets(request).getPartitionsList();
  }
}
