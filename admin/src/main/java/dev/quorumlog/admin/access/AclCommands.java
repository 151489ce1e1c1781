package dev.quorumlog.admin.access;

import com.google.common.collect.Iterables;
import com.google.gson.JsonObject;
import com.google.protobuf.Message;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.ProtoJson;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.CreateAclsRequest;
import dev.quorumlog.v1.DeleteAclsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ExplainAccessRequest;
import dev.quorumlog.v1.ExplainAccessResponse;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.UserInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "acl", description = "Say who may do what, with grants or with Kafka's rules.")
public final class AclCommands extends Subcommand {
  @Command(name = "grant", description = "Give a user each of the rights on each of the resources.")
  void grant(@Mixin Selection selection) {
    ChangeRightsRequest request = selection.request();
    admin().grantRights(request);
    show(request, "Granted to");
    boolean unknown =
        admin().listUsers().getUsersList().stream()
            .anyMatch(
                user ->
                    user.getName().equals(request.getUser())
                        && user.getSource() == UserInfo.Source.NONE);
    if (unknown && !List.of("ANONYMOUS", "*").contains(request.getUser())) {
      terminal()
          .say(
              "Warning: user "
                  + request.getUser()
                  + " has no password yet. Whoever is created under that name, or has it in a"
                  + " certificate or a token, gets these rights.");
    }
  }

  @Command(
      name = "revoke",
      description = "Take rights away, named as they were granted. Open connections lose them too.")
  void revoke(@Mixin Selection selection) {
    ChangeRightsRequest request = selection.request();
    admin().revokeRights(request);
    show(request, "Revoked from");
  }

  @Command(name = "allow", description = "Add rules that allow operations.")
  void allow(@Mixin RuleSelection selection) {
    add(selection.rules(false));
  }

  @Command(
      name = "deny",
      description = "Add rules that deny operations, whatever else allows them.")
  void deny(@Mixin RuleSelection selection) {
    add(selection.rules(true));
  }

  @Command(name = "remove", description = "Remove rules, named as they were added.")
  void remove(
      @Mixin RuleSelection selection,
      @Option(names = "--deny", description = "Remove rules that deny, not rules that allow.")
          boolean deny) {
    List<AclRule> named = selection.rules(deny);
    var request = DeleteAclsRequest.newBuilder();
    for (AclRule rule : named) {
      request
          .addFiltersBuilder()
          .setPrincipal(rule.getPrincipal())
          .setHost(rule.getHost())
          .setDeny(deny)
          .setOperation(rule.getOperation())
          .setResource(rule.getResource())
          .setName(rule.getName())
          .setPattern(rule.getPrefix() ? AclFilter.Pattern.PREFIXED : AclFilter.Pattern.LITERAL);
    }
    List<AclRule> removed =
        admin().access().deleteAcls(request.build()).getResultsList().stream()
            .flatMap(result -> result.getRulesList().stream())
            .toList();
    if (!removed.containsAll(named)) {
      throw new CommandFailedException(
          "Removed %d of %d rules: the others do not exist. Name them as `quorumlog acl list --rules` does, with --deny for those that deny."
              .formatted(removed.size(), named.size()));
    }
    terminal().say("Removed:");
    session().print(removed, table(removed));
  }

  @Command(name = "list", description = "List the grants and rules of one user, or of all.")
  void list(
      @Parameters(paramLabel = "USER", arity = "0..1", description = "Default: every user.")
          @Nullable String name,
      @Option(names = "--rules", description = "Show each grant as the rules that it stands for.")
          boolean asRules) {
    if (asRules) {
      var filter = AclFilter.newBuilder();
      var found =
          admin()
              .access()
              .describeAcls(
                  (name == null ? filter : filter.setPrincipal("User:" + bare(name))).build());
      terminal().warnIfStale(found.getPossiblyStale());
      session().print(found.getRulesList(), table(found.getRulesList()));
      return;
    }
    Table table = table(List.of());
    var rows = new ArrayList<JsonObject>();
    var listed = admin().listUsers();
    terminal().warnIfStale(listed.getPossiblyStale());
    for (UserInfo user : listed.getUsersList()) {
      if (name == null || user.getName().equals(bare(name))) {
        for (Grant grant : user.getGrantsList()) {
          table.add(user.getName(), word(grant.getRight()), kind(grant), grant.getName(), "*");
        }
        user.getRulesList().forEach(rule -> addRow(table, rule));
        for (Message right : Iterables.concat(user.getGrantsList(), user.getRulesList())) {
          JsonObject row = ProtoJson.of(right);
          row.addProperty("user", user.getName());
          rows.add(row);
        }
      }
    }
    session().print(rows, table);
  }

  @Command(
      name = "why",
      description = "Say whether a user may do something, and which rules decide.")
  void why(@Mixin RuleSelection selection) {
    List<AclRule> asked = selection.rules(false);
    AclRule one = asked.get(0);
    if (asked.size() > 1 || one.getPrefix()) {
      throw new WrongUsageException("Ask about one operation on one resource, with no prefix.");
    }
    ExplainAccessResponse answer =
        admin()
            .access()
            .explain(
                ExplainAccessRequest.newBuilder()
                    .setUser(bare(one.getPrincipal()))
                    .setHost(one.getHost().equals("*") ? "" : one.getHost())
                    .setOperation(one.getOperation())
                    .setResource(one.getResource())
                    .setName(one.getName())
                    .build());
    terminal().warnIfStale(answer.getPossiblyStale());
    session().print(answer, (answer.getAllowed() ? "Allowed. " : "Refused. ") + answer.getReason());
    if (answer.getRulesCount() > 0 && !session().wantsJson()) {
      table(answer.getRulesList()).printTo(terminal());
    }
  }

  private void add(List<AclRule> rules) {
    List<Refusal> failed =
        admin()
            .access()
            .createAcls(CreateAclsRequest.newBuilder().addAllRules(rules).build())
            .getResultsList()
            .stream()
            .filter(result -> result.getCode() != ErrorCode.NONE)
            .toList();
    if (!failed.isEmpty()) {
      throw new CommandFailedException(
          "Added %d of %d rules. %s"
              .formatted(rules.size() - failed.size(), rules.size(), failed.get(0).getMessage()));
    }
    terminal().say("Added:");
    session().print(rules, table(rules));
  }

  private static Table table(List<AclRule> rules) {
    var table = new Table("USER", "RIGHT", "RESOURCE", "NAME", "HOST");
    rules.forEach(rule -> addRow(table, rule));
    return table;
  }

  private static void addRow(Table table, AclRule rule) {
    table.add(
        bare(rule.getPrincipal()),
        (rule.getDeny() ? "deny:" : "allow:") + word(rule.getOperation()),
        kind(rule.getResource(), rule.getPrefix()),
        rule.getName(),
        rule.getHost());
  }

  private void show(ChangeRightsRequest request, String verb) {
    String rights =
        request.getGrantsList().stream()
            .map(
                grant ->
                    word(grant.getRight())
                        + " on "
                        + (grant.getResource() == Resource.CLUSTER
                            ? "the cluster"
                            : kind(grant) + " '" + grant.getName() + "'"))
            .collect(Collectors.joining(", "));
    session().print(request, verb + " " + request.getUser() + ": " + rights + ".");
  }

  private static String kind(Grant grant) {
    return kind(grant.getResource(), grant.getPrefix());
  }

  /** The flag that names it, without its dashes. */
  private static String kind(Enum<?> resource, boolean prefix) {
    return word(resource) + (prefix ? "-prefix" : "");
  }

  private static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Kafka's tools write a user as User:NAME. */
  static String bare(String user) {
    return user.replaceFirst("^User:", "");
  }

  /** A user, some rights and some resources. */
  static final class Selection {
    @Parameters(paramLabel = "USER", description = "The user, or '*' for everybody.")
    private String user = "";

    @Option(
        names = "--read",
        description = "Consume a topic, join a group, or watch the whole cluster.")
    private boolean read;

    @Option(names = "--write", description = "Produce to a topic, or use a transactional id.")
    private boolean write;

    @Option(
        names = "--admin",
        description = "Both, and create, change and delete. On the cluster: everything.")
    private boolean admin;

    @Mixin private final Resources resources = new Resources();

    ChangeRightsRequest request() {
      List<Grant.Builder> named = resources.asGrants();
      if (named.isEmpty() || !(read || write || admin)) {
        throw new WrongUsageException(
            "Name a right (--read, --write, --admin) and a resource (" + Resources.OPTIONS + ").");
      }
      var request = ChangeRightsRequest.newBuilder().setUser(bare(user));
      for (Grant.Builder resource : named) {
        if (read) {
          request.addGrants(resource.setRight(Right.READ));
        }
        boolean isWritten =
            resource.getResource() == Resource.TOPIC
                || resource.getResource() == Resource.TRANSACTIONAL_ID;
        // Alone on a group or the cluster it is a mistake, which the broker explains.
        if (write && (isWritten || !(read || admin))) {
          request.addGrants(resource.setRight(Right.WRITE));
        }
        if (admin) {
          request.addGrants(resource.setRight(Right.ADMIN));
        }
      }
      return request.build();
    }
  }
}
