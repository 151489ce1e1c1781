package dev.quorumlog.admin;

import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Subcommand;
import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(name = "completion", description = "Print a completion script for bash and zsh.")
final class Completion extends Subcommand implements Runnable {
  @Override
  public void run() {
    // This run has set up only the command that it was given, and the script needs them all.
    try (var session = new Session(terminal())) {
      terminal().print(AutoComplete.bash("quorumlog", Main.commands(session, "")));
    }
  }
}
