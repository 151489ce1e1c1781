package dev.quorumlog.it.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.quorumlog.admin.Main;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Ports;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;

/** Runs the brokers of compose.yaml as plain processes, since a build has no container engine. */
class ComposeIT {
  private static final List<String> BROKERS = List.of("broker-1", "broker-2", "broker-3");
  private static final Pattern IMAGE_VARIABLE = Pattern.compile("(?m)^ENV (QUORUMLOG_\\w+)=(.*)$");
  private static final Pattern PORT = Pattern.compile("(?<=:)9\\d{3}");

  @TempDir Path directory;

  @Test
  void eachBrokersVariablesAreAcceptedAsTheyStand() throws IOException {
    for (int i = 0; i < BROKERS.size(); i++) {
      var out = new ByteArrayOutputStream();
      String[] check = {"broker", "run", "--check"};

      int exitCode =
          Main.run(check, InputStream.nullInputStream(), out, out, environment(BROKERS.get(i)));

      assertThat(exitCode).as(out.toString(UTF_8)).isZero();
      assertThat(out.toString(UTF_8))
          .contains("its data in /var/lib/quorumlog/")
          .containsPattern("Advertised: .*KAFKA=127.0.0.1:" + (9092 + i));
    }
  }

  @Test
  void portsArePublishedOnLoopbackUnderTheirOwnNumbers() throws IOException {
    assertThat((List<?>) service("quorumlog").get("ports"))
        .map(String::valueOf)
        .hasSize(3)
        .allMatch(port -> port.matches("127\\.0\\.0\\.1:([\\d-]+):\\1"));
    for (String broker : BROKERS) {
      assertThat(service(broker).get("ports")).isNull();
    }
  }

  @Test
  void theyFormAClusterThatOutlivesOneOfThem() throws IOException, InterruptedException {
    var brokers = new ArrayList<Process>();
    var addresses = new ArrayList<String>();
    try (Ports free = Ports.reserve()) {
      var ports = new HashMap<String, String>();
      for (String name : BROKERS) {
        Map<String, String> environment = confine(environment(name), name, ports, free);
        ProcessBuilder broker = command(name);
        broker.environment().putAll(environment);
        brokers.add(
            broker
                .redirectErrorStream(true)
                .redirectOutput(Checkout.target().resolve("compose-" + name + ".log").toFile())
                .start());
        addresses.add(environment.get("QUORUMLOG_BOOTSTRAP"));
      }
      String patience = "--timeout=" + Patience.LIMIT.toSeconds();
      Cli all = Cli.against(String.join(",", addresses));
      all.run("cluster", "status", "--wait", patience).succeeded();
      all.stdin("hello\n").run("produce", "greetings", patience).succeeded();
      assertThat(all.run("topic", "describe", "greetings").out()).contains("ReplicationFactor: 3");

      brokers.get(0).destroyForcibly().waitFor();

      Cli second = Cli.against(addresses.get(1));
      second.stdin("again\n").run("produce", "greetings", patience).succeeded();
      assertThat(second.run("consume", "greetings", "--from-beginning", "--until-end").lines())
          .containsExactly("hello", "again");
    } finally {
      for (Process broker : brokers) {
        broker.destroyForcibly().waitFor();
      }
    }
  }

  /** The service's own start script, if it has one, or else the image's command. */
  private ProcessBuilder command(String name) throws IOException {
    String script =
        service(name).get("command") instanceof List<?> own
            ? (String) own.get(0)
            : "exec quorumlog broker run";
    Files.createDirectories(directory.resolve(name + "-init"));
    return new Shell(directory)
        .process(
            "sh",
            "-c",
            script.replace("quorumlog ", "\"$0\" ").replace("/var/lib/quorumlog", name),
            Shell.script("quorumlog"));
  }

  /**
   * Does what the container would: keeps a broker's ports and files from the rest of the machine.
   */
  private Map<String, String> confine(
      Map<String, String> environment, String name, Map<String, String> ports, Ports free) {
    return new TreeMap<>(
        Maps.transformValues(
            environment,
            value ->
                PORT.matcher(value)
                    .replaceAll(
                        port -> ports.computeIfAbsent(port.group(), any -> "" + free.next()))
                    .replace("0.0.0.0", "127.0.0.1")
                    .replace("/var/lib/quorumlog", directory.resolve(name).toString())));
  }

  /** The image's variables and then the service's, with each substitution at its default. */
  private static Map<String, String> environment(String name) throws IOException {
    var environment = new TreeMap<String, String>();
    IMAGE_VARIABLE
        .matcher(Files.readString(Checkout.root().resolve("Dockerfile")))
        .results()
        .forEach(line -> environment.put(line.group(1), line.group(2)));
    ((Map<?, ?>) service(name).get("environment"))
        .forEach(
            (key, value) ->
                environment.put(
                    (String) key, ((String) value).replaceAll("\\$\\{\\w+:-(.*?)}", "$1")));
    return environment;
  }

  private static Map<?, ?> service(String name) throws IOException {
    Map<?, ?> file = new Yaml().load(Files.readString(Checkout.root().resolve("compose.yaml")));
    return (Map<?, ?>) ((Map<?, ?>) file.get("services")).get(name);
  }
}
