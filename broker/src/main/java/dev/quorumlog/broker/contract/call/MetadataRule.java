package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Resource.TOPIC;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Metadata shows the brokers to every caller, and a topic to those with a right on it. A hidden
 * topic gets the same refusal whether or not it exists.
 */
final class MetadataRule {
  private MetadataRule() {}

  static CompletableFuture<MetadataResponse> apply(
      Permit permit, MetadataRequest request, Next<MetadataRequest, MetadataResponse> next) {
    if (request.getAllTopics()) {
      return next.apply(request.toBuilder().clearTopics().clearTopicIds().build())
          .thenApply(
              answer ->
                  with(answer, permit.visible(TOPIC, answer.getTopicsList(), TopicInfo::getName)));
    }
    var names = new ItemFilter<>(request.getTopicsList(), name -> permit.checkSight(TOPIC, name));
    MetadataRequest visible =
        request.toBuilder()
            .clearAllowAutoCreate()
            .clearTopics()
            .addAllTopics(names.allowed())
            .build();
    return next.apply(visible)
        .thenCompose(
            answer ->
                request.getAllowAutoCreate() && permit.autoCreatesTopics()
                    ? create(permit, request, answer, next)
                    : completedFuture(answer))
        .thenApply(
            answer -> {
              List<TopicInfo> found = answer.getTopicsList();
              List<TopicInfo> topics =
                  new ArrayList<>(
                      names.merge(found.subList(0, names.allowed().size()), MetadataRule::refused));
              found.stream()
                  .skip(names.allowed().size())
                  .forEach(byId -> topics.add(hideUnlessVisible(permit, byId)));
              return with(answer, topics);
            });
  }

  /** Creates the missing topics that the caller may create, and refuses the other missing ones. */
  private static CompletableFuture<MetadataResponse> create(
      Permit permit,
      MetadataRequest request,
      MetadataResponse first,
      Next<MetadataRequest, MetadataResponse> next) {
    var missing =
        new ItemFilter<>(
            first.getTopicsList().stream()
                .filter(MetadataRule::isMissing)
                .map(TopicInfo::getName)
                .toList(),
            permit::checkCreating);
    var creation = request.toBuilder().clearTopics().clearTopicIds();
    return missing
        .pass(
            names ->
                next.apply(creation.addAllTopics(names).build())
                    .thenApply(MetadataResponse::getTopicsList),
            (name, refusal) -> refused(name, cannotCreate(refusal)))
        .thenApply(
            second -> {
              Iterator<TopicInfo> outcomes = second.iterator();
              List<TopicInfo> topics = new ArrayList<>();
              first
                  .getTopicsList()
                  .forEach(topic -> topics.add(isMissing(topic) ? outcomes.next() : topic));
              return with(first, topics);
            });
  }

  private static TopicInfo refused(String name, Refusal refusal) {
    return TopicInfo.newBuilder().setName(name).setRefusal(refusal).build();
  }

  private static Refusal cannotCreate(Refusal lack) {
    return lack.toBuilder()
        .setMessage("The topic does not exist, and cannot be created. " + lack.getMessage())
        .build();
  }

  private static boolean isMissing(TopicInfo topic) {
    return topic.getRefusal().getCode() == ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
        && topic.getId() == 0
        && !topic.getName().isEmpty();
  }

  private static TopicInfo hideUnlessVisible(Permit permit, TopicInfo topic) {
    return topic.hasRefusal() || permit.rights().show(TOPIC, topic.getName())
        ? topic
        : TopicInfo.newBuilder()
            .setId(topic.getId())
            .setRefusal(permit.hidden(topic.getId()))
            .build();
  }

  private static MetadataResponse with(MetadataResponse answer, List<TopicInfo> topics) {
    return answer.toBuilder().clearTopics().addAllTopics(topics).build();
  }
}
