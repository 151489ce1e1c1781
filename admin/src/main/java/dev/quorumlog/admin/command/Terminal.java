package dev.quorumlog.admin.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.errorprone.annotations.FormatMethod;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.util.Map;

/**
 * What the command may touch of its process. Text is UTF-8 whatever the locale.
 *
 * @param out results, which a command may also write as raw bytes
 * @param err messages and progress
 */
public record Terminal(
    InputStream in, OutputStream out, PrintStream err, Map<String, String> environment) {
  /** Prints one line of the result. */
  public void print(String line) {
    try {
      out.write((line + "\n").getBytes(UTF_8));
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @FormatMethod
  public void print(String format, Object... arguments) {
    print(String.format(format, arguments));
  }

  public void warnIfStale(boolean possiblyStale) {
    if (possiblyStale) {
      say("Warning: the broker cannot reach the controller, so this is possibly stale.");
    }
  }

  /** Prints one line that is not part of the result. */
  public void say(String message) {
    err.println(plain(message));
  }

  @FormatMethod
  public void say(String format, Object... arguments) {
    say(String.format(format, arguments));
  }

  /** Asks before something that cannot be undone, and fails on any answer but yes. */
  public void confirm(String question) throws IOException {
    err.print(question + " [y/N] ");
    err.flush();
    String answer = new BufferedReader(new InputStreamReader(in, UTF_8)).readLine();
    if (answer == null) {
      err.println();
    }
    if (answer == null || !answer.strip().matches("(?i)y|yes")) {
      throw new CommandFailedException(
          "Not confirmed, so nothing was changed. To go on without being asked, add --yes.");
    }
  }

  /** Keeps a name that somebody else chose from moving the cursor or forging a line. */
  public static String plain(String text) {
    return CharMatcher.javaIsoControl().replaceFrom(text, '?');
  }
}
