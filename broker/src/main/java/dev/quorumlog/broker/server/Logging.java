package dev.quorumlog.broker.server;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import dev.quorumlog.broker.service.security.AuditLog;
import java.nio.charset.StandardCharsets;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.SimpleFormatter;
import org.slf4j.LoggerFactory;

/**
 * Sends the log to stderr. Logback finds this class as a service, which spares the start the
 * reading of XML; {@code -Dlogback.configurationFile} or a {@code logback-test.xml} takes its
 * place.
 */
public final class Logging extends ContextAwareBase implements Configurator {
  @Override
  public ExecutionStatus configure(LoggerContext context) {
    if (isConfiguredByFile()) {
      return ExecutionStatus.INVOKE_NEXT_IF_ANY;
    }
    var layout = new LogLine();
    layout.setContext(context);
    layout.start();
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setContext(context);
    encoder.setLayout(layout);
    encoder.setCharset(StandardCharsets.UTF_8);
    encoder.start();
    var stderr = new ConsoleAppender<ILoggingEvent>();
    stderr.setContext(context);
    stderr.setTarget("System.err");
    stderr.setEncoder(encoder);
    stderr.start();
    var root = context.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME);
    root.setLevel(Level.toLevel(System.getProperty("quorumlog.log.root"), Level.WARN));
    root.addAppender(stderr);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  /** A broker logs its own events as well as warnings, and gRPC's warnings in the same form. */
  static void forBroker() {
    if (!isConfiguredByFile()
        && LoggerFactory.getILoggerFactory() instanceof LoggerContext context) {
      String level = System.getProperty("quorumlog.log.level");
      context.getLogger("dev.quorumlog").setLevel(Level.toLevel(level, Level.INFO));
      context.getLogger(AuditLog.NAME).setLevel(Level.INFO);
    }
    java.util.logging.LogManager.getLogManager().reset();
    java.util.logging.Logger root = java.util.logging.Logger.getLogger("");
    root.setLevel(java.util.logging.Level.WARNING);
    root.addHandler(new JavaLogging());
  }

  private static boolean isConfiguredByFile() {
    return System.getProperty("logback.configurationFile") != null
        || Logging.class.getResource("/logback-test.xml") != null;
  }

  /** What gRPC warns of is mostly a client's doing, so it gets a line and no stack trace. */
  private static final class JavaLogging extends Handler {
    @Override
    public void publish(LogRecord event) {
      var log = LoggerFactory.getLogger(String.valueOf(event.getLoggerName()));
      String message = new SimpleFormatter().formatMessage(event);
      if (event.getLevel().intValue() >= java.util.logging.Level.SEVERE.intValue()) {
        log.error(message, event.getThrown());
      } else {
        log.warn("{}{}", message, event.getThrown() == null ? "" : ": " + event.getThrown());
      }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  }
}
