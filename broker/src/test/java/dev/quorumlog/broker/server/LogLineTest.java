package dev.quorumlog.broker.server;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import org.junit.jupiter.api.Test;

class LogLineTest {
  @Test
  void aUsersTextCannotStartALineOrColourATerminal() {
    assertThat(lineFor("a\nERROR b\u001b[31m\u2028é", null))
        .isEqualTo("1970-01-01T00:00:00.000Z WARN Topics: No a\\x0aERROR b\\x1b[31m\\u2028é\n");
  }

  @Test
  void everyLineOfAFaultIsIndented() {
    var fault = new IllegalStateException("outer\nforged", new ArithmeticException("inner"));

    assertThat(lineFor("good", fault).lines().skip(1))
        .allMatch(line -> line.startsWith("\t"))
        .contains("\tCaused by: java.lang.ArithmeticException: inner");
  }

  private static String lineFor(String text, Throwable fault) {
    var logger = new LoggerContext().getLogger("dev.quorumlog.Topics");
    var event = new LoggingEvent("", logger, Level.WARN, "No {}", fault, new Object[] {text});
    event.setTimeStamp(0);
    return new LogLine().doLayout(event);
  }
}
