package dev.quorumlog.admin.access;

import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.ProtoJson;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.Grant.Resource;
import dev.quorumlog.v1.Grant.Right;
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

@Command(
    name = "acl",
    description = "Grant, revoke and list rights on topics, groups and the cluster.")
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
    if (unknown && !request.getUser().equals("ANONYMOUS")) {
      terminal()
          .say(
              "Warning: user "
                  + request.getUser()
                  + " has no password yet. Whoever is created under that name gets these rights.");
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

  @Command(name = "list", description = "List the rights of one user, or of all.")
  void list(
      @Parameters(paramLabel = "USER", arity = "0..1", description = "Default: every user.")
          @Nullable String name) {
    var table = new Table("USER", "RIGHT", "RESOURCE", "NAME");
    var rows = new ArrayList<JsonObject>();
    var listed = admin().listUsers();
    terminal().warnIfStale(listed.getPossiblyStale());
    for (UserInfo user : listed.getUsersList()) {
      if (name == null || user.getName().equals(bare(name))) {
        for (Grant grant : user.getGrantsList()) {
          table.add(user.getName(), lowerCase(grant.getRight()), kind(grant), grant.getName());
          JsonObject row = ProtoJson.of(grant);
          row.addProperty("user", user.getName());
          rows.add(row);
        }
      }
    }
    session().print(rows, table);
  }

  private void show(ChangeRightsRequest request, String verb) {
    String rights =
        request.getGrantsList().stream()
            .map(
                grant ->
                    lowerCase(grant.getRight())
                        + " on "
                        + (grant.getResource() == Resource.CLUSTER
                            ? "the cluster"
                            : kind(grant) + " '" + grant.getName() + "'"))
            .collect(Collectors.joining(", "));
    session().print(request, verb + " " + request.getUser() + ": " + rights + ".");
  }

  /** The flag that names it, without its dashes. */
  private static String kind(Grant grant) {
    return lowerCase(grant.getResource()) + (grant.getPrefix() ? "-prefix" : "");
  }

  private static String lowerCase(Enum<?> word) {
    return word.name().toLowerCase(Locale.ROOT);
  }

  /** Kafka's tools write a user as User:NAME. */
  private static String bare(String user) {
    return user.replaceFirst("^User:", "");
  }

  /** A user, some rights and some resources. */
  static final class Selection {
    @Parameters(paramLabel = "USER", description = "The user.")
    private String user = "";

    @Option(
        names = "--read",
        description = "Consume a topic, join a group, or watch the whole cluster.")
    private boolean read;

    @Option(names = "--write", description = "Produce to a topic. It does not apply to the rest.")
    private boolean write;

    @Option(
        names = "--admin",
        description = "Both, and create, change and delete. On the cluster: everything.")
    private boolean admin;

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

    @Option(names = "--cluster", description = "The cluster.")
    private boolean cluster;

    ChangeRightsRequest request() {
      List<Grant.Builder> resources = new ArrayList<>();
      topics.forEach(name -> resources.add(on(Resource.TOPIC, name)));
      topicPrefixes.forEach(name -> resources.add(on(Resource.TOPIC, name).setPrefix(true)));
      groups.forEach(name -> resources.add(on(Resource.GROUP, name)));
      groupPrefixes.forEach(name -> resources.add(on(Resource.GROUP, name).setPrefix(true)));
      if (cluster) {
        resources.add(on(Resource.CLUSTER, ""));
      }
      if (resources.isEmpty() || !(read || write || admin)) {
        throw new WrongUsageException(
            "Name a right (--read, --write, --admin) and a resource (--topic, --topic-prefix, --group, --group-prefix, --cluster).");
      }
      var request = ChangeRightsRequest.newBuilder().setUser(bare(user));
      for (Grant.Builder resource : resources) {
        if (read) {
          request.addGrants(resource.setRight(Right.READ));
        }
        // Alone on a group or the cluster it is a mistake, which the broker explains.
        if (write && (resource.getResource() == Resource.TOPIC || !(read || admin))) {
          request.addGrants(resource.setRight(Right.WRITE));
        }
        if (admin) {
          request.addGrants(resource.setRight(Right.ADMIN));
        }
      }
      return request.build();
    }

    private static Grant.Builder on(Resource resource, String name) {
      return Grant.newBuilder().setResource(resource).setName(name);
    }
  }
}
