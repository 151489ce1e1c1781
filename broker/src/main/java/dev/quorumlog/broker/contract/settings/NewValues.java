package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Values that came with replicated format 2. A node that knows only format 1 would not honour them
 * as a leader, and would refuse every later change as a controller. It would even take an empty
 * cleanup.policy for delete.
 */
public final class NewValues {
  private static final Predicate<String> UNLIMITED = Long.toString(Long.MAX_VALUE)::equals;

  /** What format 1 takes, by a topic's name for the setting. */
  private static final ImmutableMap<String, Predicate<String>> OLD =
      ImmutableMap.<String, Predicate<String>>builder()
          .put("cleanup.policy", value -> !value.isEmpty())
          .put("compression.type", "producer"::equals)
          .put("errors.deadletterqueue.group.enable", "false"::equals)
          .put("max.compaction.lag.ms", UNLIMITED)
          .put("max.decompressed.message.bytes", Setting.MAX_RECORD_BYTES.defaultValue()::equals)
          .put("max.message.bytes", value -> Long.parseLong(value) <= TopicSettings.MAX_BATCH_BYTES)
          .put("message.timestamp.before.max.ms", UNLIMITED)
          .put("replica.selector.class", String::isEmpty)
          .put("retention.bytes", value -> Long.parseLong(value) >= -1)
          .put("scrub.bytes.per.second", value -> false)
          .put("transaction.max.timeout.ms", value -> false)
          .put("transaction.state.log.num.partitions", value -> false)
          .put("transaction.state.log.replication.factor", value -> false)
          .put("transactional.id.expiration.ms", value -> false)
          .buildOrThrow();

  private NewValues() {}

  /** Throws {@link InvalidSettingException} if a topic's or the cluster's settings hold one. */
  public static void refuse(Map<String, String> checked) {
    checked.forEach(
        (key, value) -> {
          Predicate<String> isOld = OLD.get(Setting.named(key).map(Setting::otherKey).orElse(key));
          boolean ofGroups = key.startsWith("group.share.") || GroupSettings.isClusterKey(key);
          if (ofGroups || (isOld != null && !isOld.test(value))) {
            throw new InvalidSettingException(
                "%s cannot be %s while a node runs the earlier release, which would not honour it. Finish the upgrade first."
                    .formatted(key, Text.quote(value)));
          }
        });
  }
}
