package dev.quorumlog.admin.mirror.source;

import com.google.common.base.Strings;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.QuotaEntity;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListConfigResourcesOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListShareGroupOffsetsSpec;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.resource.PatternType;
import org.jspecify.annotations.Nullable;

/** All that the source has besides records. Every call here only reads. */
public final class Catalog implements AutoCloseable {
  /** A value in force. It is the topic's or group's own, or else comes from the brokers. */
  public record Value(String text, boolean own) {}

  /** For a share group, each commit is where its partition's unfinished records begin. */
  public record Group(String name, boolean share, boolean hasMembers, List<Commit> commits) {}

  /** One kind of quota of one entity. */
  public record Limit(QuotaEntity entity, String key) {}

  private final Map<String, Object> settings;
  private @Nullable Admin admin;

  Catalog(Map<String, Object> settings) {
    this.settings = settings;
  }

  private synchronized Admin admin() {
    if (admin == null) {
      admin = Admin.create(settings);
    }
    return admin;
  }

  /** Asks for all at once. Each supplier gives one topic's settings, or throws its refusal. */
  public Map<String, Supplier<Map<String, Value>>> topicSettings(Collection<String> topics) {
    return settings(ConfigResource.Type.TOPIC, topics);
  }

  /** The groups that have settings of their own, with those. */
  public Map<String, Map<String, String>> groupSettings(Predicate<String> chosen) {
    var listing =
        admin()
            .listConfigResources(
                Set.of(ConfigResource.Type.GROUP), new ListConfigResourcesOptions());
    List<String> groups =
        Failures.ifSupported(
                listing.all(), "to list the groups' settings (DescribeConfigs on the cluster)")
            .orElse(List.of())
            .stream()
            .map(ConfigResource::name)
            .filter(chosen)
            .toList();
    Map<String, Map<String, String>> own = new TreeMap<>();
    settings(ConfigResource.Type.GROUP, groups)
        .forEach(
            (group, values) ->
                own.put(
                    group,
                    Map.copyOf(
                        Maps.transformValues(
                            Maps.filterValues(values.get(), Value::own), Value::text))));
    return own;
  }

  private Map<String, Supplier<Map<String, Value>>> settings(
      ConfigResource.Type type, Collection<String> names) {
    Map<String, Supplier<Map<String, Value>>> answers = new TreeMap<>();
    admin()
        .describeConfigs(names.stream().map(name -> new ConfigResource(type, name)).toList())
        .values()
        .forEach(
            (resource, answer) -> {
              String what = "to show the settings of " + resource.name() + " (DescribeConfigs)";
              answers.put(resource.name(), () -> valuesIn(Failures.await(answer, what)));
            });
    return answers;
  }

  private static Map<String, Value> valuesIn(Config config) {
    Map<String, Value> values = new TreeMap<>();
    for (ConfigEntry entry : config.entries()) {
      if (entry.value() != null) {
        boolean own =
            entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG
                || entry.source() == ConfigEntry.ConfigSource.DYNAMIC_GROUP_CONFIG;
        values.put(entry.name(), new Value(entry.value(), own));
      }
    }
    return values;
  }

  /** By name. The source lists only the groups that its user may describe. */
  public List<Group> groups(Predicate<String> chosen) {
    Map<String, GroupListing> listed = new TreeMap<>();
    for (GroupListing each : Failures.await(admin().listGroups().all(), "to list its groups")) {
      if (chosen.test(each.groupId())) {
        listed.put(each.groupId(), each);
      }
    }
    Set<String> shares =
        Maps.filterValues(listed, each -> each.type().equals(Optional.of(GroupType.SHARE)))
            .keySet();
    Map<String, List<Commit>> commits = new HashMap<>();
    addCommits(Sets.difference(listed.keySet(), shares), commits);
    addShareStarts(shares, commits);
    return listed.values().stream()
        .map(
            each ->
                new Group(
                    each.groupId(),
                    shares.contains(each.groupId()),
                    each.groupState()
                        .filter(state -> state != GroupState.EMPTY && state != GroupState.DEAD)
                        .isPresent(),
                    commits.getOrDefault(each.groupId(), List.of()).stream()
                        .sorted(Comparator.comparing(Commit::topicPartition))
                        .toList()))
        .toList();
  }

  private void addCommits(Set<String> groups, Map<String, List<Commit>> commits) {
    if (groups.isEmpty()) {
      return;
    }
    var answers =
        admin()
            .listConsumerGroupOffsets(
                Maps.toMap(groups, group -> new ListConsumerGroupOffsetsSpec()));
    for (String group : groups) {
      List<Commit> its = commits.computeIfAbsent(group, first -> new ArrayList<>());
      Failures.await(answers.partitionsToOffsetAndMetadata(group), "the offsets of group " + group)
          .forEach(
              (at, offset) -> {
                if (offset != null) {
                  its.add(
                      new Commit(at.topic(), at.partition(), offset.offset(), offset.metadata()));
                }
              });
    }
  }

  private void addShareStarts(Set<String> groups, Map<String, List<Commit>> commits) {
    if (groups.isEmpty()) {
      return;
    }
    var answers =
        admin().listShareGroupOffsets(Maps.toMap(groups, group -> new ListShareGroupOffsetsSpec()));
    for (String group : groups) {
      List<Commit> its = commits.computeIfAbsent(group, first -> new ArrayList<>());
      Failures.await(answers.partitionsToOffsetInfo(group), "the offsets of group " + group)
          .forEach(
              (at, info) -> {
                if (info != null && info.startOffset() >= 0) {
                  its.add(new Commit(at.topic(), at.partition(), info.startOffset(), ""));
                }
              });
    }
  }

  /** None if the source checks no rights. */
  public Set<AclRule> rules() {
    var answer = admin().describeAcls(AclBindingFilter.ANY).values();
    return Failures.ifSupported(answer, "to list its ACLs (Describe on the cluster)")
        .orElse(List.of())
        .stream()
        .map(Catalog::ruleOf)
        .collect(Collectors.toSet());
  }

  private static AclRule ruleOf(AclBinding binding) {
    AccessControlEntry entry = binding.entry();
    return AclRule.newBuilder()
        .setPrincipal(entry.principal())
        .setHost(entry.host())
        .setDeny(entry.permissionType() == AclPermissionType.DENY)
        .setOperationValue(entry.operation().code())
        .setResourceValue(binding.pattern().resourceType().code())
        .setName(binding.pattern().name())
        .setPrefix(binding.pattern().patternType() == PatternType.PREFIXED)
        .build();
  }

  /** Those that have a SCRAM password. Kafka never gives it out. */
  public Set<String> users() {
    var answer = admin().describeUserScramCredentials().users();
    return new TreeSet<>(
        Failures.ifSupported(answer, "to list its users (Describe on the cluster)")
            .orElse(List.of()));
  }

  public Map<Limit, Double> quotas() {
    var answer = admin().describeClientQuotas(ClientQuotaFilter.all()).entities();
    Map<Limit, Double> quotas = new HashMap<>();
    Failures.ifSupported(answer, "to list its quotas (DescribeConfigs on the cluster)")
        .orElse(Map.of())
        .forEach(
            (entity, values) ->
                values.forEach(
                    (key, value) -> quotas.put(new Limit(entityOf(entity), key), value)));
    return quotas;
  }

  private static QuotaEntity entityOf(ClientQuotaEntity entity) {
    var ours = QuotaEntity.newBuilder();
    entity
        .entries()
        .forEach(
            (type, nameOrDefault) -> {
              String name = Strings.nullToEmpty(nameOrDefault);
              switch (type) {
                case ClientQuotaEntity.USER -> ours.setUser(name);
                case ClientQuotaEntity.CLIENT_ID -> ours.setClientId(name);
                default -> ours.setAddress(name);
              }
            });
    return ours.build();
  }

  /** The size of each partition's largest replica. Empty if the source does not say. */
  public Map<TopicPartition, Long> sizes(Collection<Integer> brokers) {
    Map<TopicPartition, Long> sizes = new HashMap<>();
    try {
      Failures.await(admin().describeLogDirs(brokers).allDescriptions(), "its sizes")
          .values()
          .stream()
          .flatMap(directories -> directories.values().stream())
          .flatMap(directory -> directory.replicaInfos().entrySet().stream())
          .forEach(
              each ->
                  sizes.merge(
                      new TopicPartition(each.getKey().topic(), each.getKey().partition()),
                      each.getValue().size(),
                      Math::max));
    } catch (QuorumlogException e) {
      return Map.of();
    }
    return sizes;
  }

  @Override
  public synchronized void close() {
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
  }
}
