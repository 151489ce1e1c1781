import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Copies a topic, from the latest checkpoint in DIR. Arguments: BOOTSTRAP INPUT OUTPUT DIR. */
public final class FlinkJob {
  public static void main(String[] arguments) throws Exception {
    Path checkpoints = Path.of(arguments[3]);
    var settings = new Configuration();
    settings.setString("execution.checkpointing.interval", "500 ms");
    settings.setString("execution.checkpointing.dir", checkpoints.toUri().toString());
    settings.setString(
        "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    settings.setString("rest.bind-address", "127.0.0.1");
    settings.setString("jobmanager.bind-host", "127.0.0.1");
    settings.setString("taskmanager.bind-host", "127.0.0.1");
    try (var files = Files.find(checkpoints, 3, (file, unused) -> file.endsWith("_metadata"))) {
      files
          .max(Comparator.comparingLong(file -> file.toFile().lastModified()))
          .ifPresent(
              latest -> {
                System.out.println("Restoring " + latest);
                settings.setString("execution.state-recovery.path", latest.toUri().toString());
              });
    }

    var source =
        KafkaSource.<String>builder()
            .setBootstrapServers(arguments[0])
            .setTopics(arguments[1])
            .setValueOnlyDeserializer(new SimpleStringSchema())
            .build();
    var sink =
        KafkaSink.<String>builder()
            .setBootstrapServers(arguments[0])
            .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
            .setTransactionalIdPrefix(arguments[2])
            // Flink asks for an hour, which is above Kafka's transaction.max.timeout.ms too.
            .setProperty("transaction.timeout.ms", "600000")
            .setRecordSerializer(
                KafkaRecordSerializationSchema.<String>builder()
                    .setTopic(arguments[2])
                    .setKeySerializationSchema(new SimpleStringSchema())
                    .setValueSerializationSchema(new SimpleStringSchema())
                    .build())
            .build();
    var flink = StreamExecutionEnvironment.createLocalEnvironment(1, settings);
    flink.fromSource(source, WatermarkStrategy.noWatermarks(), "in").sinkTo(sink);
    flink.execute();
  }
}
