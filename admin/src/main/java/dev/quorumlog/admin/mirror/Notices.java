package dev.quorumlog.admin.mirror;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.quorumlog.admin.command.Terminal;
import java.time.Duration;
import java.util.function.Consumer;

/** Says a thing once, though the mirror meets it at every look. Thread-safe. */
final class Notices implements Consumer<String> {
  private final Terminal terminal;
  private final Cache<String, Boolean> said =
      CacheBuilder.newBuilder()
          .maximumSize(100_000)
          .expireAfterAccess(Duration.ofMinutes(10))
          .build();

  Notices(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public void accept(String message) {
    if (said.asMap().put(message, true) == null) {
      terminal.say(message);
    }
  }
}
