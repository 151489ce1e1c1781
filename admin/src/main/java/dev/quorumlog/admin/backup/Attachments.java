package dev.quorumlog.admin.backup;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ImportUsersRequest;
import dev.quorumlog.v1.OwnGroupSettings;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.SharePosition;
import dev.quorumlog.v1.StoredUser;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** What a backup holds besides topics and offsets: messages of the API, in files of their own. */
final class Attachments {
  private static final String USERS = "users";
  private static final String QUOTAS = "quotas";
  private static final String GROUP_SETTINGS = "group-settings";
  private static final String SHARE_GROUPS = "share-groups";
  private static final int ITEMS_IN_CALL = 1000;

  private Attachments() {}

  /** By the name of the file. What the caller may not read is left out, with a warning. */
  static Map<String, List<? extends Message>> read(Session session, List<GroupSummary> groups) {
    Admin admin = session.admin();
    Map<String, Supplier<List<? extends Message>>> calls = new TreeMap<>();
    calls.put(USERS, () -> admin.access().exportUsers().getUsersList());
    calls.put(QUOTAS, () -> admin.describeQuotas().getQuotasList());
    calls.put(GROUP_SETTINGS, () -> admin.listGroupSettings().getGroupsList());
    calls.put(
        SHARE_GROUPS,
        () ->
            groups.stream()
                .filter(group -> group.getType() == GroupType.GROUP_TYPE_SHARE)
                .map(
                    group ->
                        AlterShareOffsetsRequest.newBuilder()
                            .setGroup(group.getGroup())
                            .addAllPositions(new Groups(admin).positions(group.getGroup()))
                            .build())
                .toList());
    Map<String, List<? extends Message>> answers = new TreeMap<>();
    calls.forEach(
        (name, call) -> {
          try {
            answers.put(name, call.get());
          } catch (QuorumlogException e) {
            if (e.code() != ErrorCode.CLUSTER_AUTHORIZATION_FAILED
                && e.code() != ErrorCode.UNSUPPORTED_VERSION) {
              throw e;
            }
            session
                .terminal()
                .say("Warning: the backup holds no %s. %s", name, Problems.describe(e));
          }
        });
    return answers;
  }

  /** Only their owner can read the files, since passwords can be guessed from the users. */
  static Map<String, Manifest.Attachment> write(
      Path directory, Map<String, List<? extends Message>> answers) throws IOException {
    Map<String, Manifest.Attachment> written = new TreeMap<>();
    for (Map.Entry<String, List<? extends Message>> each : answers.entrySet()) {
      var out = new ByteArrayOutputStream();
      for (Message message : each.getValue()) {
        message.writeDelimitedTo(out);
      }
      byte[] bytes = out.toByteArray();
      try (FileChannel file = OwnerOnly.createFile(directory.resolve(each.getKey()))) {
        Channels.newOutputStream(file).write(bytes);
        file.force(true);
      }
      String hash = Hashing.sha256().hashBytes(bytes).toString();
      written.put(each.getKey(), new Manifest.Attachment(bytes.length, hash));
    }
    return written;
  }

  /** A user that exists keeps its password, so the one who restores is not locked out. */
  static void restoreAccess(Session session, Path directory, Manifest manifest) throws IOException {
    Admin admin = session.admin();
    if (!manifest.attachments().containsKey(USERS)) {
      session.terminal().say("Warning: this backup holds no users or rights.");
    }
    List<StoredUser> users = stored(directory, manifest, USERS, StoredUser.parser());
    for (List<StoredUser> some : importCalls(users)) {
      var request = ImportUsersRequest.newBuilder().addAllUsers(some).build();
      admin.access().importUsers(request).getResultsList().forEach(Problems::throwIfRefused);
    }
    List<Quota> quotas = stored(directory, manifest, QUOTAS, Quota.parser());
    for (List<Quota> some : Lists.partition(quotas, ITEMS_IN_CALL)) {
      var request = AlterQuotasRequest.newBuilder();
      some.forEach(
          quota ->
              request
                  .addChangesBuilder()
                  .setEntity(quota.getEntity())
                  .putAllSet(quota.getLimitsMap()));
      admin.alterQuotas(request.build()).getResultsList().forEach(Problems::throwIfRefused);
    }
  }

  /**
   * A user is stored whole or not at all, but a rule for everybody can narrow a user's or be
   * narrowed by it. So all that deny go first, and a refusal ends the restore before any allows.
   */
  static List<List<StoredUser>> importCalls(List<StoredUser> users) {
    List<StoredUser> denials =
        users.stream()
            .map(
                user ->
                    StoredUser.newBuilder()
                        .setName(user.getName())
                        .addAllRules(user.getRulesList().stream().filter(AclRule::getDeny).toList())
                        .build())
            .filter(user -> user.getRulesCount() > 0)
            .toList();
    List<List<StoredUser>> calls = new ArrayList<>(Lists.partition(denials, ITEMS_IN_CALL));
    calls.addAll(Lists.partition(users, ITEMS_IN_CALL));
    return calls;
  }

  /** A setting may name a topic, so this comes after them. */
  static void restoreGroupSettings(Session session, Path directory, Manifest manifest)
      throws IOException {
    for (var group : stored(directory, manifest, GROUP_SETTINGS, OwnGroupSettings.parser())) {
      var request = AlterGroupSettingsRequest.newBuilder().setGroup(group.getGroup());
      try {
        session.admin().alterGroupSettings(request.putAllSet(group.getSettingsMap()).build());
      } catch (QuorumlogException e) {
        if (e.code() != ErrorCode.INVALID_CONFIG) {
          throw e;
        }
        session
            .terminal()
            .say(
                "Warning: the settings of group %s are left out. %s", group.getGroup(), e.detail());
      }
    }
  }

  /** By group: its positions in the chosen topics, under the names that they are restored with. */
  static Map<String, List<SharePosition>> sharePositions(
      Path directory, Manifest manifest, Map<String, String> names) throws IOException {
    Map<String, List<SharePosition>> positions = new TreeMap<>();
    for (var group : stored(directory, manifest, SHARE_GROUPS, AlterShareOffsetsRequest.parser())) {
      for (SharePosition position : group.getPositionsList()) {
        String name = names.get(position.getTopic());
        if (name != null) {
          positions
              .computeIfAbsent(group.getGroup(), first -> new ArrayList<>())
              .add(position.toBuilder().setTopic(name).build());
        }
      }
    }
    return positions;
  }

  /** None if the backup lacks the file. */
  private static <M> List<M> stored(
      Path directory, Manifest manifest, String name, Parser<M> parser) throws IOException {
    List<M> messages = new ArrayList<>();
    if (manifest.attachments().containsKey(name)) {
      var in = new ByteArrayInputStream(Files.readAllBytes(directory.resolve(name)));
      while (in.available() > 0) {
        messages.add(parser.parseDelimitedFrom(in));
      }
    }
    return messages;
  }
}
