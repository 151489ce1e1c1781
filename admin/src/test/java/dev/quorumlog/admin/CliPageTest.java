package dev.quorumlog.admin;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes the reference half of the CLI's page from the commands themselves. */
class CliPageTest {
  private static final Path PAGE = Path.of("..", "docs", "reference", "cli.md");
  private static final String MARK =
      "<!-- The rest is written by CliPageTest. Run it with -Ddocs.update=true. -->\n";

  @Test
  void thePageIsCurrent() throws IOException {
    String page = Files.readString(PAGE);
    var expected = new StringBuilder(page.substring(0, page.indexOf(MARK)) + MARK);
    var terminal =
        new Terminal(
            InputStream.nullInputStream(), OutputStream.nullOutputStream(), System.err, Map.of());
    describe(Main.commands(new Session(terminal), "").getCommandSpec(), expected);

    if (Boolean.getBoolean("docs.update")) {
      Files.writeString(PAGE, expected);
    }
    assertThat(Files.readString(PAGE))
        .as("run this test with -Ddocs.update=true")
        .isEqualTo(expected.toString());
  }

  private static void describe(CommandSpec command, StringBuilder page) {
    if (command.parent() == null) {
      page.append("\n## Options of every command\n");
      describeArguments(command, page);
    } else if (command.subcommands().isEmpty()) {
      String parameters =
          command.positionalParameters().stream().map(each -> " " + label(each)).collect(joining());
      page.append(
          "\n## `%s%s`\n\n%s\n"
              .formatted(
                  command.qualifiedName(), parameters, command.usageMessage().description()[0]));
      describeArguments(command, page);
    } else if (command.options().stream().anyMatch(option -> !option.inherited())) {
      page.append("\n## Options of every `%s` command\n".formatted(command.qualifiedName()));
      describeArguments(command, page);
    }
    command.subcommands().values().forEach(each -> describe(each.getCommandSpec(), page));
  }

  private static void describeArguments(CommandSpec command, StringBuilder page) {
    List<OptionSpec> options =
        command.options().stream().filter(option -> !option.inherited()).toList();
    if (!options.isEmpty()) {
      page.append("\n| Option | Meaning |\n|---|---|\n");
    }
    for (OptionSpec option : options) {
      String name =
          Arrays.stream(option.names())
              .filter(each -> each.startsWith("--"))
              .findFirst()
              .orElseThrow();
      String usage = option.arity().max() == 0 ? name : name + " " + option.paramLabel();
      page.append("| `%s` | %s |\n".formatted(usage.replace("|", "\\|"), option.description()[0]));
    }
  }

  private static String label(ArgSpec parameter) {
    return parameter.arity().min() == 0
        ? "[" + parameter.paramLabel() + "]"
        : parameter.paramLabel();
  }
}
