import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.ExactlyOnceSupport;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/** A Connect source that copies a topic. Its only memory is the offsets that Connect stores. */
public final class TopicSource extends SourceConnector {
  private Map<String, String> settings;

  @Override
  public void start(Map<String, String> settings) {
    this.settings = settings;
  }

  @Override
  public ExactlyOnceSupport exactlyOnceSupport(Map<String, String> settings) {
    return ExactlyOnceSupport.SUPPORTED;
  }

  @Override
  public Class<? extends Task> taskClass() {
    return Copy.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int most) {
    return List.of(settings);
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public String version() {
    return "1";
  }

  @Override
  public void stop() {}

  /** The one task. */
  public static final class Copy extends SourceTask {
    private KafkaConsumer<String, String> consumer;
    private String output;

    @Override
    public void start(Map<String, String> settings) {
      output = settings.get("output");
      consumer =
          new KafkaConsumer<>(
              Map.of("bootstrap.servers", settings.get("bootstrap")),
              new StringDeserializer(),
              new StringDeserializer());
      List<TopicPartition> partitions =
          consumer.partitionsFor(settings.get("input")).stream()
              .map(info -> new TopicPartition(info.topic(), info.partition()))
              .toList();
      consumer.assign(partitions);
      for (TopicPartition partition : partitions) {
        Map<String, Object> stored =
            context.offsetStorageReader().offset(Map.of("partition", partition.partition()));
        consumer.seek(partition, stored == null ? 0 : ((Number) stored.get("next")).longValue());
      }
    }

    @Override
    public List<SourceRecord> poll() {
      var records = new ArrayList<SourceRecord>();
      for (var record : consumer.poll(Duration.ofMillis(100))) {
        records.add(
            new SourceRecord(
                Map.of("partition", record.partition()),
                Map.of("next", record.offset() + 1),
                output,
                record.partition(),
                Schema.STRING_SCHEMA,
                record.value()));
      }
      return records;
    }

    @Override
    public String version() {
      return "1";
    }

    @Override
    public void stop() {
      consumer.close();
    }
  }
}
