package dev.quorumlog.it.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The scripts, the tarball and the settings files in the docs. */
class ScriptsIT {
  private static final String CLUSTER_DIRECTORY = "my cluster";

  @TempDir Path directory;
  private Shell shell;
  private ServerSocket claim;
  private int port;

  /** A local cluster uses a few ports in each of four hundreds. The tenth marks them as taken. */
  @BeforeEach
  void claimPorts() throws IOException {
    shell = new Shell(directory);
    for (port = 21_400; port < 21_450; port += 10) {
      try {
        claim = listen(port + 9);
        return;
      } catch (BindException taken) {
        // Another build on this machine has this block.
      }
    }
    throw new IllegalStateException("The ports from 21400 are taken.");
  }

  @AfterEach
  void stopEverything() throws IOException {
    cluster("down");
    claim.close();
  }

  @Test
  void quickstartSurvivesAKilledLeaderAndIsSafeToRunTwice() {
    for (int run = 0; run < 2; run++) {
      assertThat(
              shell
                  .run(Shell.script("quickstart"), "--dir", CLUSTER_DIRECTORY, "--port", "" + port)
                  .succeeded()
                  .out())
          .contains("All 2000 records are there");
    }

    assertThat(cluster("status").succeeded().lines())
        .filteredOn(line -> line.contains(" running "))
        .hasSize(3);
    assertThat(quorumlog("consume quickstart --from-beginning --until-end").succeeded().lines())
        .hasSize(4000);
  }

  @Test
  @Slow
  void aClusterGrowsStopsAndComesBackWithItsData() throws IOException {
    cluster("up --brokers 1 --dedicated-controllers 1 --set num.partitions=2 --port " + port)
        .succeeded();
    // The key separator is not ASCII, and reaches the JVM in the C locale.
    Files.writeString(directory.resolve("send"), "echo 'clé→thé' | \"$@\" --key-separator →");
    shell
        .run(
            "bash",
            "send",
            Shell.script("quorumlog"),
            "produce",
            "kept",
            "--bootstrap-server",
            "127.0.0.1:" + (port + 100))
        .succeeded();

    assertThat(cluster("add").succeeded().out()).isEqualTo("2\n");
    quorumlog("broker decommission 2").succeeded();
    cluster("stop 2").succeeded();
    assertThat(cluster("status").out())
        .containsPattern("\n2 +stopped")
        .containsPattern("\n101 +running.* " + (port + 350));
    cluster("down").succeeded();
    assertThat(cluster("status").out()).doesNotContain("running");

    Cli.Result again = cluster("up").succeeded();
    assertThat(again.out()).isEqualTo("127.0.0.1:" + (port + 100) + "\n");
    assertThat(again.err()).contains("Node 2 was decommissioned");
    assertThat(quorumlog("consume kept --from-beginning --until-end --json").out())
        .contains("\"key\":\"clé\",\"value\":\"thé\"");
    assertThat(quorumlog("topic describe kept").out()).contains("PartitionCount: 2");
  }

  @Test
  void aBusyPortOrABadSettingLeavesNoCluster() throws IOException {
    try (ServerSocket unused = listen(port + 101)) {
      assertThat(cluster("up --port " + port).exitedWith(1).err())
          .contains("port " + (port + 101), "in use");
    }
    assertThat(cluster("up --set num.partitons=2 --port " + port).exitedWith(1).err())
        .contains("Did you mean num.partitions?");
    assertThat(cluster("up --brokers none").exitedWith(2).err()).contains("must be a number");

    assertThat(directory.resolve(CLUSTER_DIRECTORY)).isEmptyDirectory();
    assertThat(cluster("start 1").exitedWith(1).err()).contains("there is no cluster");
    assertThat(quorumlog("topic list").exitedWith(1).err())
        .startsWith("BROKER_NOT_AVAILABLE")
        .contains("127.0.0.1:" + (port + 100))
        .hasLineCount(1);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  @Slow
  void theThreeSettingsFilesInTheDocsFormACluster() throws IOException, InterruptedException {
    Matcher blocks =
        Pattern.compile("```properties\n(# (broker-\\d.properties)\n.*?)```", Pattern.DOTALL)
            .matcher(Files.readString(Checkout.root().resolve("docs/start/running.md")));
    var brokers = new ArrayList<Process>();
    try {
      while (blocks.find()) {
        // Only the ports change, so that the test leaves a cluster on the usual ones alone.
        String settings =
            Pattern.compile(":(9\\d92)")
                .matcher(blocks.group(1))
                .replaceAll(usual -> ":" + (Integer.parseInt(usual.group(1)) - 9092 + port));
        Files.writeString(directory.resolve(blocks.group(2)), settings);
        if (brokers.isEmpty()) {
          shell
              .run(Shell.script("quorumlog"), "cluster", "init", "--config", blocks.group(2))
              .succeeded();
        }
        brokers.add(
            shell
                .process(Shell.script("quorumlog"), "broker", "run", "--config", blocks.group(2))
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve(blocks.group(2) + ".log").toFile())
                .start());
      }
      assertThat(brokers).hasSize(3);
      Cli cli = Cli.against("127.0.0.1:%1$s,127.0.0.2:%1$s,127.0.0.3:%1$s".formatted(port + 100));
      cli.run("cluster", "status", "--wait", "--timeout", "" + Patience.LIMIT.toSeconds())
          .succeeded();

      cli.stdin("hello\n").run("produce", "greetings").succeeded();

      assertThat(cli.run("topic", "describe", "greetings").out()).contains("ReplicationFactor: 3");
      assertThat(cli.run("consume", "greetings", "--from-beginning", "--until-end").out())
          .isEqualTo("hello\n");
    } finally {
      for (Process broker : brokers) {
        broker.destroyForcibly().waitFor();
      }
    }
  }

  @Test
  void theTarballRunsABrokerOutsideTheCheckout() throws IOException, InterruptedException {
    Optional<Path> tarball =
        Io.list(Checkout.jar().getParent()).stream()
            .filter(file -> file.toString().endsWith(".tar.gz"))
            .findFirst();
    assumeTrue(tarball.isPresent(), "-Dquick makes no tarball");
    Path home = Files.createDirectory(directory.resolve("my install"));
    shell
        .run("tar", "-xzf", tarball.get().toString(), "-C", home.toString(), "--strip-components=1")
        .succeeded();
    String command =
        Files.createSymbolicLink(directory.resolve("quorumlog"), home.resolve("bin/quorumlog"))
            .toString();
    String listeners =
        "KAFKA://127.0.0.1:%s,GRPC://127.0.0.1:%s,HTTP://127.0.0.1:%s,PEER://127.0.0.1:%s"
            .formatted(port, port + 100, port + 200, port + 300);

    assertThat(shell.run(command, "--version").succeeded().out())
        .matches("quorumlog \\d+\\.\\d+\\.\\d+.*\n");
    assertThat(home.resolve("systemd/quorumlog.service")).content().contains("bin/quorumlog");
    String complete =
        """
        source "$0"
        COMP_WORDS=(quorumlog topic create --part) COMP_CWORD=3 COMP_LINE='quorumlog topic create --part'
        _complete_quorumlog
        echo "${COMPREPLY[@]}"
        """;
    assertThat(shell.run("bash", "-c", complete, home + "/completion/quorumlog.bash").out())
        .isEqualTo("--partitions\n");
    shell
        .run(command, "cluster", "init", "--config", home + "/config/broker.properties")
        .succeeded();
    Process broker =
        shell
            .process(
                command,
                "broker",
                "run",
                "--config",
                home.resolve("config/broker.properties").toString(),
                "--set",
                "listeners=" + listeners)
            .redirectErrorStream(true)
            .redirectOutput(directory.resolve("broker.log").toFile())
            .start();
    try {
      Cli cli = Cli.against("127.0.0.1:" + (port + 100));
      cli.run("cluster", "status", "--wait", "--timeout", "" + Patience.LIMIT.toSeconds())
          .succeeded();
      assertThat(cli.run("cluster", "status").out()).doesNotContain("unreleased");
      assertThat(cli.stdin("a\n").run("produce", "t", "--print-offsets").succeeded().out())
          .isEqualTo("0\t0\ta\n");
    } finally {
      broker.destroyForcibly().waitFor();
    }

    try {
      assertThat(
              shell.run(command, "local", "up", "--brokers=1", "--port=" + port).succeeded().out())
          .isEqualTo("127.0.0.1:" + (port + 100) + "\n");
      assertThat(shell.run(command, "local", "status").out()).containsPattern("\n1 +running");
      for (String file :
          List.of("cluster.properties", "1/broker.properties", "1/broker.log", "1/pid")) {
        assertThat(Files.getPosixFilePermissions(directory.resolve(".cluster").resolve(file)))
            .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      }
    } finally {
      shell.run(command, "local", "down");
    }
    assertThat(shell.run(command, "local", "status").out()).containsPattern("\n1 +stopped");
  }

  @Test
  void aPidThatHasComeToNameAnotherProcessIsLeftAlone() throws IOException {
    Path node =
        Files.createDirectories(directory.resolve(CLUSTER_DIRECTORY).resolve("1")).toRealPath();
    Files.writeString(node.resolveSibling("cluster.properties"), "# port " + port + "\n");
    Path settings = Files.createFile(node.resolve("broker.properties"));
    Process reader = shell.process("tail", "-f", settings.toString()).start();
    try {
      Files.writeString(node.resolve("pid"), reader.pid() + "\n");

      cluster("kill 1").succeeded();

      assertThat(reader.isAlive()).isTrue();
      assertThat(node.resolve("pid")).doesNotExist();
    } finally {
      reader.destroyForcibly();
    }
  }

  private Cli.Result cluster(String arguments) {
    return script("cluster", arguments, "--dir", CLUSTER_DIRECTORY);
  }

  private Cli.Result quorumlog(String arguments) {
    return script("quorumlog", arguments, "--bootstrap-server", "127.0.0.1:" + (port + 100));
  }

  private Cli.Result script(String name, String arguments, String option, String value) {
    return shell.run(
        Stream.of(
                new String[] {Shell.script(name)},
                arguments.split(" "),
                new String[] {option, value})
            .flatMap(Stream::of)
            .toArray(String[]::new));
  }

  private static ServerSocket listen(int port) throws IOException {
    return new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
  }
}
