package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.command.Subcommand;
import picocli.CommandLine.Command;

@Command(
    name = "mirror",
    description = "Follow Kafka or another cluster at the same offsets, and take over from it.",
    subcommands = {Run.class, Status.class, Verify.class, Promote.class})
public final class MirrorCommands extends Subcommand {}
