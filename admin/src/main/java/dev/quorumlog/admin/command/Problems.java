package dev.quorumlog.admin.command;

import com.google.common.base.Throwables;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever went wrong into one or two lines and an exit code. */
public final class Problems {
  public static final int FAILED = 1;
  static final int WRONG_USAGE = 2;

  private Problems() {}

  public static int wrongUsage(ParameterException problem, Terminal terminal) {
    CommandSpec command = problem.getCommandLine().getCommandSpec();
    if (problem instanceof UnmatchedArgumentException unmatched) {
      terminal.say(Hints.forUnmatched(command, unmatched.getUnmatched()));
    } else if (!problem.getCommandLine().getUnmatchedArguments().isEmpty()) {
      // A mistyped flag also leaves a required one missing, and the typo is the cause.
      terminal.say(Hints.forUnmatched(command, problem.getCommandLine().getUnmatchedArguments()));
    } else if (!command.subcommands().isEmpty()
        && "Missing required subcommand".equals(problem.getMessage())) {
      terminal.say(
          "%s needs a command: %s.",
          command.qualifiedName(), String.join(", ", command.subcommands().keySet()));
    } else {
      terminal.say(String.valueOf(problem.getMessage()).replaceFirst("^Error: ", ""));
    }
    terminal.say("See: " + command.qualifiedName() + " --help");
    return WRONG_USAGE;
  }

  public static int failed(Throwable problem, Terminal terminal) {
    // The reader of a pipe, such as head, has seen enough. That needs no message.
    if (!"Broken pipe".equals(Throwables.getRootCause(problem).getMessage())
        || !(unwrap(problem) instanceof IOException)) {
      terminal.say(describe(problem));
    }
    return problem instanceof WrongUsageException ? WRONG_USAGE : FAILED;
  }

  public static String describe(Throwable wrapped) {
    Throwable problem = unwrap(wrapped);
    if (problem instanceof QuorumlogException) {
      String message = String.valueOf(problem.getMessage());
      return message.matches("(?s).*([.?)]|: quorumlog .*)") ? message : message + ".";
    }
    if (problem instanceof NoSuchFileException missing) {
      return missing.getFile() + ": there is no such file or directory.";
    }
    if (problem instanceof AccessDeniedException denied) {
      return denied.getFile() + ": permission denied.";
    }
    if (problem instanceof CommandFailedException
        || problem instanceof WrongUsageException
        || problem instanceof IllegalArgumentException
        || problem instanceof IOException) {
      return String.valueOf(problem.getMessage());
    }
    return "Unexpected failure: " + problem;
  }

  public static void throwIfRefused(Refusal refusal) {
    if (refusal.getCode() != ErrorCode.NONE) {
      throw QuorumlogException.of(refusal);
    }
  }

  public static void requirePartition(String topic, int partition, int count) {
    if (partition < 0 || partition >= count) {
      throw new QuorumlogException(
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
          "topic %s has partitions 0 to %s, and no partition %s"
              .formatted(topic, count - 1, partition),
          false);
    }
  }

  /** Opens a file that the user named. A directory would open too, and fail later with no name. */
  public static InputStream open(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new CommandFailedException(file + " is a directory, not a file.");
    }
    return Files.newInputStream(file);
  }

  public static Throwable unwrap(Throwable problem) {
    boolean wrapper =
        problem instanceof CompletionException
            || problem instanceof ExecutionException
            || problem instanceof UncheckedIOException;
    Throwable cause = problem.getCause();
    return wrapper && cause != null ? unwrap(cause) : problem;
  }
}
