import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/**
 * Counts the records of each key in a state store. The n-th record of key k holds 10(n-1)+k, so the
 * counts give the inputs back only if each counted once. Arguments: BOOTSTRAP INPUT OUTPUT DIR.
 */
public final class StreamsCounter {
  public static void main(String[] arguments) {
    var settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", arguments[2]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("state.dir", arguments[3]);
    settings.put("statestore.cache.max.bytes", 0);
    settings.put("session.timeout.ms", 6000);
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);

    var builder = new StreamsBuilder();
    builder.<String, String>stream(arguments[1])
        .groupBy((key, value) -> value.substring(value.length() - 1))
        .count()
        .toStream()
        .mapValues((key, count) -> Long.toString(10 * (count - 1) + Long.parseLong(key)))
        .to(arguments[2]);
    var streams = new KafkaStreams(builder.build(), settings);
    streams.setStateListener(
        (now, before) -> {
          if (now == KafkaStreams.State.ERROR) {
            Runtime.getRuntime().halt(1);
          }
        });
    streams.start();
  }
}
