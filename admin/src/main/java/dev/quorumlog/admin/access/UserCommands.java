package dev.quorumlog.admin.access;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableMap;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Secrets;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.client.Admin;
import dev.quorumlog.v1.AclFilter;
import dev.quorumlog.v1.CreateUserRequest;
import dev.quorumlog.v1.DeleteUserRequest;
import dev.quorumlog.v1.RetirePasswordRequest;
import dev.quorumlog.v1.UserInfo;
import java.io.Console;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "user", description = "Add, remove and list the users who can sign in.")
public final class UserCommands extends Subcommand {
  /** More than any password may have, so that the broker names the limit. */
  private static final int MAX_INPUT_BYTES = 4096;

  @Command(
      name = "create",
      description = "Add a user with no rights. The password is asked for, or read from stdin.")
  void create(
      @Parameters(paramLabel = "NAME", description = "Letters, digits and . _ - @") String name,
      @Option(
              names = "--password-file",
              paramLabel = "FILE",
              description = "Read the password from a file of one line.")
          @Nullable Path file,
      @Option(names = "--generate", description = "Make a random password, and print it.")
          boolean generate,
      @Option(
              names = "--replace",
              description = "If the user exists, change its password and keep its rights.")
          boolean replace,
      @Option(
              names = "--keep-old",
              paramLabel = "TIME",
              description =
                  "With --replace: the old password works too for this long, such as 30m, 12h or 7d.")
          @Nullable String keepOld)
      throws IOException {
    if (keepOld != null && !(replace && keepOld.matches("[1-9]\\d{0,6}[smhd]"))) {
      throw new WrongUsageException(
          "--keep-old goes with --replace, and takes a time such as 30m, 12h or 7d.");
    }
    if (generate && file != null) {
      throw new WrongUsageException("Give --generate or --password-file, not both.");
    }
    Admin admin = admin();
    if (keepOld != null) {
      // A broker of the first release would ignore the option and end the old password at once.
      admin.access().describeAcls(AclFilter.newBuilder().setPrincipal("").build());
    }
    String password = generate ? Secrets.newPassword() : given(file);
    admin.createUser(
        CreateUserRequest.newBuilder()
            .setName(name)
            .setPassword(password)
            .setReplace(replace)
            .setKeepOldMs(
                keepOld == null
                    ? 0
                    : Duration.parse((keepOld.endsWith("d") ? "P" : "PT") + keepOld).toMillis())
            .build());
    String done =
        (replace ? "Set the password of user " : "Created user ")
            + name
            + "."
            + (keepOld == null ? "" : " The old one works for " + keepOld + " more.");
    if (generate) {
      terminal().say(done + " Its password is shown only now.");
      session().print(ImmutableMap.of("name", name, "password", password), password);
    } else {
      session().print(ImmutableMap.of("name", name), done);
    }
  }

  @Command(
      name = "retire",
      description = "End the time in which a user's old password still works.")
  void retire(@Parameters(paramLabel = "NAME", description = "The user.") String name) {
    var request = RetirePasswordRequest.newBuilder().setName(name).build();
    admin().access().retirePassword(request);
    session().print(request, "The old password of user " + name + " no longer works.");
  }

  @Command(
      name = "delete",
      description = "Delete a user and its rights. Its open connections stop working.")
  void delete(@Parameters(paramLabel = "NAME", description = "The user.") String name) {
    var request = DeleteUserRequest.newBuilder().setName(name).build();
    admin().deleteUser(request);
    session().print(request, "Deleted user " + name + ".");
  }

  @Command(name = "list", description = "List users, and where each one's password is kept.")
  void list() {
    var listed = admin().listUsers();
    terminal().warnIfStale(listed.getPossiblyStale());
    List<UserInfo> users = listed.getUsersList();
    var table = new Table("USER", "PASSWORD-IN", "SUPER-USER", "RIGHTS", "OLD-PASSWORD-UNTIL");
    for (UserInfo user : users) {
      String source =
          user.getSource() == UserInfo.Source.NONE
              ? ""
              : user.getSource().name().toLowerCase(Locale.ROOT);
      long until = user.getOldPasswordUntilMs();
      table.add(
          user.getName(),
          source,
          user.getSuperUser() ? "yes" : "no",
          user.getGrantsCount() + user.getRulesCount(),
          until == 0 ? "" : Instant.ofEpochMilli(until));
    }
    session().print(users, table);
  }

  private String given(@Nullable Path file) throws IOException {
    if (file != null) {
      try (InputStream in = Problems.open(file)) {
        return onlyLine(in);
      }
    }
    Console console = System.console();
    return console == null ? onlyLine(terminal().in()) : typed(console);
  }

  private static String typed(Console console) {
    char[] first = console.readPassword("Password: ");
    if (first == null || !Arrays.equals(first, console.readPassword("Again: "))) {
      throw new CommandFailedException("The passwords differ, so nothing was changed.");
    }
    return new String(first);
  }

  public static String onlyLine(InputStream in) throws IOException {
    byte[] bytes = in.readNBytes(MAX_INPUT_BYTES);
    boolean isUtf16 = bytes.length > 0 && (bytes[0] == (byte) 0xFF || bytes[0] == (byte) 0xFE);
    List<String> lines =
        new String(bytes, isUtf16 ? UTF_16 : UTF_8)
            .replace("\uFEFF", "")
            .lines()
            .filter(line -> !line.isBlank())
            .toList();
    if (lines.size() != 1 || lines.get(0).contains("\uFFFD")) {
      throw new CommandFailedException(
          "Give the password as one line of UTF-8, on stdin or in --password-file, or add --generate.");
    }
    if (!lines.get(0).equals(lines.get(0).strip())) {
      throw new CommandFailedException(
          "The password starts or ends with white space, so nothing was changed. Remove it.");
    }
    return lines.get(0);
  }
}
