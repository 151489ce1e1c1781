package dev.quorumlog.broker.service.guard;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import com.google.common.io.MoreFiles;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.quorumlog.broker.contract.call.AclRules;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.RuleIndex;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tries every call with each single rule. A line in {@code needed-rights} has a call, a request,
 * and the rights of which any one gets that request through whole, or ANYBODY. The rule under trial
 * is about topic "orders" (whose id is 77), group "billing", transactional id "payer" or the
 * cluster. If the request names "mine", the caller has every right on all that has that name.
 */
class NeededRightsTest {
  private static final Map<Resource, String> NAMES =
      ImmutableMap.of(
          Resource.TOPIC, "orders",
          Resource.GROUP, "billing",
          Resource.TRANSACTIONAL_ID, "payer",
          Resource.CLUSTER, AclRules.CLUSTER_NAME);

  static List<List<String>> lines() throws IOException {
    List<List<String>> lines = new ArrayList<>();
    for (Path file : MoreFiles.listFiles(Path.of("src/test/resources/needed-rights"))) {
      Files.readAllLines(file)
          .forEach(line -> lines.add(Splitter.on('|').trimResults().splitToList(line)));
    }
    return lines;
  }

  @Test
  void everyCallHasItsRightStated() throws IOException {
    assertThat(lines().stream().map(line -> line.get(0)).distinct())
        .containsExactlyInAnyOrderElementsOf(Operations.ALL.stream().map(Operation::name).toList());
  }

  @ParameterizedTest
  @MethodSource("lines")
  void exactlyTheStatedRightsLetACallThrough(List<String> line) throws IOException {
    Operation<?, ?> call = Operations.BY_NAME.get(line.get(0));
    List<String> stated = Splitter.on(' ').splitToList(line.get(2));
    boolean open = stated.contains("ANYBODY");
    assertThat(getsThrough(call, line.get(1), List.of())).as("with no right").isEqualTo(open);
    for (Resource resource : NAMES.keySet()) {
      for (var held : EnumSet.range(AclRule.Operation.ALL, AclRule.Operation.TWO_PHASE_COMMIT)) {
        AclRule rule = rule(held, resource, NAMES.get(resource));
        boolean enough =
            stated.stream()
                .filter(right -> right.startsWith(resource + ":"))
                .map(right -> AclRule.Operation.valueOf(right.substring(right.indexOf(':') + 1)))
                .anyMatch(needed -> AclRules.concerns(rule, needed));
        assertThat(getsThrough(call, line.get(1), List.of(rule)))
            .as("with %s:%s", resource, held)
            .isEqualTo(open || enough);
      }
    }
  }

  @SuppressWarnings("unchecked")
  private static <Q extends Message, R extends Message> boolean getsThrough(
      Operation<Q, R> call, String text, List<AclRule> held) throws IOException {
    Message.Builder request = call.request().newBuilderForType();
    TextFormat.merge(text, request);
    List<AclRule> rules = new ArrayList<>(held);
    if (text.contains("mine")) {
      NAMES.keySet().forEach(resource -> rules.add(rule(AclRule.Operation.ALL, resource, "mine")));
    }
    var rights = new Rights(List.of(new RuleIndex(rules)), "", null);
    var permit =
        new Permit("ann", rights, () -> true, id -> id == 77 ? "orders" : null, Refusals::of);
    List<Q> reached = new ArrayList<>();
    try {
      var unused =
          call.rule()
              .apply(
                  permit,
                  (Q) request.build(),
                  allowed -> {
                    reached.add(allowed);
                    return new CompletableFuture<>();
                  });
    } catch (RefusedException e) {
      return false;
    }
    return reached.contains(request.build());
  }

  private static AclRule rule(AclRule.Operation operation, Resource resource, String name) {
    return AclRule.newBuilder()
        .setPrincipal("User:ann")
        .setHost("*")
        .setOperation(operation)
        .setResource(resource)
        .setName(name)
        .build();
  }
}
