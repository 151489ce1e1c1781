package dev.quorumlog.broker.core.metadata;

import com.google.common.io.BaseEncoding;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.MetadataWatcher;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.v1.Quota;
import dev.quorumlog.v1.QuotaEntity;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The quotas in the controller's table. */
public final class StoredQuotas {
  static final String ROW = "quota";

  private final Map<String, Quota> byKey = new TreeMap<>();

  StoredQuotas() {}

  /** An entity with no limit has no row. */
  public static Row rowOf(Quota quota) {
    return new Row(
        ROW + "/" + keyOf(quota.getEntity()),
        quota.getLimitsCount() == 0 ? null : quota.toByteString());
  }

  public Collection<Quota> all() {
    return byKey.values();
  }

  /** One with no limits if the entity has none. */
  public Quota of(QuotaEntity entity) {
    return byKey.getOrDefault(keyOf(entity), Quota.newBuilder().setEntity(entity).build());
  }

  void apply(String key, @Nullable ByteString value, List<MetadataWatcher> watchers) {
    Quota now = Stored.parseNullable(Quota.parser(), value);
    Quota old = now == null ? byKey.remove(key) : byKey.put(key, now);
    Quota told = now != null || old == null ? now : old.toBuilder().clearLimits().build();
    if (told != null) {
      watchers.forEach(watcher -> watcher.quota(told));
    }
  }

  /** Names may hold slashes. */
  private static String keyOf(QuotaEntity entity) {
    return BaseEncoding.base64Url().encode(entity.toByteArray());
  }
}
