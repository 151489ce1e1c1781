package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The topics of one Metadata answer, described a partition at a time, as a job. */
final class TopicAnswers {
  /** A topic as it was asked for, and as it was then; null if there was none. */
  private record Wanted(String name, long id, @Nullable Topic topic) {}

  private final Services services;
  private final Descriptions descriptions;
  private final Map<String, Refusal> refusals;
  private final boolean allTopics;
  private final long firstPartition;
  private final long maxPartitions;
  private final boolean synced;
  private final List<Wanted> wanted = new ArrayList<>();
  private final List<TopicInfo> answers = new ArrayList<>();
  private int finished;
  private TopicInfo.@Nullable Builder current;
  private long steps;

  /**
   * Looks the topics up.
   *
   * @param refusals what to say of missing topics, by name, other than that they are unknown
   * @param synced whether the metadata has been shown to be as new as the request
   */
  TopicAnswers(
      Descriptions descriptions,
      MetadataRequest request,
      Map<String, Refusal> refusals,
      boolean synced) {
    this.synced = synced;
    this.descriptions = descriptions;
    this.refusals = refusals;
    services = descriptions.services();
    allTopics = request.getAllTopics();
    firstPartition = Integer.toUnsignedLong(request.getFirstPartition());
    long most = Integer.toUnsignedLong(request.getMaxPartitions());
    maxPartitions = request.getWithoutPartitions() ? 0 : most == 0 ? Long.MAX_VALUE : most;
    if (allTopics) {
      services.metadata().topics().stream()
          .filter(topic -> !topic.isInternal() || request.getIncludeInternal())
          .forEach(topic -> want(topic.name(), 0, topic));
    } else {
      request.getTopicsList().forEach(name -> want(name, 0, services.metadata().topic(name)));
      request.getTopicIdsList().forEach(id -> want("", id, services.metadata().topic(id)));
    }
  }

  /** Clients act on "no such topic" for good, so a node that may be behind does not say it. */
  static Refusal missing(String name, long id, boolean synced) {
    return synced
        ? Refusals.unknownTopic(name, id)
        : Refusals.of(
            ErrorCode.CONTROLLER_NOT_AVAILABLE,
            "This broker knows no topic %s, but cannot reach the controller to be sure."
                .formatted(
                    id == 0 ? Refusals.quote(name) : "with the id " + Long.toUnsignedString(id)));
  }

  /** How many partitions the answer will list. */
  long partitions() {
    return wanted.stream()
        .mapToLong(one -> one.topic() == null ? 0 : one.topic().partitions())
        .sum();
  }

  void describe(Reply<List<TopicInfo>> reply) {
    Refusal busy = services.slicer().refusal(steps);
    if (busy != null) {
      reply.refuse(busy);
    } else {
      services.slicer().repeat(steps, this::step, () -> reply.done(answers));
    }
  }

  private void want(String name, long id, @Nullable Topic topic) {
    wanted.add(new Wanted(name, id, topic));
    steps += topic == null ? 1 : Math.max(1, listed(topic));
  }

  private long listed(Topic topic) {
    return Math.min(maxPartitions, topic.partitions() - firstPartition);
  }

  private void step() {
    Wanted next = wanted.get(finished);
    Topic topic = next.topic();
    if (topic == null) {
      finishMissing(next);
      return;
    }
    TopicInfo.Builder info = current != null ? current : descriptions.withoutPartitions(topic);
    if (listed(topic) > 0) {
      int index = (int) firstPartition + info.getPartitionsCount();
      info.addPartitions(descriptions.partition(new GroupId(topic.id(), index)));
      current = info.getPartitionsCount() < listed(topic) ? info : null;
    }
    if (current != null) {
      return;
    }
    if (services.metadata().topic(topic.id()) == null) {
      finishMissing(next);
    } else {
      answers.add(info.build());
      finished++;
    }
  }

  private void finishMissing(Wanted missing) {
    finished++;
    if (!allTopics) {
      Refusal unknown = missing(missing.name(), missing.id(), synced);
      answers.add(
          TopicInfo.newBuilder()
              .setName(missing.name())
              .setId(missing.id())
              .setRefusal(refusals.getOrDefault(missing.name(), unknown))
              .build());
    }
  }
}
