package dev.quorumlog.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Patience;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * A process that takes records of a share group with Kafka's client, and then waits to be killed.
 */
final class HoardingWorker {
  private HoardingWorker() {}

  static Process start(String bootstrap, String group, String topic) throws IOException {
    Process process =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                HoardingWorker.class.getName(),
                bootstrap,
                group,
                topic)
            .redirectErrorStream(true)
            .start();
    assertThat(process.inputReader(UTF_8).lines().anyMatch("holding"::equals)).isTrue();
    return process;
  }

  public static void main(String[] arguments) throws IOException {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", arguments[0], "group.id", arguments[1]);
    var worker =
        new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    worker.subscribe(List.of(arguments[2]));
    Patience.await("some records").until(() -> !worker.poll(JavaClients.POLL).isEmpty());
    System.out.println("holding");
    // The input ends with the test's JVM, so this never outlives it.
    System.in.readAllBytes();
    System.exit(0);
  }
}
