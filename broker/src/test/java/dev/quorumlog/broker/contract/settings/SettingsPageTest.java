package dev.quorumlog.broker.contract.settings;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.settings.Setting.Scope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Writes the reference page from the table of settings. */
class SettingsPageTest {
  private static final Path PAGE = Path.of("..", "docs", "reference", "settings.md");

  @Test
  void thePageIsCurrent() throws IOException {
    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(PAGE, page());
    }
    assertThat(Files.readString(PAGE))
        .as("run this test with -Ddocs.update=true")
        .isEqualTo(page());
  }

  private static String page() {
    return """
        <!-- Written by SettingsPageTest. Run it with -Ddocs.update=true after changing a setting. -->
        # Settings

        A node reads a Java properties file, then `QUORUMLOG_*` environment variables
        (`QUORUMLOG_MIN_INSYNC_REPLICAS=2`), then `--set K=V`; the later one wins. An unknown key is
        refused. Letter case, padding, quotes, line endings and UTF-16 make no difference.

        A topic's own value overrides `quorumlog broker config`, which overrides a node's value.

        ## For one node

        These are read at start. A value may come from a [config provider](../operating/listeners.md#secrets),
        and a [listener](../operating/listeners.md) may have its own `ssl.*`, `sasl.*` and limits.

        %s
        ## For the cluster

        Give these to each node, or change them live with `quorumlog broker config --set K=V`.

        %s
        ## For a topic

        Set these with `quorumlog topic create` or `alter` and `--config K=V`. On a node or the cluster,
        under either name, they are the default for every topic. There, `log.retention.minutes` and
        `log.retention.hours` work too, and the finest unit that is given counts.

        %s
        ## For a group

        Set these with `quorumlog group config GROUP --set K=V`, or with `kafka-configs` and `--entity-type groups`.
        On a node or the cluster, under either name, they are the default for every group.

        %s
        These are taken and dropped, since they tune Kafka's assignors: %s.

        ## Kafka's other keys

        These topic keys only tune Kafka's storage, and are stored with no effect:
        %s.

        These take only these values, since any other would be a promise that is not kept:

        | Key | Value | Why |
        |---|---|---|
        %s
        These name Java plug-ins that protect something, so a node that is given one does not start:
        %s.

        Other keys for TLS, SASL and [access rights](../operating/security.md) are refused. These broker keys, but for those above, are ignored with a warning:
        %s.
        """
        .formatted(
            table(Scope.NODE),
            table(Scope.CLUSTER),
            table(Scope.TOPIC),
            table(Scope.GROUP),
            list(GroupSettings.IGNORED.keySet()),
            list(KafkaKeys.TOPIC_TUNING.keySet()),
            fixed(),
            list(KafkaKeys.PROTECTIVE_PLUG_INS),
            list(KafkaKeys.BROKER_IGNORED));
  }

  private static String table(Scope scope) {
    var table = new StringBuilder("| Setting | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (Setting setting : Setting.values()) {
      if (setting.scope() == scope) {
        Stream<String> names =
            scope == Scope.TOPIC || scope == Scope.GROUP
                ? Stream.of(setting.otherKey(), setting.key())
                : Stream.of(setting.key(), setting.otherKey());
        table.append(
            "| %s | %s | %s | %s |\n"
                .formatted(
                    list(names.distinct().toList()),
                    setting.defaultValue(),
                    setting.type() instanceof ValueType.Line
                        ? "text"
                        : setting.type().expected().replace("a whole number from ", ""),
                    setting.description()));
      }
    }
    return table.toString();
  }

  private static String fixed() {
    var keys = new TreeMap<>(KafkaKeys.TOPIC_FIXED);
    keys.putAll(KafkaKeys.BROKER_FIXED);
    var rows = new StringBuilder();
    keys.forEach(
        (key, fixed) ->
            rows.append(
                "| `%s` | %s | %s |\n".formatted(key, fixed.type().expected(), fixed.reason())));
    return rows.toString();
  }

  private static String list(Collection<String> keys) {
    return keys.stream()
        .map(key -> "`" + key + (key.endsWith(".") ? "*`" : "`"))
        .collect(joining(", "));
  }
}
