package dev.quorumlog.it.kafka;

import dev.quorumlog.it.kit.Patience;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigType;

/** Tries every topic setting that a broker lists, so that one which Kafka adds is found. */
final class SettingScript {
  private static final String TOPIC = "settings";
  private static final int TOPIC_RESOURCE = 2;
  private static final int BROKER_RESOURCE = 4;
  private static final int SET = 0;
  private static final int DELETE = 1;

  /** Tiered storage, whose keys are only described. */
  private static final Pattern TIERED = Pattern.compile("(remote|local)\\..*");

  /** What only tunes Kafka's files, and so has no default on the cluster here. */
  private static final Pattern TUNING =
      Pattern.compile("(segment|flush|file|index)\\..*|preallocate");

  private static final List<String> NUMBERS =
      List.of("-7", "-1", "0", "1", "7", "3000000", "104857600", "9223372036854775807", "x");
  private static final Map<ConfigType, List<String>> VALUES =
      Map.of(
          ConfigType.BOOLEAN, List.of("false", "true", "x"),
          ConfigType.INT, NUMBERS,
          ConfigType.LONG, NUMBERS,
          ConfigType.DOUBLE, List.of("-1", "0", "0.01", "2", "x"),
          ConfigType.STRING,
              List.of(
                  "producer",
                  "uncompressed",
                  "gzip",
                  "snappy",
                  "zstd",
                  "lz4",
                  "CreateTime",
                  "LogAppendTime",
                  "none"),
          ConfigType.LIST,
              List.of("", "compact", "compact,delete", "delete,compact", "*", "0:1,1:1", "x"));

  private final Transcript out;

  SettingScript(Transcript out) {
    this.out = out;
  }

  void play() {
    AdminScript.createAndAwait(out, TOPIC, "retention.ms", "-1");
    for (DescribeConfigsResourceResult setting : describe(TOPIC_RESOURCE, TOPIC, null)) {
      String key = setting.name();
      out.note("type of " + key, ConfigType.forId(setting.configType()).name());
      out.note("default of " + key, setting.value() + " from " + setting.configSource());
      if (!TIERED.matcher(key).matches()) {
        tryValues(setting);
      }
    }
    for (String key :
        List.of(
            "default.replication.factor",
            "min.insync.replicas",
            "num.partitions",
            "message.max.bytes")) {
      out.note("a broker's " + key, describe(BROKER_RESOURCE, "1", key).get(0).value());
    }
  }

  private void tryValues(DescribeConfigsResourceResult setting) {
    String key = setting.name();
    List<String> taken = new ArrayList<>();
    for (String value : VALUES.get(ConfigType.forId(setting.configType()))) {
      var request =
          AdminScript.create(AdminScript.with(AdminScript.topic("tried", 1, 1), key, value));
      var answer = (CreateTopicsResponseData) out.ask(request.setValidateOnly(true), 7);
      if (answer.topics().find("tried").errorCode() == 0) {
        taken.add(value);
      }
    }
    out.note("values of " + key, taken.toString());

    taken.remove(setting.value());
    if (taken.isEmpty() || key.equals("min.insync.replicas")) {
      return;
    }
    String value = taken.contains("3000000") ? "3000000" : taken.get(taken.size() - 1);
    DescribeConfigsResourceResult own = change(TOPIC_RESOURCE, TOPIC, key, key, value, 1);
    out.note("read back " + key, own.value());
    out.awaitSuccess(AdminScript.edit(TOPIC_RESOURCE, TOPIC, DELETE, key, null), 1);
    if (!TUNING.matcher(key).matches() && own.synonyms().size() > 1) {
      String onBroker = own.synonyms().get(1).name();
      DescribeConfigsResourceResult inherited =
          change(BROKER_RESOURCE, "", onBroker, key, value, 3);
      out.note("inherit " + key, Transcript.scrub(inherited));
      out.awaitSuccess(AdminScript.edit(BROKER_RESOURCE, "", DELETE, onBroker, null), 1);
      Patience.await(key + " to be unset").until(() -> ofTopic(key).configSource() > 3);
    }
  }

  /** Sets a value, and describes the topic's setting once it comes from that source. */
  private DescribeConfigsResourceResult change(
      int type, String name, String key, String topicKey, String value, int source) {
    out.awaitSuccess(AdminScript.edit(type, name, SET, key, value), 1);
    return Patience.await(key + " to be " + value)
        .until(
            () -> ofTopic(topicKey),
            now -> now.configSource() == source && value.equals(now.value()));
  }

  private DescribeConfigsResourceResult ofTopic(String key) {
    return describe(TOPIC_RESOURCE, TOPIC, key).get(0);
  }

  private List<DescribeConfigsResourceResult> describe(int type, String name, String key) {
    DescribeConfigsRequestData request = AdminScript.settingsOf(type, name, "");
    request
        .setIncludeSynonyms(true)
        .resources()
        .get(0)
        .setConfigurationKeys(key == null ? null : List.of(key));
    return ((DescribeConfigsResponseData) out.ask(request, 4)).results().get(0).configs();
  }
}
