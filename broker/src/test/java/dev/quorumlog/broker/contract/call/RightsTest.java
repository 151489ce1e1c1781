package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALL;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import dev.quorumlog.v1.Grant;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RightsTest {
  private static final List<String> NAMES = List.of("a", "ab", "abc", "abd", "b", "ba", "*", "*a");
  private static final List<AclRule.Operation> OPERATIONS =
      List.copyOf(EnumSet.range(ALL, AclRule.Operation.IDEMPOTENT_WRITE));

  private final Random random = new Random(1);

  @Test
  void aDenyWinsAndImpliesNothing() {
    Rights rights =
        rights(
            rule(ALL, "shop.").setPrefix(true),
            rule(READ, "shop.pay").setDeny(true),
            rule(WRITE, "*").setDeny(true).setHost("10.0.0.0/8"));

    assertThat(rights.allow(READ, TOPIC, "shop.orders")).isTrue();
    assertThat(rights.allow(READ, TOPIC, "shop.pay")).isFalse();
    assertThat(rights.allow(DESCRIBE, TOPIC, "shop.pay")).isTrue();
    assertThat(rights.allow(WRITE, TOPIC, "shop.orders")).isFalse();
    assertThat(rights.allowWritingSomeTopic()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "10.0.0.7,10.0.0.7,true",
    "10.0.0.7,10.0.0.70,false",
    "10.0.0.0/29,10.0.0.7,true",
    "10.0.0.0/29,10.0.0.8,false",
    "0.0.0.0/0,0:0:0:0:0:0:0:1,false",
    "::1,0:0:0:0:0:0:0:1,true",
    "fe80::/10,fe80:0:0:0:0:0:0:1%eth9,true",
    "10.0.0.7,'',false"
  })
  void aHostIsAnAddressOrARange(String host, String client, boolean covered) {
    assertThat(Hosts.cover(host, client)).isEqualTo(covered);
  }

  @Test
  void whatNobodyHasARuleAboutCanBeOpen() {
    var everybodys = new RuleIndex(List.of(rule(READ, "shop.").setPrefix(true).build()));
    var stranger = new Rights(List.of(), "", everybodys);

    assertThat(stranger.allow(WRITE, TOPIC, "logs")).isTrue();
    assertThat(stranger.allow(WRITE, TOPIC, "shop.orders")).isFalse();
  }

  @Test
  void theIndexAndFiltersFindWhatKafkasFiltersMatch() {
    for (int round = 0; round < 2000; round++) {
      List<AclRule> rules =
          Stream.generate(
                  () ->
                      rule(any(OPERATIONS), any(NAMES))
                          .setResource(any(List.of(TOPIC, Resource.GROUP)))
                          .setPrefix(random.nextBoolean())
                          .build())
              .limit(8)
              .toList();
      String name = any(NAMES);
      for (PatternType type : EnumSet.range(PatternType.ANY, PatternType.PREFIXED)) {
        var kafkas =
            new AclBindingFilter(
                new ResourcePatternFilter(ResourceType.TOPIC, name, type),
                AccessControlEntryFilter.ANY);
        AclFilter ours =
            AclFilter.newBuilder()
                .setResource(TOPIC)
                .setName(name)
                .setPattern(AclFilter.Pattern.valueOf(type.name()))
                .build();
        List<AclRule> expected =
            rules.stream().filter(rule -> kafkas.matches(binding(rule))).toList();

        assertThat(rules.stream().filter(rule -> AclRules.matches(ours, rule))).isEqualTo(expected);
        if (type == PatternType.MATCH) {
          assertThat(new RuleIndex(rules).covering(TOPIC, name)).hasSameElementsAs(expected);
        }
      }
    }
  }

  /** The first release knew of topics, groups and the cluster, and had three rights on them. */
  @Test
  void storedGrantsGiveExactlyTheRightsThatTheyDid() {
    for (int round = 0; round < 3000; round++) {
      List<Grant> grants = Stream.generate(this::grant).limit(random.nextInt(4)).toList();
      var user = UserRecord.newBuilder().setName("ann").addAllGrants(grants).build();
      var rights = new Rights(List.of(new RuleIndex(AclRules.of(user))), "10.0.0.7", null);
      boolean root = holds(grants, Grant.Resource.CLUSTER, "", Grant.Right.ADMIN);
      boolean watcher = holds(grants, Grant.Resource.CLUSTER, "", Grant.Right.READ);
      for (var kind : List.of(Grant.Resource.TOPIC, Grant.Resource.GROUP, Grant.Resource.CLUSTER)) {
        for (String name : kind == Grant.Resource.CLUSTER ? List.of("") : NAMES) {
          boolean isCluster = name.isEmpty();
          for (AclRule.Operation operation : OPERATIONS.subList(1, OPERATIONS.size())) {
            boolean before =
                switch (operation) {
                  case DESCRIBE, DESCRIBE_CONFIGS ->
                      watcher
                          || holds(grants, kind, name, Grant.Right.READ)
                          || holds(grants, kind, name, Grant.Right.WRITE);
                  case READ -> !isCluster && holds(grants, kind, name, Grant.Right.READ);
                  case WRITE -> holds(grants, kind, name, Grant.Right.WRITE);
                  default -> holds(grants, kind, name, Grant.Right.ADMIN);
                };
            assertThat(
                    rights.allow(
                        operation,
                        Resource.valueOf(kind.name()),
                        isCluster ? AclRules.CLUSTER_NAME : name))
                .as("%s on %s %s with %s", operation, kind, name, grants)
                .isEqualTo(before || root);
          }
        }
      }
      assertThat(rights.allowWritingSomeTopic())
          .isEqualTo(
              root
                  || grants.stream()
                      .anyMatch(
                          grant ->
                              grant.getResource() == Grant.Resource.TOPIC
                                  && grant.getRight() != Grant.Right.READ));
    }
  }

  private static boolean holds(
      List<Grant> grants, Grant.Resource resource, String name, Grant.Right right) {
    return grants.stream()
        .filter(grant -> grant.getResource() == resource)
        .filter(grant -> grant.getRight() == right || grant.getRight() == Grant.Right.ADMIN)
        .anyMatch(
            grant ->
                grant.getPrefix()
                    ? name.startsWith(grant.getName())
                    : name.equals(grant.getName()));
  }

  /** One that the first release accepted. */
  private Grant grant() {
    var grant =
        Grant.newBuilder()
            .setResourceValue(1 + random.nextInt(3))
            .setRight(any(List.of(Grant.Right.READ, Grant.Right.ADMIN)));
    if (grant.getResource() == Grant.Resource.TOPIC && random.nextInt(3) == 0) {
      grant.setRight(Grant.Right.WRITE);
    }
    if (grant.getResource() != Grant.Resource.CLUSTER) {
      grant.setName(any(NAMES).replaceAll("^\\*$", ""));
      grant.setPrefix(grant.getName().isEmpty() || random.nextBoolean());
    }
    return grant.build();
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private static AclBinding binding(AclRule rule) {
    return new AclBinding(
        new ResourcePattern(
            ResourceType.fromCode((byte) rule.getResourceValue()),
            rule.getName(),
            rule.getPrefix() ? PatternType.PREFIXED : PatternType.LITERAL),
        new AccessControlEntry("User:ann", "*", AclOperation.READ, AclPermissionType.ALLOW));
  }

  private static AclRule.Builder rule(AclRule.Operation operation, String topic) {
    return AclRule.newBuilder()
        .setHost("*")
        .setOperation(operation)
        .setResource(TOPIC)
        .setName(topic);
  }

  private static Rights rights(AclRule.Builder... rules) {
    var index = new RuleIndex(Stream.of(rules).map(AclRule.Builder::build).toList());
    return new Rights(List.of(index), "10.0.0.7", null);
  }
}
