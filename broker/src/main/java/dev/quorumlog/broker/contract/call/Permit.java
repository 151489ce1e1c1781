package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** One caller's rights at one moment, and the refusals for what they do not cover. */
public record Permit(
    String user,
    Rights rights,
    BooleanSupplier autoCreation,
    LongFunction<@Nullable String> topicNames,
    BiFunction<ErrorCode, String, Refusal> refusals) {
  /** What everybody has on a node that checks no rights. */
  public static final Permit EVERYTHING =
      new Permit("", Rights.ALL, () -> true, id -> null, Refusals::of);

  boolean autoCreatesTopics() {
    return autoCreation.getAsBoolean();
  }

  /** Throws {@link RefusedException} unless the caller has the right. */
  public void require(AclRule.Operation right, Resource resource, String name) {
    throwIfAny(check(right, resource, name));
  }

  /** Why the caller may not do it to the cluster; null if it may. */
  public @Nullable Refusal checkCluster(AclRule.Operation right) {
    return check(right, Resource.CLUSTER, AclRules.CLUSTER_NAME);
  }

  @Nullable Refusal checkCreating(String topic) {
    return rights.allowCreating(topic)
        ? null
        : check(AclRule.Operation.CREATE, Resource.TOPIC, topic);
  }

  /** Why the caller may not do it; null if it may. */
  public @Nullable Refusal check(AclRule.Operation right, Resource resource, String name) {
    return rights.allow(right, resource, name)
        ? null
        : denial("lacks the " + lowerCase(right) + " right", resource, name);
  }

  /** As {@link #check}, for a topic that is given by its name or, unless that is 0, by its id. */
  @Nullable Refusal checkTopic(AclRule.Operation right, String name, long id) {
    if (id == 0 || rights.isEverything()) {
      return check(right, Resource.TOPIC, name);
    }
    String named = topicNames.apply(id);
    if (named == null) {
      return Refusals.unknownTopic(name, id);
    }
    return rights.show(Resource.TOPIC, named) ? check(right, Resource.TOPIC, named) : hidden(id);
  }

  /** Why the caller may not see it; null if it may. */
  public @Nullable Refusal checkSight(Resource resource, String name) {
    return check(AclRule.Operation.DESCRIBE, resource, name);
  }

  /** Those of the items that the caller may see. */
  <T> List<T> visible(Resource resource, List<T> items, Function<T, String> name) {
    return items.stream().filter(item -> rights.show(resource, name.apply(item))).toList();
  }

  /** The refusal for a topic's id, which must not give away its name. */
  Refusal hidden(long id) {
    return refusals.apply(
        ErrorCode.TOPIC_AUTHORIZATION_FAILED,
        "User %s has no right on the topic with the id %s."
            .formatted(quote(user), Long.toUnsignedString(id)));
  }

  @Nullable Refusal checkWritingSomeTopic() {
    return rights.allowOnCluster(AclRule.Operation.IDEMPOTENT_WRITE)
            || rights.allowWritingSomeTopic()
        ? null
        : refusals.apply(
            ErrorCode.CLUSTER_AUTHORIZATION_FAILED,
            "User %s may not write to any topic. See: quorumlog acl why --help"
                .formatted(quote(user)));
  }

  private Refusal denial(String lack, Resource resource, String name) {
    ErrorCode code =
        switch (resource) {
          case TOPIC -> ErrorCode.TOPIC_AUTHORIZATION_FAILED;
          case GROUP -> ErrorCode.GROUP_AUTHORIZATION_FAILED;
          case TRANSACTIONAL_ID -> ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
          default -> ErrorCode.CLUSTER_AUTHORIZATION_FAILED;
        };
    String what =
        resource == Resource.CLUSTER ? "the cluster" : lowerCase(resource) + " " + quote(name);
    return refusals.apply(
        code, "User %s %s on %s. See: quorumlog acl why --help".formatted(quote(user), lack, what));
  }

  public static void throwIfAny(@Nullable Refusal refusal) {
    if (refusal != null) {
      throw new RefusedException(refusal);
    }
  }

  private static String lowerCase(Enum<?> word) {
    return word.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
