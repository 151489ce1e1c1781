package dev.quorumlog.broker.sim;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import org.slf4j.LoggerFactory;

/** Where the simulated nodes' log lines go. */
final class NodeLogs {
  private NodeLogs() {}

  /** Returns the action that undoes it. */
  static Runnable silence() {
    Level before = logger().getLevel();
    logger().setLevel(Level.OFF);
    return () -> logger().setLevel(before);
  }

  static void copyTo(Trace trace) {
    AppenderBase<ILoggingEvent> appender =
        new AppenderBase<>() {
          @Override
          protected void append(ILoggingEvent event) {
            trace.story(() -> "log: " + event.getFormattedMessage());
          }
        };
    appender.start();
    logger().addAppender(appender);
    logger().setAdditive(false);
    logger().setLevel(Level.INFO);
  }

  private static Logger logger() {
    return (Logger) LoggerFactory.getLogger("dev.quorumlog");
  }
}
