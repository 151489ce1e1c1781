package dev.quorumlog.broker.server;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.StackTraceElementProxy;
import ch.qos.logback.core.LayoutBase;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/**
 * One line an event, with control characters escaped, so that no user's text can forge another.
 * Only the stack trace of a fault follows on further lines, each of which begins with a tab.
 */
final class LogLine extends LayoutBase<ILoggingEvent> {
  private static final int MAX_CAUSES = 8;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  @Override
  public String doLayout(ILoggingEvent event) {
    String logger = event.getLoggerName();
    StringBuilder line = new StringBuilder(160);
    TIME.formatTo(Instant.ofEpochMilli(event.getTimeStamp()), line);
    line.append(' ').append(event.getLevel()).append(' ');
    line.append(logger, logger.lastIndexOf('.') + 1, logger.length()).append(": ");
    escape(String.valueOf(event.getFormattedMessage()), line);
    IThrowableProxy fault = event.getThrowableProxy();
    for (int depth = 0; fault != null && depth < MAX_CAUSES; depth++) {
      line.append(depth == 0 ? "\n\t" : "\n\tCaused by: ")
          .append(fault.getClassName())
          .append(": ");
      escape(String.valueOf(fault.getMessage()), line);
      for (StackTraceElementProxy frame : fault.getStackTraceElementProxyArray()) {
        line.append("\n\t\t").append(frame.getSTEAsString());
      }
      fault = fault.getCause();
    }
    return line.append('\n').toString();
  }

  private static void escape(String text, StringBuilder line) {
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      int type = Character.getType(next);
      if (type == Character.CONTROL) {
        line.append(String.format("\\x%02x", (int) next));
      } else if (type == Character.FORMAT
          || type == Character.LINE_SEPARATOR
          || type == Character.PARAGRAPH_SEPARATOR) {
        line.append(String.format("\\u%04x", (int) next));
      } else {
        line.append(next);
      }
    }
  }
}
