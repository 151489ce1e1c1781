package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs every shell block of the runbook, in order, as it is written. */
@Slow
class RunbookIT {
  private static final Pattern BLOCK =
      Pattern.compile("^```sh\n(.*?)^```", Pattern.DOTALL | Pattern.MULTILINE);

  /** Keeps the drills off the checkout's own cluster and the default ports. */
  private static final String PRELUDE =
      """
      set -euo pipefail
      export QUORUMLOG_BOOTSTRAP=127.0.0.1:$((PORT + 100)),127.0.0.1:$((PORT + 101)),127.0.0.1:$((PORT + 102))
      export QUORUMLOG_HEAP=256m QUORUMLOG_JAVA_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'
      function quorumlog { echo "\\$ quorumlog $*" >&2; "$ROOT/scripts/quorumlog" "$@"; }
      function scripts/cluster {
        echo "\\$ scripts/cluster $*" >&2
        [[ $1 != up ]] || set -- "$@" --port "$PORT" --set peer.timeout.ms=4000
        "$ROOT/scripts/cluster" "$@" --dir "$PWD/.cluster"
      }
      trap 'scripts/cluster down' EXIT
      """;

  @Test
  void everyProcedureWorks(@TempDir Path scratch) throws IOException, InterruptedException {
    String blocks =
        BLOCK
            .matcher(Files.readString(Checkout.root().resolve("docs/operating/runbook.md")))
            .results()
            .map(block -> block.group(1))
            .collect(Collectors.joining());
    String script = PRELUDE + blocks.replaceAll("(?m)^(.*?) +# fails.*$", "if $1; then exit 9; fi");
    Path output = Checkout.root().resolve("integration-tests/target/runbook.log");
    var shell =
        new ProcessBuilder("bash", Files.writeString(scratch.resolve("runbook"), script).toString())
            .directory(scratch.toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile());
    shell.environment().put("ROOT", Checkout.root().toString());
    shell.environment().put("PORT", System.getProperty("runbook.port", "23000"));

    Process process = shell.start();
    try {
      assertThat(process.waitFor(15, TimeUnit.MINUTES)).as("it ends; see %s", output).isTrue();
      assertThat(process.exitValue()).as("the exit code; see %s", output).isZero();
      assertThat(Files.readString(output)).contains("Restored ");
    } finally {
      process.destroy();
    }
  }
}
