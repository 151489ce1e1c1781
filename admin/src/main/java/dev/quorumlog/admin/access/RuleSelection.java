package dev.quorumlog.admin.access;

import com.google.common.base.Splitter;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Operation;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A user, some operations, some hosts and some resources: a rule for each combination. */
final class RuleSelection {
  @Parameters(index = "0", paramLabel = "USER", description = "The user, or '*' for everybody.")
  private String user = "";

  @Parameters(
      index = "1",
      paramLabel = "OPERATIONS",
      description =
          "With commas between: read, write, create, delete, alter, describe, describe-configs,"
              + " alter-configs, idempotent-write, cluster-action or all.")
  private String operations = "";

  @Option(
      names = "--host",
      paramLabel = "ADDRESS",
      description = "Only for clients at this IP address, or in a range such as 10.0.0.0/8.")
  private List<String> hosts = new ArrayList<>();

  @Mixin private final Resources resources = new Resources();

  List<AclRule> rules(boolean deny) {
    List<AclRule> rules = new ArrayList<>();
    for (AclRule.Builder rule : resources.asRules()) {
      rule.setPrincipal("User:" + AclCommands.bare(user)).setDeny(deny);
      for (String word : Splitter.on(',').trimResults().split(operations)) {
        for (String host : hosts.isEmpty() ? List.of("*") : hosts) {
          rules.add(rule.setOperation(operation(word)).setHost(host).build());
        }
      }
    }
    return rules;
  }

  /** Kafka's tools write DescribeConfigs, and print DESCRIBE_CONFIGS. */
  static Operation operation(String word) {
    return EnumSet.range(Operation.ALL, Operation.TWO_PHASE_COMMIT).stream()
        .filter(each -> each.name().replace("_", "").equalsIgnoreCase(word.replaceAll("[_-]", "")))
        .findAny()
        .orElseThrow(() -> new WrongUsageException("'" + word + "' is not an operation."));
  }
}
