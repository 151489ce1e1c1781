package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static dev.quorumlog.broker.contract.call.RefusedException.invalid;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.Hosts;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Refuses names, grants, rules and filters that could not do what their author meant. That includes
 * any with a field from a later release, which may narrow it in a way that this one would miss.
 */
final class AccessChecks {
  private static final Pattern PLAIN_NAME = Pattern.compile("[\\w.@-]{1,128}");
  private static final Pattern TOPIC = Pattern.compile("[\\w.-]{0,249}");
  private static final int MAX_NAME_CHARS = 255;
  private static final int MAX_ITEMS = 10_000;

  private AccessChecks() {}

  /** Such a name fits any protocol's way to sign in, and nodes of every release can store it. */
  static boolean isPlainName(String user) {
    return PLAIN_NAME.matcher(user).matches();
  }

  static String user(String name) {
    if (!Principal.isWellFormed(name)) {
      throw invalid(
          "A user's name has 1 to %d characters and no control character, so it cannot be %s."
              .formatted(Principal.MAX_NAME_CHARS, quote(name)));
    }
    return name;
  }

  static <T> List<T> fewEnough(List<T> items) {
    if (items.size() > MAX_ITEMS) {
      throw invalid(
          "The request has %d items, and the limit is %d.".formatted(items.size(), MAX_ITEMS));
    }
    return items;
  }

  static Grant grant(Grant grant) {
    Resource resource = grant.getResource();
    Right right = grant.getRight();
    if (right == Right.RIGHT_UNSPECIFIED
        || resource == Resource.RESOURCE_UNSPECIFIED
        || isFromLater(grant, right, resource)) {
      throw invalid(
          "A right is READ, WRITE or ADMIN, on a TOPIC, a GROUP, a TRANSACTIONAL_ID or the CLUSTER.");
    }
    if (right == Right.WRITE && (resource == Resource.GROUP || resource == Resource.CLUSTER)) {
      throw invalid(
          "Only topics and transactional ids have a write right. To join a group and commit for it takes read.");
    }
    String name = grant.getName();
    if (resource == Resource.CLUSTER
        ? !name.isEmpty() || grant.getPrefix()
        : name.isEmpty() && !grant.getPrefix()) {
      throw invalid(
          "A right on a topic or a group needs a name or a prefix, and one on the cluster takes neither.");
    }
    if (name.equals(AclRules.ANY)
        || name.length() > MAX_NAME_CHARS
        || (resource == Resource.TOPIC && !TOPIC.matcher(name).matches())) {
      throw invalid(
          quote(name)
              + " cannot be granted. A grant has no wildcards: use a prefix, which may be empty to cover all.");
    }
    return grant;
  }

  static AclRule rule(AclRule rule) {
    question(rule.getOperation(), rule.getResource());
    if (isFromLater(rule)) {
      throw invalid("The rule has a field that this release does not know.");
    }
    if (!rule.getPrincipal().startsWith(AclRules.USER_PREFIX)) {
      throw invalid(
          "Write the principal as User:NAME, or User:* for everybody. %s would match nobody."
              .formatted(quote(rule.getPrincipal())));
    }
    user(AclRules.userOf(rule.getPrincipal()));
    if (!Hosts.isWellFormed(rule.getHost())) {
      throw invalid(
          "A rule's host is an IP address, a range such as 10.0.0.0/8, or *. %s would match no client."
              .formatted(quote(rule.getHost())));
    }
    if (rule.getName().isEmpty() || rule.getName().length() > MAX_NAME_CHARS) {
      throw invalid("A rule's name has 1 to " + MAX_NAME_CHARS + " characters. For all, write *.");
    }
    if (rule.getResource() == AclRule.Resource.CLUSTER
        && !rule.getName().equals(AclRules.CLUSTER_NAME)) {
      throw invalid("The cluster's name in a rule is " + AclRules.CLUSTER_NAME + ".");
    }
    return rule;
  }

  static void question(AclRule.Operation operation, AclRule.Resource resource) {
    if (operation == AclRule.Operation.OPERATION_UNSPECIFIED
        || operation == AclRule.Operation.UNRECOGNIZED
        || resource == AclRule.Resource.RESOURCE_UNSPECIFIED
        || resource == AclRule.Resource.UNRECOGNIZED) {
      throw invalid("Name one operation, such as READ, and one kind of resource, such as TOPIC.");
    }
  }

  static AclFilter filter(AclFilter filter) {
    if (isFromLater(filter, filter.getOperation(), filter.getResource(), filter.getPattern())) {
      throw invalid("The filter has a field or a value that this release does not know.");
    }
    return filter;
  }

  private static boolean isFromLater(Message message, Enum<?>... values) {
    return !message.getUnknownFields().asMap().isEmpty()
        || Stream.of(values).anyMatch(value -> value.name().equals("UNRECOGNIZED"));
  }
}
