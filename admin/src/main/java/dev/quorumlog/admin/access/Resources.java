package dev.quorumlog.admin.access;

import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options that name what a grant or a rule is about. */
final class Resources {
  static final String OPTIONS =
      "--topic, --topic-prefix, --group, --group-prefix, --transactional-id, --transactional-id-prefix, --cluster";

  @Option(names = "--topic", paramLabel = "NAME", description = "One topic.")
  private List<String> topics = new ArrayList<>();

  @Option(
      names = "--topic-prefix",
      paramLabel = "PREFIX",
      description = "Every topic that starts with this; '' for all.")
  private List<String> topicPrefixes = new ArrayList<>();

  @Option(names = "--group", paramLabel = "NAME", description = "One group.")
  private List<String> groups = new ArrayList<>();

  @Option(
      names = "--group-prefix",
      paramLabel = "PREFIX",
      description = "Every group that starts with this; '' for all.")
  private List<String> groupPrefixes = new ArrayList<>();

  @Option(names = "--transactional-id", paramLabel = "NAME", description = "One transactional id.")
  private List<String> ids = new ArrayList<>();

  @Option(
      names = "--transactional-id-prefix",
      paramLabel = "PREFIX",
      description = "Every transactional id that starts with this; '' for all.")
  private List<String> idPrefixes = new ArrayList<>();

  @Option(names = "--cluster", description = "The cluster.")
  private boolean cluster;

  /** Each lacks its right. */
  List<Grant.Builder> asGrants() {
    List<Grant.Builder> all = new ArrayList<>();
    add(all, Resource.TOPIC, topics, topicPrefixes);
    add(all, Resource.GROUP, groups, groupPrefixes);
    add(all, Resource.TRANSACTIONAL_ID, ids, idPrefixes);
    add(all, Resource.CLUSTER, cluster ? List.of("") : List.of(), List.of());
    return all;
  }

  /** Each has only its resource, name and prefix. */
  List<AclRule.Builder> asRules() {
    List<AclRule.Builder> all = new ArrayList<>();
    for (Grant.Builder named : asGrants()) {
      var rule =
          AclRule.newBuilder().setResource(AclRule.Resource.valueOf(named.getResource().name()));
      if (named.getResource() == Resource.CLUSTER) {
        all.add(rule.setName("kafka-cluster"));
      } else if (named.getPrefix() && named.getName().isEmpty()) {
        all.add(rule.setName("*"));
      } else {
        all.add(rule.setName(named.getName()).setPrefix(named.getPrefix()));
      }
    }
    if (all.isEmpty()) {
      throw new WrongUsageException("Name a resource (" + OPTIONS + ").");
    }
    return all;
  }

  private static void add(
      List<Grant.Builder> all, Resource resource, List<String> names, List<String> prefixes) {
    names.forEach(name -> all.add(Grant.newBuilder().setResource(resource).setName(name)));
    prefixes.forEach(
        name -> all.add(Grant.newBuilder().setResource(resource).setName(name).setPrefix(true)));
  }
}
