package dev.quorumlog.admin.access;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AlterQuotasRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaChange;
import dev.quorumlog.v1.QuotaEntity;
import dev.quorumlog.v1.Refusal;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "quota", description = "Limit what one user, client or address takes of a broker.")
public final class QuotaCommands extends Subcommand {
  private static final String PRODUCE = "producer_byte_rate";
  private static final String FETCH = "consumer_byte_rate";
  private static final String CONNECTIONS = "connection_creation_rate";

  /** Whom a quota is for. */
  static final class Entity {
    @Option(names = "--user", paramLabel = "NAME", description = "For this user.")
    private @Nullable String user;

    @Option(names = "--each-user", description = "For each user that has no quota of its own.")
    private boolean eachUser;

    @Option(names = "--client", paramLabel = "ID", description = "For this client id.")
    private @Nullable String client;

    @Option(names = "--each-client", description = "For each client id that has none.")
    private boolean eachClient;

    @Option(names = "--address", paramLabel = "IP", description = "For this address.")
    private @Nullable String address;

    @Option(names = "--each-address", description = "For each address that has none.")
    private boolean eachAddress;

    QuotaEntity build() {
      QuotaEntity.Builder entity = QuotaEntity.newBuilder();
      name("user", user, eachUser, entity::setUser);
      name("client", client, eachClient, entity::setClientId);
      name("address", address, eachAddress, entity::setAddress);
      if (!entity.hasUser() && !entity.hasClientId() && !entity.hasAddress()) {
        throw new WrongUsageException("Say whom the quota is for, such as with --user NAME.");
      }
      return entity.build();
    }

    /** An unset shell variable must not come to mean everybody. */
    private static void name(
        String option, @Nullable String name, boolean each, Consumer<String> set) {
      if (name != null && (each || name.isEmpty())) {
        throw new WrongUsageException(
            "Give either --%s with a name, or --each-%s.".formatted(option, option));
      }
      if (name != null || each) {
        set.accept(name == null ? "" : name);
      }
    }
  }

  @Command(name = "set", description = "Set a quota. Each broker allows this much.")
  void set(
      @Mixin Entity entity,
      @Option(names = "--produce", paramLabel = "BYTES", description = "Bytes written a second.")
          @Nullable Long produce,
      @Option(names = "--fetch", paramLabel = "BYTES", description = "Bytes read a second.")
          @Nullable Long fetch,
      @Option(
              names = "--connections",
              paramLabel = "N",
              description = "New connections a second, for an address.")
          @Nullable Long connections) {
    QuotaChange.Builder change = QuotaChange.newBuilder().setEntity(entity.build());
    put(change, PRODUCE, produce);
    put(change, FETCH, fetch);
    put(change, CONNECTIONS, connections);
    if (change.getSetCount() == 0) {
      throw new WrongUsageException("Give --produce, --fetch or --connections.");
    }
    alter(change.build(), "Set the quota.");
  }

  @Command(name = "delete", description = "Remove a quota, or one of its limits.")
  void delete(
      @Mixin Entity entity,
      @Option(names = "--produce", description = "Only the limit on writing.") boolean produce,
      @Option(names = "--fetch", description = "Only the limit on reading.") boolean fetch) {
    QuotaEntity whose = entity.build();
    QuotaChange.Builder change = QuotaChange.newBuilder().setEntity(whose);
    if (whose.hasAddress() && !produce && !fetch) {
      change.addUnset(CONNECTIONS);
    } else {
      change.addAllUnset(
          produce == fetch ? List.of(PRODUCE, FETCH) : List.of(produce ? PRODUCE : FETCH));
    }
    // The cluster spells an address in its own way.
    if (!whose.hasAddress()
        && admin().describeQuotas().getQuotasList().stream()
            .noneMatch(quota -> quota.getEntity().equals(whose))) {
      throw new CommandFailedException("There is no such quota. See quorumlog quota list.");
    }
    alter(change.build(), "Removed the quota.");
  }

  @Command(name = "list", description = "List the quotas.")
  void list() {
    List<Quota> quotas =
        admin().describeQuotas().getQuotasList().stream()
            .sorted(
                Comparator.comparing(
                    Quota::getEntity,
                    Comparator.comparing(QuotaEntity::getAddress)
                        .thenComparing(QuotaEntity::getUser)
                        .thenComparing(QuotaEntity::getClientId)))
            .toList();
    var table = new Table("USER", "CLIENT", "ADDRESS", "PRODUCE", "FETCH", "CONNECTIONS");
    for (Quota quota : quotas) {
      QuotaEntity entity = quota.getEntity();
      table.add(
          shown(entity.hasUser(), entity.getUser()),
          shown(entity.hasClientId(), entity.getClientId()),
          shown(entity.hasAddress(), entity.getAddress()),
          limit(quota, PRODUCE),
          limit(quota, FETCH),
          limit(quota, CONNECTIONS));
    }
    session().print(quotas, table);
  }

  private void alter(QuotaChange change, String done) {
    Refusal refusal =
        admin()
            .alterQuotas(AlterQuotasRequest.newBuilder().addChanges(change).build())
            .getResults(0);
    if (refusal.getCode() != ErrorCode.NONE) {
      throw QuorumlogException.of(refusal);
    }
    session().print(change, done);
  }

  private static void put(QuotaChange.Builder change, String key, @Nullable Long limit) {
    if (limit != null) {
      change.putSet(key, limit.doubleValue());
    }
  }

  private static String shown(boolean present, String name) {
    return present && name.isEmpty() ? "(each)" : name;
  }

  private static @Nullable Long limit(Quota quota, String key) {
    return quota.containsLimits(key) ? (long) quota.getLimitsOrThrow(key) : null;
  }
}
