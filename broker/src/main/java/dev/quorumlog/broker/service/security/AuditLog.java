package dev.quorumlog.broker.service.security;

import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says who changed what and who was refused, as one line of JSON each in the node's log. Anybody
 * can be refused at will, so those lines are rationed and the rest counted. Thread-safe.
 */
public final class AuditLog {
  /** The logger's name. */
  public static final String NAME = "dev.quorumlog.Audit";

  static final int REFUSALS_IN_WINDOW = 100;

  /** So that one client which keeps trying does not hide the others. */
  static final int REFUSALS_OF_A_SOURCE = 20;

  private static final int WINDOW_SECONDS = 10;
  private static final Logger log = LoggerFactory.getLogger(NAME);

  /** JSON allows these raw, and the log would escape them in a form that JSON lacks. */
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}]");

  private record Source(String user, String address) {}

  private static final Source OTHERS = new Source("(others)", "(any)");

  private static final class Tally {
    int written;
    long omitted;
  }

  private final Executor afterWindow;
  private final Map<Source, Tally> tallies = new HashMap<>();
  private int written;

  AuditLog() {
    this(CompletableFuture.delayedExecutor(WINDOW_SECONDS, TimeUnit.SECONDS, Runnable::run));
  }

  AuditLog(Executor afterWindow) {
    this.afterWindow = afterWindow;
  }

  /** Something changed, or may have. */
  public void change(
      String user, String address, String action, String outcome, JsonObject details) {
    write(new Source(user, address), action, outcome, details);
  }

  /** Nothing changed, for a reason that is given in words. */
  public void refusal(String user, String address, String action, String outcome, String reason) {
    var details = new JsonObject();
    details.addProperty("reason", reason);
    refusal(user, address, action, outcome, details);
  }

  /** Nothing changed. */
  public void refusal(
      String user, String address, String action, String outcome, JsonObject details) {
    var source = new Source(user, address);
    if (mayWrite(source)) {
      write(source, action, outcome, details);
    }
  }

  private synchronized boolean mayWrite(Source source) {
    if (tallies.isEmpty()) {
      afterWindow.execute(this::endWindow);
    }
    boolean hasRoom = written < REFUSALS_IN_WINDOW;
    Tally tally =
        tallies.computeIfAbsent(
            hasRoom || tallies.containsKey(source) ? source : OTHERS, first -> new Tally());
    if (!hasRoom || tally.written == REFUSALS_OF_A_SOURCE) {
      tally.omitted++;
      return false;
    }
    tally.written++;
    written++;
    return true;
  }

  private synchronized void endWindow() {
    tallies.forEach(
        (source, tally) -> {
          if (tally.omitted > 0) {
            var details = new JsonObject();
            details.addProperty("count", tally.omitted);
            write(source, "MoreRefusals", "REFUSED", details);
          }
        });
    tallies.clear();
    written = 0;
  }

  private static void write(Source source, String action, String outcome, JsonObject details) {
    var line = new JsonObject();
    line.addProperty("user", source.user());
    line.addProperty("address", source.address());
    line.addProperty("action", action);
    line.addProperty("outcome", outcome);
    details.asMap().forEach(line::add);
    log.info("{}", UNPRINTABLE.matcher(line.toString()).replaceAll(found -> escape(found.group())));
  }

  private static String escape(String text) {
    var escaped = new StringBuilder();
    text.chars().forEach(unit -> escaped.append("\\u%04x".formatted(unit)));
    return Matcher.quoteReplacement(escaped.toString());
  }
}
