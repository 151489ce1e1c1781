package dev.quorumlog.broker.sim;

import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Keeps the log lines of simulated nodes out of a test's output. */
public final class SilentNodes implements BeforeAllCallback, AfterAllCallback {
  private Runnable undo;

  @Override
  public void beforeAll(ExtensionContext context) {
    undo = NodeLogs.silence();
  }

  @Override
  public void afterAll(ExtensionContext context) {
    undo.run();
  }
}
