package dev.quorumlog.admin.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Terminal;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;

/** Starts other processes, so that only this user can read the files that they make. */
final class Programs {
  /** The JDK can set no umask, and cannot take a process out of the terminal's session. */
  private static final String ATTACHED = "umask 077; exec \"$@\"";

  private static final String DETACHED =
      "umask 077; exec \"$(command -v setsid || echo nohup)\" \"$@\"";

  record Exit(boolean succeeded, String errors) {}

  private Programs() {}

  static ProcessBuilder attached(String program, List<String> arguments) {
    return inShell(ATTACHED, program, arguments);
  }

  static ProcessBuilder detached(String program, List<String> arguments) {
    return inShell(DETACHED, program, arguments);
  }

  /** The script that started this JVM, which also knows the flags for a node's. */
  static String launcher() {
    String launcher = System.getProperty("quorumlog.launcher");
    if (launcher == null) {
      throw new CommandFailedException("To start nodes, run bin/quorumlog and not java -jar.");
    }
    return launcher;
  }

  static Exit run(ProcessBuilder program) throws IOException {
    Process process = program.start();
    byte[] errors =
        (program.redirectErrorStream() ? process.getInputStream() : process.getErrorStream())
            .readAllBytes();
    return new Exit(process.onExit().join().exitValue() == 0, new String(errors, UTF_8).strip());
  }

  static Exit quorumlog(List<String> arguments) throws IOException {
    return run(attached(launcher(), arguments));
  }

  /** Runs another quorumlog command, and passes on its warnings or its failure. */
  static void runOrFail(List<String> arguments, Terminal terminal) throws IOException {
    Exit exit = quorumlog(arguments);
    if (!exit.succeeded()) {
      throw new CommandFailedException(exit.errors().replace('\n', ' '));
    }
    exit.errors().lines().forEach(terminal::say);
  }

  private static ProcessBuilder inShell(String script, String program, List<String> arguments) {
    var command = new ArrayList<>(List.of("sh", "-c", script, "sh", program));
    command.addAll(arguments);
    return new ProcessBuilder(command)
        .redirectInput(new File("/dev/null"))
        .redirectOutput(Redirect.DISCARD);
  }
}
